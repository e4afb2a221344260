package nest

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/math"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
	"github.com/kiln/kiln/lowering/internal/vectorize"
	"github.com/kiln/kiln/lowering/schedule"
)

// describe reduces a nest to the numbers that its schedule depends on.
func (n *nest) describe(cfg *config.Config) *schedule.Problem {
	core, parallel := n.stages[n.core], n.parallel()
	p := &schedule.Problem{Threads: cfg.Threads, Reorderable: n.reorderable(cfg), Group: 1}
	for loop, size := range n.sizes {
		p.Loops = append(p.Loops, schedule.Loop{Size: size.Static(), Reduction: loop >= parallel})
	}
	for i, o := range core.operands {
		described := schedule.Operand{Strides: make([]int64, len(n.sizes)), Outer: true}
		if core.touches(i) {
			described = o.describe(len(n.sizes))
			described.Continued = isContinued(o.value, cfg.Target.L2)
			described.Output = i >= core.inputs
			described.Outer = described.Output && n.reduces()
			described.Packable = !described.Output && n.reduces() && o.isPackable(parallel)
			described.Constant = described.Packable && isKnown(memref.ConstantOf(o.value))
		}
		if described.Packable {
			for _, op := range core.preparation(i).ops {
				described.Work += instructions(op)
			}
		}
		p.Operands = append(p.Operands, described)
	}
	n.describeFused(p)
	p.Work, p.LaneBytes = n.measureBodies()
	p.PreferPreparing()
	if group := n.dotForm(cfg.Target, schedule.None).group; group > 1 && p.Operands[0].Packable && p.Operands[1].Packable && n.isMatrixProduct() {
		p.Group, p.Work = group, 1
		for i, o := range core.operands[:2] {
			p.Operands[i].Constant = isVaried(memref.ConstantOf(o.value))
		}
		if !cfg.Target.VNNI && !cfg.Target.SDOT {
			p.Work = 2
		}
	}
	return p
}

// isContinued reports whether a view is a part of a buffer that may be too large for the cache.
func isContinued(view *ir.Value, cache int) bool {
	whole := ir.Root(view).Type()
	return view.Type().IsStatic() && view.DefinedBy(memref.SubView) != nil && (!whole.IsStatic() || whole.NumElements()*int64(whole.Elem().Bytes()) > int64(cache))
}

func isKnown(constant *ir.DenseAttr) bool { return constant != nil && constant.HasData() }

// describeFused adds the operands of the other stages. An output that never reaches memory costs nothing.
func (n *nest) describeFused(p *schedule.Problem) {
	core := n.stages[n.core]
	for i := range core.outputs() {
		if n.transient>>i&1 != 0 {
			p.Operands[core.inputs+i].Transient = true
		}
	}
	for k, s := range n.stages {
		for i, o := range s.operands {
			if k != n.core && s.touches(i) && !slices.ContainsFunc(core.outputs(), o.same) {
				described := o.describe(len(n.sizes))
				described.Outer, described.Fused = true, true
				p.Operands = append(p.Operands, described)
			}
		}
	}
}

func (o operand) describe(loops int) schedule.Operand {
	return schedule.Operand{Strides: o.strides(loops), Bytes: o.value.Type().Elem().Bytes()}
}

// strides returns how far each loop steps through the buffer. In a packed layout that is the step within a panel.
func (o operand) strides(loops int) []int64 {
	dimStrides, _, _ := o.value.Type().Strides()
	strides := make([]int64, loops)
	for dim, e := range o.index.Results {
		if e.Kind == ir.AffineMod {
			e = e.Left
		}
		terms, _ := e.Terms()
		for _, term := range terms {
			if loop, ok := term.Expr.AsDim(); ok {
				strides[loop] = ir.AddDynamic(strides[loop], ir.MulDynamic(term.Factor, dimStrides[dim]))
			}
		}
	}
	for loop, stride := range strides {
		if stride == 0 && o.index.UsesDim(loop) {
			strides[loop] = ir.Dynamic // a view that repeats one element is still addressed through the loop
		}
	}
	return strides
}

// isPackable reports whether each subscript is a loop of its own, or a constant, and a reduction is among them.
func (o operand) isPackable(parallel int) bool {
	var loops []int
	for _, e := range o.index.Results {
		if loop, ok := e.AsDim(); ok && !slices.Contains(loops, loop) {
			loops = append(loops, loop)
		} else if e.Kind != ir.AffineConst {
			return false
		}
	}
	return len(loops) > 0 && slices.Max(loops) >= parallel
}

// reorderable reports whether the core combines its terms with one associative and commutative op.
func (n *nest) reorderable(cfg *config.Config) bool {
	combiner, _ := vectorize.Combination(n.stages[n.core].body, n.stages[n.core].inputs)
	return n.reduces() && combiner != nil && !(combiner.Rounds && cfg.StrictFP)
}

// Rough instruction counts. Any other arith op is one, and any other op a polynomial's worth.
var instructionCounts = map[*ir.OpDef]int{
	arith.MaximumF: 3, arith.MinimumF: 3, arith.MaxNumF: 3, arith.MinNumF: 3, arith.DivF: 6,
	arith.ExtF: 0, arith.ExtSI: 0, arith.ExtUI: 0, arith.IndexCast: 0, memref.Load: 4, math.FMA: 1,
}

const expandedCount = 16

func instructions(op *ir.Op) int {
	switch count, listed := instructionCounts[op.Def]; {
	case listed:
		return count
	case op.Has(ir.ConstantLike) || op.Def == linalg.Index || vectorize.FusedProduct(op) != nil:
		return 0
	case ir.DialectOf(op.Name()) == arith.Dialect.Name:
		return 1
	}
	return expandedCount
}

// measureBodies returns the instructions in the core's body, and the bytes of the widest element that needs whole registers.
func (n *nest) measureBodies() (work, laneBytes int) {
	core := n.stages[n.core]
	for op := core.body.First(); op.Next() != nil; op = op.Next() {
		work += instructions(op)
		for _, result := range op.Results() {
			if result.Type().IsFloat() {
				laneBytes = max(laneBytes, result.Type().Bytes())
			}
		}
	}
	for i, o := range core.operands {
		if core.touches(i) {
			laneBytes = max(laneBytes, o.value.Type().Elem().Bytes())
		}
	}
	return max(work, 1), max(laneBytes, 4)
}
