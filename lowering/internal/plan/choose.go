// Package plan gives each nest its schedule. It reduces the nest to the numbers that the
// model in package schedule reads, and completes the model's choice with what the passes need to carry it out.
package plan

import (
	"cmp"
	gomath "math"
	"reflect"
	"slices"
	"strings"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
	"github.com/kiln/kiln/lowering/internal/transform"
	"github.com/kiln/kiln/lowering/schedule"
)

// Passes lists the package's passes.
var Passes = []*ir.Pass{
	{Name: "choose-schedules", Summary: "Gives each nest its tile sizes, loop order and packing.", Run: chooseSchedules},
}

func chooseSchedules(module *ir.Op, _ ir.Options) error {
	cfg := config.Of(module)
	for _, loop := range module.Collect(scf.Forall) {
		shareTiles(loop, cfg)
	}
	for _, op := range module.Collect(nest.Stages) {
		b, n := ir.Before(op), nest.View(op)
		transform.Permute(b, n, memoryOrder(n, cfg))
		transform.MergeLoops(b, n)
		p := Describe(n, cfg)
		choice := schedule.Choose(p, cfg.Target)
		models := choice.Schedule
		if cfg.Schedule != nil {
			var err error
			choice, err = cfg.Schedule(op.Loc, p, choice)
			if err == nil {
				err = choice.Check(p)
			}
			if err != nil {
				return op.Loc.Errorf("the schedule for this op is not usable: %v", err)
			}
		}
		if op.Context().Remark != nil {
			op.Remarkf("schedule", "loops %s: %s", p, strings.Join(choice.Reasons(), "; "))
			remarkIfScalar(op, p, choice)
		}
		// A schedule that someone asked for is used for every size.
		loop, few := p.IfFew(&choice.Schedule)
		if few == nil || !reflect.DeepEqual(models, choice.Schedule) {
			buildScheduled(b, n, p, choice.Schedule)
		} else {
			most := ir.StaticSize(schedule.FewSteps)
			scf.BuildIf(b, arith.CompareSizes(b, arith.SLE, n.Sizes[loop], most), func(b *ir.Builder) []*ir.Value {
				// The loop's size says that it is small, and so do those of the buffers that depend on it.
				small := n.Clone()
				if size := affine.Least(b, n.Sizes[loop], most); !size.IsStatic() {
					small = transform.Slice(b, n, transform.Span{Loop: loop, Size: size})
				}
				return buildScheduled(b, small, few, schedule.Choose(few, cfg.Target).Schedule).Results()
			}, func(b *ir.Builder) []*ir.Value {
				return buildScheduled(b, n, p, choice.Schedule).Results()
			})
		}
		op.Erase()
	}
	return nil
}

// remarkIfScalar says why a nest gets no vectors, unless it is too small to need them.
func remarkIfScalar(op *ir.Op, p *schedule.Problem, choice schedule.Choice) {
	isLong := func(l schedule.Loop) bool { return l.Size == ir.Dynamic || l.Size >= fewestLanes }
	switch parallel := p.Loops[:p.NumParallel()]; {
	case choice.Vector != nest.None || !slices.ContainsFunc(p.Loops, isLong):
	case !slices.ContainsFunc(parallel, isLong) && !p.Reorderable:
		op.Remarkf("scalar", "the terms of its reduction must stay in order, and it has too few results to fill a vector")
	default:
		op.Remarkf("scalar", "along each of its loops some operand's elements lie too far apart to be worth gathering into vectors")
	}
}

// fewestLanes is the length of the shortest vector of words.
const fewestLanes = 4

func buildScheduled(b *ir.Builder, n *nest.Nest, p *schedule.Problem, chosen schedule.Schedule) *ir.Op {
	n.Schedule = complete(n, p, chosen, config.Of(n.Op))
	accumulateInResult(n)
	return n.Build(b)
}

// Helper schedules a nest that serves one block of another, whose schedule is given. It has no blocks or threads of its own.
func Helper(helper transform.Helper, served *nest.Schedule) {
	cfg, n := config.Of(helper.Op), nest.View(helper.Op)
	p := Describe(n, cfg)
	p.Threads = 1
	chosen := schedule.Plain(p)
	if served.Vector != nest.None {
		chosen = schedule.Choose(p, cfg.Target).Schedule
	}
	chosen.Blocks, chosen.Pack = nil, nil
	s := complete(n, p, chosen, cfg)
	for i, loop := range helper.Loops {
		tail := served.Tails[loop]
		if !n.Sizes[i].IsStatic() && loop < len(served.Order) && tail != nest.None && served.Tile[loop]%s.Tile[i] == 0 {
			s.Tails[i] = tail % s.Tile[i]
		}
	}
	nest.SetSchedule(helper.Op, s)
}

// Join schedules the nest that combines the parts of a split reduction, which are at most so many.
func Join(op *ir.Op, parts int) {
	cfg, n := config.Of(op), nest.View(op)
	p := Describe(n, cfg)
	p.Threads, p.Loops[n.Parallel()].Expected = 1, int64(parts)
	chosen := schedule.Choose(p, cfg.Target).Schedule
	chosen.Blocks, chosen.Pack = nil, nil
	s := complete(n, p, chosen, cfg)
	if _, ok := transform.BudgetOf(n.Core.Structured()); ok {
		planSums(n, s, &chosen, joinBudget)
	}
	nest.SetSchedule(op, s)
}

// memoryOrder drops the loops of size one, and orders the rest as memory is laid out: the parallel
// loops by the output's strides and, if their order is free, the reductions by the inputs'.
func memoryOrder(n *nest.Nest, cfg *config.Config) (order []int) {
	core, parallel := n.Core, n.Parallel()
	distance := make([]int64, len(n.Sizes))
	for i, o := range core.Operands[:core.Inputs+1] {
		// A constant is packed in whatever order the loops have.
		if !core.Touches(i) || memref.ConstantOf(o.Value) != nil {
			continue
		}
		for loop, stride := range o.Strides(len(n.Sizes)) {
			if stride == ir.Dynamic {
				stride = gomath.MaxInt64
			}
			stride = max(stride, -stride)
			decides := (loop < parallel) == (i == core.Inputs)
			if decides && stride != 0 && (distance[loop] == 0 || stride < distance[loop]) {
				distance[loop] = stride
			}
		}
	}
	for loop, size := range n.Sizes {
		// Only a reduction has stages around it, so such a nest stays one, even if of a single term.
		if !size.Is(1) || loop == parallel && n.IsFused() {
			order = append(order, loop)
		}
	}
	reorderable := isReorderable(n, cfg)
	slices.SortStableFunc(order, func(a, b int) int {
		if (a < parallel) != (b < parallel) || a >= parallel && !reorderable {
			return cmp.Compare(a, b)
		}
		return cmp.Compare(distance[b], distance[a])
	})
	return order
}

// complete turns a legal choice into the nest's schedule.
func complete(n *nest.Nest, p *schedule.Problem, chosen schedule.Schedule, cfg *config.Config) *nest.Schedule {
	s := &nest.Schedule{
		Blocks: chosen.Blocks, Pack: chosen.Pack,
		Order: chosen.Order, Tile: slices.Clone(chosen.Tile), Tails: make([]int64, len(chosen.Tile)),
		Vector: chosen.Vector, Lanes: p.Lanes(cfg.Target), Unroll: chosen.Unroll, Prefetch: chosen.Prefetch,
	}
	if threads := min(chosen.Threads, p.Threads); threads > 1 {
		s.Threads, s.Shared, s.Split = threads, chosen.Shared, chosen.Split
	}
	alongLanes := s.Vector >= n.Parallel()
	if alongLanes {
		s.Tile[s.Vector] = max(s.Tile[s.Vector]/s.Lanes, 1) * s.Lanes // partial results fill whole vectors
	} else if p.Group > 1 && len(s.Pack) == 2 && s.Vector != nest.None {
		s.Group, s.Pack, s.Tile[len(s.Tile)-1] = p.Group, []int{0, 1}, 1
	}
	for _, i := range s.Pack {
		if p.Operands[i].Constant {
			s.Constants = append(s.Constants, i)
		}
	}
	for loop, l := range p.Loops {
		s.Tails[loop] = nest.None
		if l.Size != ir.Dynamic && chosen.BlockSize(loop)%s.Tile[loop] == 0 {
			s.Tails[loop] = l.Size % s.Tile[loop]
		}
	}
	if budget, ok := transform.BudgetOf(n.Core.Structured()); ok && !cfg.StrictFP {
		if s.Split.Size > 0 {
			budget = transform.Budget{Chain: budget.Chain - joins, Tile: budget.Tile - joins} // the rest is for joining the parts
		}
		planSums(n, s, &chosen, budget)
	}
	return s
}

// accumulateInResult keeps the partial sums of a blocked reduction in the nest's
// final result, if they fit there, so that the temporary buffer is not needed.
func accumulateInResult(n *nest.Nest) {
	blocked := slices.ContainsFunc(n.Schedule.Blocks, func(b nest.Block) bool { return b.Loop >= n.Parallel() })
	if !blocked || len(n.Core.Outputs()) != 1 || !n.IsTransient(0) || n.Last != nil || n.Schedule.Vector == nest.None {
		return
	}
	last := n.Finish[len(n.Finish)-1]
	partial, result := n.Core.Outputs()[0], last.Outputs()[0]
	onlyWritten := transform.Mentions(n, result.Value) == 1 && !last.Reads(last.Inputs) && len(last.Outputs()) == 1
	if onlyWritten && result.Elem() == partial.Elem() && result.Strides(len(n.Sizes))[n.Schedule.Vector] == 1 {
		n.Replace(partial, result)
		n.Transient = nil
	}
}
