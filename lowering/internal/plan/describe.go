package plan

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/math"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
	"github.com/kiln/kiln/lowering/internal/transform"
	"github.com/kiln/kiln/lowering/internal/vectorize"
	"github.com/kiln/kiln/lowering/schedule"
)

// Describe reduces a nest to the numbers that its schedule depends on.
func Describe(n *nest.Nest, cfg *config.Config) *schedule.Problem {
	core := n.Core
	p := &schedule.Problem{Threads: cfg.Threads, WholeSums: cfg.WholeSums, Reorderable: isReorderable(n, cfg), Group: 1}
	if isThreaded(n.Op) {
		p.Threads = 1
	}
	for loop, size := range n.Sizes {
		p.Loops = append(p.Loops, schedule.Loop{Size: size.Static(), Reduction: loop >= n.Parallel()})
		for _, o := range core.Operands {
			p.Loops[loop].Panel = max(p.Loops[loop].Panel, o.PanelWidth(loop))
		}
	}
	for i := range core.Operands {
		p.Operands = append(p.Operands, describeOperand(n, i, cfg))
	}
	for s := range n.Stages {
		for i, o := range s.Operands {
			if s != &n.Core && s.Touches(i) && !slices.ContainsFunc(core.Outputs(), o.Same) {
				p.Operands = append(p.Operands, schedule.Operand{Strides: o.Strides(len(n.Sizes)), Bytes: o.Elem().Bytes(), Outer: true, Fused: true})
			}
		}
	}
	for i := range core.Inputs {
		// Packing unfolds the fields of integers, which then take room as if they lay a little apart.
		for _, loop := range transform.PreparationOf(core, i, nil).Fields {
			p.Operands[i].Strides[loop] = 2
		}
	}
	countGathers(core, p.Loops)
	p.LaneBytes = laneBytes(core, p, cfg.Target)
	countWork(core, p)
	p.ExpectRepeats(cfg.Target)
	p.PreferPreparing()
	if group := transform.DotFormOf(core, cfg.Target, nest.None).Group; group > 1 && repaysWords(n) {
		p.Group, p.Work = group, 2
		if _, accumulates := cfg.Target.Dot(8); accumulates {
			p.Work = 1
		}
		for i, o := range core.Operands[:2] {
			p.Operands[i].Constant = isVaried(o)
		}
	}
	return p
}

func describeOperand(n *nest.Nest, i int, cfg *config.Config) schedule.Operand {
	core, o := n.Core, n.Core.Operands[i]
	if !core.Touches(i) {
		return schedule.Operand{Strides: make([]int64, len(n.Sizes)), Outer: true}
	}
	described := schedule.Operand{Strides: o.Strides(len(n.Sizes)), Bytes: o.Elem().Bytes(), Continued: isContinued(o.Value, cfg.Target.L2)}
	switch {
	case i >= core.Inputs:
		described.Output, described.Outer, described.Transient = true, n.Reduces(), n.IsTransient(i-core.Inputs)
	case core.IsPackable(i):
		described.Packable, described.Constant = true, memref.ConstantOf(o.Value) != nil
		for _, op := range transform.PreparationOf(core, i, nil).Ops {
			described.Work += instructions(op)
		}
	}
	return described
}

func isThreaded(op *ir.Op) bool {
	for ; op != nil; op = op.Parent() {
		if op.Attr(kilnattr.Threads) != nil {
			return true
		}
	}
	return false
}

func isReorderable(n *nest.Nest, cfg *config.Config) bool {
	return n.Reduces() && transform.IsReorderable(n.Core.Structured(), cfg)
}

// isContinued reports whether a view is a part of a buffer that may be too large for the cache, which it shares with at least one other.
func isContinued(view *ir.Value, cache int) bool {
	whole := ir.Root(view).Type()
	mayBeLarge := !whole.IsStatic() || whole.NumElements()*int64(whole.Elem().Bytes()) > int64(cache/2)
	return mayBeLarge && view.Type().IsStatic() && view.DefinedBy(memref.SubView) != nil
}

// isVaried reports whether an operand is a constant, and is no splat, which would only grow by being packed into words.
func isVaried(o nest.Operand) bool {
	constant := memref.ConstantOf(o.Value)
	return constant != nil && !constant.IsSplat()
}

// leastWordReuse is how often an element must be read to repay packing it into a word at run time.
const leastWordReuse = 4

// repaysWords reports whether both inputs of a sum of products can be packed along every reduction, and each is a constant or is read often enough.
func repaysWords(n *nest.Nest) bool {
	for i, o := range n.Core.Operands[:2] {
		repays := isVaried(o)
		for loop, size := range n.Sizes {
			if loop >= n.Parallel() && !o.Moves(loop) {
				return false
			}
			repays = repays || !o.Moves(loop) && (!size.IsStatic() || size.Const >= leastWordReuse)
		}
		if !repays || !n.Core.IsPackable(i) {
			return false
		}
	}
	return n.Core.Indices == nil
}

// Rough instruction counts. Any other arith op is one, and any other op a polynomial's worth.
var instructionCounts = map[*ir.OpDef]int{
	arith.MaximumF: 3, arith.MinimumF: 3, arith.MaxNumF: 3, arith.MinNumF: 3, arith.DivF: 6,
	arith.ExtF: 0, arith.ExtSI: 0, arith.ExtUI: 0, arith.IndexCast: 0, memref.Load: 4, math.FMA: 1,
	math.RoundEven: 1, math.Floor: 1, math.Ceil: 1, math.Ctpop: 7, nest.Dot: 2,
}

const expandedCount = 16

func instructions(op *ir.Op) int {
	switch count, listed := instructionCounts[op.Def]; {
	case listed:
		return count
	case op.Has(ir.ConstantLike) || op.Def == linalg.Index || vectorize.FusedProduct(op) != nil:
		return 0
	case op.Def == nest.Word:
		return 2 * (len(op.Operands()) - 1) // a shift and an or for each field but the first
	case ir.DialectOf(op.Name()) == arith.Dialect.Name:
		return 1
	}
	return expandedCount
}

// Work returns about how many instructions the body of a stage takes.
func Work(s nest.Stage) (work int) {
	for op := s.Body.First(); op.Next() != nil; op = op.Next() {
		work += instructions(op)
	}
	return max(work, 1)
}
