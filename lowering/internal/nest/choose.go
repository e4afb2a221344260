package nest

import (
	"reflect"
	"slices"
	"strings"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
	"github.com/kiln/kiln/lowering/schedule"
)

// chooseSchedules simplifies each nest's loops, and attaches a schedule to it.
func chooseSchedules(module *ir.Op, _ ir.Options) error {
	cfg := config.Of(module)
	for _, op := range nestOps(module) {
		b := ir.Before(op)
		n, err := readNest(b, op)
		if err != nil {
			return err
		}
		n.sortLoops(b, n.reorderable(cfg))
		n.mergeLoops(b)
		p := n.describe(cfg)
		if isThreaded(op) {
			p.Threads = 1
		}
		choice := schedule.Choose(p, cfg.Target)
		models := choice.Schedule
		if cfg.Schedule != nil {
			if choice, err = cfg.Schedule(op.Loc, p, choice); err == nil {
				err = choice.Check(p)
			}
			if err != nil {
				return op.Loc.Errorf("the schedule for this op is not usable: %v", err)
			}
		}
		if op.Context().Remark != nil {
			op.Remarkf("schedule", "loops %s: %s", p, strings.Join(choice.Reasons(), "; "))
		}
		// A schedule that someone asked for is used for every size.
		if loop, few := p.IfFew(&choice.Schedule); few != nil && reflect.DeepEqual(models, choice.Schedule) {
			isFew := arith.CompareSizes(b, arith.SLE, n.sizes[loop], ir.StaticSize(schedule.FewSteps))
			branch(b, isFew, n.scheduled(few, schedule.Choose(few, cfg.Target).Schedule, cfg), n.scheduled(p, choice.Schedule, cfg))
		} else {
			n.scheduled(p, choice.Schedule, cfg)(b)
		}
		op.Erase()
	}
	return nil
}

// scheduled returns the function that creates the nest with the given schedule.
func (n *nest) scheduled(p *schedule.Problem, s schedule.Schedule, cfg *config.Config) func(*ir.Builder) {
	n = n.clone()
	n.adopt(p, s, cfg)
	n.accumulateInResult()
	return func(b *ir.Builder) { n.emit(b) }
}

func isThreaded(op *ir.Op) bool {
	for ; op != nil; op = op.Parent() {
		if op.Attr(kilnattr.Threads) != nil {
			return true
		}
	}
	return false
}

// adopt makes a legal schedule the nest's plan.
func (n *nest) adopt(p *schedule.Problem, s schedule.Schedule, cfg *config.Config) {
	s.Tile, s.Blocks = slices.Clone(s.Tile), slices.Clone(s.Blocks)
	s.Threads = min(s.Threads, p.Threads)
	n.plan = &plan{Schedule: s, lanes: p.Lanes(cfg.Target), group: 1, tails: make([]int64, len(s.Tile))}
	last := len(p.Loops) - 1
	if p.Group > 1 && len(s.Pack) == 2 && s.Vector != schedule.None && !p.Loops[s.Vector].Reduction {
		n.plan.group, n.plan.Pack, s.Tile[last] = p.Group, []int{0, 1}, 1
	}
	for loop, l := range p.Loops {
		if loop == s.Vector && l.Reduction {
			s.Tile[loop] = max(s.Tile[loop]/n.plan.lanes, 1) * n.plan.lanes // partial sums fill whole vectors
		}
		block := s.BlockSize(loop)
		if n.plan.tails[loop] = ir.Dynamic; l.Size != ir.Dynamic && block%s.Tile[loop] == 0 {
			n.plan.tails[loop] = l.Size % s.Tile[loop]
		}
	}
}

// accumulateInResult keeps the partial sums of a blocked reduction in the nest's
// final result, if they fit there, so that the temporary buffer is not needed.
func (n *nest) accumulateInResult() {
	core, last := n.stages[n.core], n.stages[len(n.stages)-1]
	blocked := slices.ContainsFunc(n.plan.Blocks, func(b schedule.Block) bool { return b.Loop >= n.parallel() })
	if !blocked || n.transient != 1 || len(core.outputs()) != 1 || n.plan.Vector == schedule.None {
		return
	}
	partial, result := core.outputs()[0], last.outputs()[0]
	mentions := 0
	for _, s := range n.stages {
		for _, a := range s.accesses() {
			if mayAlias(a.buffer, result.value) {
				mentions++
			}
		}
	}
	if mentions == 1 && !last.reads(last.inputs) && len(last.outputs()) == 1 && result.value.Type().Elem() == partial.value.Type().Elem() &&
		result.strides(len(n.sizes))[n.plan.Vector] == 1 {
		n.replace(partial, result)
		n.transient = 0
	}
}
