package transform

import (
	"slices"

	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/ir"
)

// Sized gives a new stage one more input for each loop that no operand gives its size, as a window does not.
// Such an input repeats one byte, and is never read. The stage's body is changed in place.
func Sized(b *ir.Builder, s nest.Stage, sizes []ir.Size) nest.Stage {
	for loop, size := range sizes {
		if givesSize(s.Operands, loop) {
			continue
		}
		one := memref.BuildConstantGlobal(outermost(b), ir.Splat(ir.TensorType(ir.I8, 1), ir.Int(ir.I8, 0)))
		repeated := memref.Slice{Offsets: make([]ir.Size, 1), Sizes: []ir.Size{size}, Strides: make([]ir.Size, 1)}
		sizer := nest.Operand{Value: memref.BuildSubView(b, one, repeated), Map: ir.ProjectionMap(len(sizes), loop)}
		s.Operands = slices.Insert(slices.Clone(s.Operands), s.Inputs, sizer)
		s.Body.InsertArg(s.Inputs, ir.I8)
		s.Inputs++
	}
	return s
}

// givesSize reports whether a loop's size can be read from one of the operands.
func givesSize(operands []nest.Operand, loop int) bool {
	return slices.ContainsFunc(operands, func(o nest.Operand) bool { return o.Map.Position(loop) >= 0 })
}

// isOnlySizer reports whether no other operand gives the size of some loop that operand i does.
func isOnlySizer(s nest.Stage, i int) bool {
	others := slices.Delete(slices.Clone(s.Operands), i, i+1)
	for loop := range s.Loops() {
		if !givesSize(others, loop) {
			return true
		}
	}
	return false
}

// outermost returns a builder in front of all the ops that b is within. Nests that differ only in such a global can then still be shared.
func outermost(b *ir.Builder) *ir.Builder {
	for op := b.Block().Parent(); op != nil && !op.Has(ir.Isolated); op = op.Parent() {
		b = ir.Before(op)
	}
	return b
}
