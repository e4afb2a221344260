package nest

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/vectorize"
)

const (
	// skipBlock is the number of steps that are tested at once.
	skipBlock = 128
	// shortestSearch is the length from which most blocks hold nothing better than those before them.
	shortestSearch = 16 * skipBlock
	// mostSearches is the number of rows above which they fill the lanes of a vector themselves.
	mostSearches = 4
)

// skipIdleSteps vectorizes a search along a long row, such as an arg-max. Its steps must
// stay in order, but few of them change anything, and whether one does can be asked of many at once:
//
//	search(%x, %best)   =>   for %block { if any step of %x[%block] would change %best { search(%x[%block], %best) } }
//
// If no step changes the outputs as they are, then all the steps together do not, whatever the body.
func skipIdleSteps(module *ir.Op, _ ir.Options) error {
	for _, op := range module.Collect(linalg.Generic) {
		if view, _ := linalg.View(op); len(view.Outputs) < 2 || view.IsParallel() || !standsAlone(op) {
			continue
		}
		b := ir.Before(op)
		if n := normalized(b, op); n != nil && n.isSearch() {
			op.Remarkf("schedule", "tests %d steps at a time, and runs only those blocks that change a result", skipBlock)
			n.eachRow(b, 0, operand{memref.BuildAlloca(b, ir.MemRefType(ir.I32)), ir.Map(len(n.sizes))})
			op.Erase()
		}
	}
	return nil
}

// isSearch reports whether the nest runs along a few long rows, and each step either keeps each output or replaces it.
func (n *nest) isSearch() bool {
	s, last, rows := n.stages[0], len(n.sizes)-1, int64(1)
	if n.parallel() != last || n.sizes[last].IsStatic() && n.sizes[last].Const < shortestSearch || !vectorize.IsMaskable(s.body) {
		return false
	}
	for _, size := range n.sizes[:last] {
		if rows *= size.Const; !size.IsStatic() || rows > mostSearches {
			return false
		}
	}
	for i, o := range s.operands[:s.inputs] {
		if s.touches(i) && o.index.UsesDim(last) && !vectorize.IsContiguous(o.value.Type(), o.index, last) {
			return false
		}
	}
	for k, yielded := range s.body.Last().Operands() {
		op := yielded.Op()
		if op == nil || !slices.Contains(choosers, op.Def) || !slices.Contains(op.Operands(), s.body.Arg(s.inputs+k)) {
			return false
		}
	}
	return true
}

// choosers are the ops whose result is one of their operands.
var choosers = []*ir.OpDef{
	arith.Select, arith.MaximumF, arith.MinimumF, arith.MaxNumF, arith.MinNumF, arith.MaxSI, arith.MinSI, arith.MaxUI, arith.MinUI,
}

// eachRow builds the loops from the given one on. The flag is an i32 for their use.
func (n *nest) eachRow(b *ir.Builder, loop int, flag operand) {
	zero, total, step := ir.StaticSize(0), n.sizes[loop], ir.StaticSize(1)
	if loop < len(n.sizes)-1 {
		scf.BuildLoop(b, zero, total, step, func(b *ir.Builder, iv *ir.Value) {
			n.slice(b, span{loop: loop, offset: ir.Size{Value: iv}, size: step}).eachRow(b, loop+1, flag)
		})
		return
	}
	step = ir.StaticSize(skipBlock)
	end := affine.Mul(b, affine.FloorDiv(b, total, step), step)
	scf.BuildLoop(b, zero, end, step, func(b *ir.Builder, iv *ir.Value) {
		block, none := n.slice(b, span{loop: loop, offset: ir.Size{Value: iv}, size: step}).stages[0], arith.Int(b, ir.I32, 0)
		memref.BuildStore(b, none, flag.value)
		ir.EraseDead(block.anyChange(b, flag).emit(b))
		branch(b, arith.Compare(b, arith.NE, memref.BuildLoad(b, flag.value), none), func(b *ir.Builder) { block.emit(b) }, nil)
	})
	if rest := affine.Sub(b, total, end); !rest.Is(0) {
		n.slice(b, span{loop: loop, offset: end, size: rest}).stages[0].emit(b)
	}
}

// anyChange returns the stage that only reads the outputs, and sets the flag if a step would change one.
func (s stage) anyChange(b *ir.Builder, flag operand) stage {
	test := newStage(b, append(slices.Clone(s.operands), flag), func(b *ir.Builder, elements []*ir.Value) *ir.Value {
		changed := arith.Int(b, ir.I1, 0)
		for k, yielded := range b.CloneBody(s.body, elements[:len(s.operands)]...) {
			changed = b.Value(arith.OrI, changed, mayDiffer(b, yielded, elements[s.inputs+k]))
		}
		return b.Value(arith.OrI, elements[len(s.operands)], b.Typed(arith.ExtUI, ir.I32, changed))
	})
	test.positions = s.positions
	return test
}

// mayDiffer builds a condition that is false only if the two values have the same bits.
func mayDiffer(b *ir.Builder, chosen, old *ir.Value) *ir.Value {
	if op := chosen.DefinedBy(arith.Select); op != nil && op.Operand(2) == old {
		return op.Operand(0) // which spares computing a position
	} else if op != nil && op.Operand(1) == old {
		return b.Value(arith.XOrI, op.Operand(0), arith.Int(b, ir.I1, 1))
	}
	if t := old.Type(); t.IsFloat() {
		chosen, old = b.Typed(arith.Bitcast, ir.IntType(t.Bits()), chosen), b.Typed(arith.Bitcast, ir.IntType(t.Bits()), old)
	}
	return arith.Compare(b, arith.NE, chosen, old)
}
