package counted

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/alias"
	"github.com/kiln/kiln/lowering/internal/simplify"
)

// HoistSubsets has a loop carry the part of a tensor that each step takes out and puts back. It returns the new loop.
//
//	for iter_args(%t) { %x = read %t[p]; …; yield write %y, %t[p] }   =>   write (for iter_args(%x = read %t[p]) { …; yield %y }), %t[p]
func HoistSubsets(l scf.ForOp) scf.ForOp {
	simplify.HoistInvariantsFrom(l.Op)
	for i := 0; i < len(l.Carried()); i++ {
		whole, write := l.Carried()[i], l.Yielded()[i].Op()
		uses := slices.Collect(whole.Uses())
		at := slices.IndexFunc(uses, func(use *ir.Use) bool { return use.Op() != write })
		if len(uses) != 2 || at < 0 || !slices.Contains(uses, writtenBy(write)) || write.Result(0).OnlyUse() == nil || !isSamePart(l, uses[at].Op(), write) {
			continue
		}
		read := uses[at].Op()
		read.SetOperand(0, l.Inits()[i])
		l.Body().Last().SetOperand(i, whole)
		l = carry(l, read, write)
		l.Result(i).ReplaceUses(write.Result(0))
		write.SetOperand(1, l.Result(i))
	}
	return l
}

// writtenBy returns the use of what an op writes a part of, or nil.
func writtenBy(op *ir.Op) *ir.Use {
	if op == nil || op.Def != tensor.InsertSlice && op.Def != vector.TransferWrite {
		return nil
	}
	return op.Use(1)
}

// isSamePart reports whether a read and a later write, which run at each step of a loop, are always of one and the same part.
func isSamePart(l scf.ForOp, read, write *ir.Op) bool {
	if read.Block() != l.Body() || write.Block() != l.Body() || !read.IsBefore(write) || slices.ContainsFunc(read.Operands()[1:], l.Defines) {
		return false
	}
	switch {
	case read.Def == tensor.ExtractSlice && write.Def == tensor.InsertSlice:
		from, to := tensor.SliceOf(read), tensor.SliceOf(write)
		return read.Result(0).Type() == write.Operand(0).Type() && slices.Equal(slices.Concat(from.Offsets, from.Sizes, from.Strides), slices.Concat(to.Offsets, to.Sizes, to.Strides))
	case read.Def == vector.TransferRead && write.Def == vector.TransferWrite:
		from, to := vector.TransferOf(read), vector.TransferOf(write)
		isSame := func(x, y *ir.Value) bool { return ir.SizeOf(x) == ir.SizeOf(y) }
		return from.Vector.Type() == to.Vector.Type() && from.Map.Equal(to.Map) && from.Mask == to.Mask && slices.EqualFunc(from.Indices, to.Indices, isSame)
	}
	return false
}

// carry moves a read in front of a loop and a write behind it, and has the loop carry the part between them.
func carry(l scf.ForOp, read, write *ir.Op) scf.ForOp {
	uses := slices.Collect(read.Result(0).Uses())
	read.MoveBefore(l.Op)
	l = l.Carry(read.Results(), func(_ *ir.Builder, carried []*ir.Value) []*ir.Value {
		for _, use := range uses {
			use.Set(carried[0])
		}
		return write.Operands()[:1]
	})
	write.MoveAfter(l.Op)
	write.SetOperand(0, l.Result(len(l.Results())-1))
	for i, v := range write.Operands() {
		if l.Defines(v) && ir.ConstantOf(v) != nil {
			write.SetOperand(i, arith.BuildConstant(ir.Before(write), ir.ConstantOf(v)))
		}
	}
	return l
}

// HoistTransfers is [HoistSubsets] for the loops within an op, and parts of buffers that nothing else in the loop touches.
// As in MLIR, different arguments count as apart, and views are left alone.
func HoistTransfers(root *ir.Op) {
	root.WalkPost(func(op *ir.Op) {
		if op.Def != scf.For {
			return
		}
		l := scf.ForOp{Op: op}
		simplify.HoistInvariantsFrom(op)
		for _, read := range op.Collect(vector.TransferRead) {
			buffer := read.Operand(0)
			if !buffer.Type().IsMemRef() || ir.Root(buffer) != buffer || l.Defines(buffer) {
				continue
			}
			others := slices.DeleteFunc(touching(l, buffer), func(other *ir.Op) bool { return other == read })
			if len(others) == 1 && writtenBy(others[0]) != nil && others[0].Operand(1) == buffer && isSamePart(l, read, others[0]) {
				l = carry(l, read, others[0])
			}
		}
	})
}

// touching returns the ops of a loop's body that may read or write a buffer.
func touching(l scf.ForOp, buffer *ir.Value) (ops []*ir.Op) {
	for op := range l.Body().Ops() {
		if slices.ContainsFunc(alias.AccessesOf(op), func(a alias.Access) bool { return a.Buffer == nil || ir.Root(a.Buffer) == buffer }) {
			ops = append(ops, op)
		}
	}
	return ops
}

// FoldSubset is the pattern that has a transfer, which stays in bounds, reach through a slice to what that is a part of.
func FoldSubset(b *ir.Builder, op *ir.Op) bool {
	transfer, view := op, (*ir.Op)(nil)
	switch {
	case op.Def == tensor.InsertSlice:
		transfer, view = op.Operand(0).DefinedBy(vector.TransferWrite), op
	case op.Def == vector.TransferRead:
		view = op.Operand(0).Op()
	case op.Def == vector.TransferWrite:
		view = op.Operand(1).DefinedBy(memref.SubView)
	}
	if transfer == nil || view == nil || view != op && view.Def != tensor.ExtractSlice && view.Def != memref.SubView || vector.MaskAround(transfer) != nil {
		return false
	}
	t, box := vector.TransferOf(transfer), tensor.SliceOf(view)
	isPlain := len(box.Sizes) == len(t.Indices) && !slices.ContainsFunc(box.Strides, func(stride ir.Size) bool { return !stride.Is(1) })
	if !isPlain || slices.Contains(t.InBounds, false) || view == op && (t.Mask != nil || t.Vector.Type().NumElements() != staticCount(t.Base.Type())) {
		return false
	}
	if t.Base = view.Operand(0); view == op {
		t.Base = op.Operand(1)
	}
	t.Indices = slices.Clone(t.Indices)
	for dim, index := range t.Indices {
		t.Indices[dim] = arith.ValueOf(b, affine.Add(b, box.Offsets[dim], ir.SizeOf(index)))
	}
	op.ReplaceWith(t.Build(b, t.Vector.Type()).Results()...)
	return true
}

func staticCount(t *ir.Type) int64 {
	if !t.IsStatic() {
		return ir.Dynamic
	}
	return t.NumElements()
}
