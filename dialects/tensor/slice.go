package tensor

import (
	"github.com/kiln/kiln/dialects/internal/shapes"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/internal/buffers"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/check"
	"github.com/kiln/kiln/ir/interp"
)

// Slice picks, in each dimension, Sizes[i] elements that lie Strides[i] apart, from Offsets[i] on.
type Slice = shapes.Slice

// Dims is a set of dimensions.
type Dims = shapes.Dims

// Box returns the slice with unit strides. Nil offsets are all zero.
func Box(offsets, sizes []ir.Size) Slice { return shapes.Box(offsets, sizes) }

// SliceOf returns the slice of an extract_slice, insert_slice or parallel_insert_slice.
func SliceOf(op *ir.Op) Slice { return shapes.SliceOf(op) }

// BuildExtractSlice returns a part of a tensor, with the same rank.
func BuildExtractSlice(b *ir.Builder, source *ir.Value, s Slice) *ir.Value {
	return BuildReducedSlice(b, source, s, s.Shape())
}

// BuildReducedSlice is [BuildExtractSlice] for a shape that leaves out some of the slice's sizes of 1.
func BuildReducedSlice(b *ir.Builder, source *ir.Value, s Slice, shape []int64) *ir.Value {
	s = shapes.DeferOffsets(b, s, source.Type().Shape())
	return b.Fold(b.Create(shapes.SliceState(s, ExtractSlice, source.Type().WithShape(shape...), source)))
}

// BuildInsertSlice returns dest with a part replaced by source, which it casts if the slice knows other sizes.
func BuildInsertSlice(b *ir.Builder, source, dest *ir.Value, s Slice) *ir.Value {
	s = shapes.DeferOffsets(b, s, dest.Type().Shape())
	return b.Fold(b.Create(shapes.SliceState(s, InsertSlice, dest.Type(), castToSlice(b, source, s), dest)))
}

// BuildParallelInsertSlice creates, in the terminator of an scf.forall, the update of one of its shared tensors.
func BuildParallelInsertSlice(b *ir.Builder, source, dest *ir.Value, s Slice) *ir.Op {
	return b.Create(shapes.SliceState(s, ParallelInsertSlice, nil, source, dest))
}

func castToSlice(b *ir.Builder, v *ir.Value, s Slice) *ir.Value {
	if v.Type().Rank() != len(s.Sizes) {
		return v
	}
	return BuildCast(b, v, v.Type().WithShape(s.Shape()...))
}

func defineSlices() {
	ExtractSlice = Dialect.Op(ir.OpDef{
		Name:         "tensor.extract_slice",
		Summary:      "Returns a strided box of a tensor. The result may leave out dimensions of size 1.",
		Operands:     shapes.SlicePorts(ranked("source")),
		Results:      rankedResult,
		Attrs:        shapes.SliceAttrs,
		Traits:       ir.Pure | ir.MayTrap,
		Format:       "$source `` " + shapes.SliceFormat + " attr-dict `:` type($source) `to` type($result)",
		Verify:       func(op *ir.Op) error { return shapes.VerifySlice(op, op.Operand(0).Type(), op.Result(0).Type()) },
		Fold:         foldExtractSlice,
		Canonicalize: simplifyExtractSlice,
		ResultShape: func(_ *ir.Builder, op *ir.Op, _ int) []ir.Size {
			s := SliceOf(op)
			return shapes.Without(s.Sizes, dropped(s, op.Result(0)))
		},
		Implements: []ir.Implementation{
			shapes.ExtractSliceCheck,
			shapes.SlicedShape,
			buffers.View(memref.SubView, subViewType),
			interp.Eval1(func(op *ir.Op, in []interp.Value) interp.Value {
				return arrayValue(sliceArray(op, in, in[0].Array, op.Result(0)).Clone())
			}),
		},
	})
	insert := ir.OpDef{
		Name:         "tensor.insert_slice",
		Summary:      "Returns the destination with a strided box replaced by the source.",
		Operands:     shapes.SlicePorts(ranked("source"), destination("dest")),
		Results:      []ir.Port{{Name: "result", Type: ir.SameAs("dest")}},
		Attrs:        shapes.SliceAttrs,
		Traits:       ir.Pure | ir.MayTrap,
		Format:       "$source `into` $dest `` " + shapes.SliceFormat + " attr-dict `:` type($source) `into` type($dest)",
		Verify:       verifyInsertSlice,
		Fold:         foldInsertSlice,
		Canonicalize: simplifyInsertSlice,
		ResultShape:  shapeOfOperand(1),
		Implements:   []ir.Implementation{check.By(checkInsertSlice), insertionModel, interp.Compiled(compileInsertSlice)},
	}
	InsertSlice = Dialect.Op(insert)

	insert.Name, insert.Summary = "tensor.parallel_insert_slice", "Replaces a strided box of a tensor that the iterations of an scf.forall share."
	insert.Operands, insert.Results = shapes.SlicePorts(ranked("source"), ranked("dest")), nil
	insert.Traits, insert.Fold, insert.ResultShape = 0, nil, nil
	insert.Verify = func(op *ir.Op) error {
		if parent := op.Parent(); parent == nil || !parent.Has(ir.Terminator) || op.Operand(1).Op() != nil || op.Operand(1).Block() != parent.Block() {
			return op.Errorf("must be within an 'scf.forall.in_parallel', and write into one of its loop's shared_outs")
		}
		return verifyInsertSlice(op)
	}
	ParallelInsertSlice = Dialect.Op(insert)
}

func subViewType(op *ir.Op, t *ir.Type) *ir.Type {
	return memref.SubViewType(t, SliceOf(op), DroppedDims(op))
}

var insertionModel = buffers.By(buffers.Model{
	Inserts:       true,
	Rewrite:       rewriteInsertSlice,
	CopiesBecause: "it is inserted into another tensor, and could not be computed there",
	MayElide:      func(*ir.Op) bool { return true },
})

func rewriteInsertSlice(b *ir.Builder, op *ir.Op) *ir.Value {
	source, dest, s := op.Operand(0), op.Operand(1), SliceOf(op)
	view := buffers.Uncast(source).DefinedBy(memref.SubView)
	if view != nil && buffers.Uncast(view.Operand(0)) == buffers.Uncast(dest) && memref.SliceOf(view).Equal(s) {
		return dest
	}
	if part := memref.BuildSubViewWithout(b, dest, s, DroppedDims(op)); buffers.Uncast(part) != buffers.Uncast(source) {
		memref.BuildCopy(b, source, part)
	}
	return dest
}

func verifyInsertSlice(op *ir.Op) error {
	return shapes.VerifySlice(op, op.Operand(1).Type(), op.Operand(0).Type())
}

// dropped returns the dimensions of a slice that the tensor part leaves out.
func dropped(s Slice, part *ir.Value) Dims {
	dims, _ := shapes.Dropped(s.Shape(), part.Type().Shape())
	return dims
}

// DroppedDims returns the dimensions of op's slice that the extracted or inserted tensor leaves out.
func DroppedDims(op *ir.Op) Dims {
	if op.Def == ExtractSlice {
		return dropped(SliceOf(op), op.Result(0))
	}
	return dropped(SliceOf(op), op.Operand(0))
}

// maxFoldedSlice is the most elements that are copied out of a constant. A larger slice stays a view of it.
const maxFoldedSlice = 1024

func foldExtractSlice(op *ir.Op) ir.Folded {
	source, t, s := op.Operand(0), op.Result(0).Type(), SliceOf(op)
	if source.Type() == t && s.Covers(t.Shape()) {
		return ir.Folded{Value: source}
	}
	if insert := source.DefinedBy(InsertSlice); insert != nil && SliceOf(insert).Equal(s) && picksDistinct(s) {
		return ir.Folded{Value: insert.Operand(0)}
	}
	dense := denseOf(source)
	switch {
	case dense == nil:
		return ir.Folded{}
	case dense.IsSplat():
		return foldSplat(source, t)
	case len(op.Operands()) > 1 || t.NumElements() > maxFoldedSlice:
		return ir.Folded{}
	}
	whole := interp.ArrayOf(dense.Data(), t.Elem(), source.Type().Shape()...)
	part := whole.Slice(shapes.Static(s.Offsets), s.Shape(), shapes.Static(s.Strides)).Clone()
	return ir.Folded{Constant: ir.Dense(t, part.Buffer.Data)}
}

// picksDistinct reports whether a slice is known to pick no element twice, as a stride of zero would.
func picksDistinct(s Slice) bool {
	for d, stride := range s.Strides {
		if !s.Sizes[d].Is(1) && (!stride.IsStatic() || stride.Is(0)) {
			return false
		}
	}
	return true
}

func simplifyExtractSlice(b *ir.Builder, op *ir.Op) bool {
	source, result := op.Operand(0), op.Result(0)
	if source.DefinedBy(Empty) != nil && source.OnlyUse() != nil {
		op.ReplaceWith(BuildEmptyLike(b, result))
		return true
	}
	s := SliceOf(op)
	if earlier := Uncast(source); earlier != source && s.OutOfBounds(earlier.Type().Shape()) < 0 {
		return skipCast(op, 0)
	}
	folded, changed := shapes.FoldSlice(s, source.Type().Shape())
	return changed && replaceCast(b, op, BuildReducedSlice(b, source, folded, shapes.Without(folded.Shape(), dropped(s, result))))
}

func foldInsertSlice(op *ir.Op) ir.Folded {
	source, dest, s := op.Operand(0), op.Operand(1), SliceOf(op)
	if source.Type() == dest.Type() && s.Covers(dest.Type().Shape()) {
		return ir.Folded{Value: source}
	}
	extract := source.DefinedBy(ExtractSlice)
	if source.Type().NumElements() == 0 || extract != nil && extract.Operand(0) == dest && SliceOf(extract).Equal(s) {
		return ir.Folded{Value: dest}
	}
	return ir.Folded{}
}

func simplifyInsertSlice(b *ir.Builder, op *ir.Op) bool {
	source, dest, s := op.Operand(0), op.Operand(1), SliceOf(op)
	if earlier := dest.DefinedBy(InsertSlice); earlier != nil && SliceOf(earlier).Equal(s) {
		op.SetOperand(1, earlier.Operand(1))
		return true
	}
	folded, changed := shapes.FoldSlice(s, dest.Type().Shape())
	if !changed {
		return false
	}
	t := source.Type().WithShape(shapes.Without(folded.Shape(), dropped(s, source))...)
	if op.Def == ParallelInsertSlice {
		BuildParallelInsertSlice(b, BuildCast(ir.Before(op.Parent()), source, t), dest, folded)
		op.Erase()
	} else {
		op.ReplaceWith(BuildInsertSlice(b, BuildCast(b, source, t), dest, folded))
	}
	return true
}

// sliceArray returns the view that op's slice picks from whole, with the rank of the tensor part.
func sliceArray(op *ir.Op, in []interp.Value, whole *interp.Array, part *ir.Value) *interp.Array {
	var lists [3][]int64
	for i, attr := range shapes.SliceAttrs {
		lists[i] = interp.Sizes(op.IntsAttr(attr.Name), interp.Group(op, in, len(op.Def.Operands)-len(lists)+i))
	}
	view := whole.Slice(lists[0], lists[1], lists[2])
	dims, _ := shapes.Dropped(op.IntsAttr(shapes.SliceAttrs[1].Name), part.Type().Shape())
	view.Shape, view.Strides = shapes.Without(view.Shape, dims), shapes.Without(view.Strides, dims)
	return view
}

// compileInsertSlice leaves the updated tensor in the result or, if there is none, in the shared argument.
func compileInsertSlice(c *interp.Compiler, op *ir.Op) interp.Step {
	in, out, dest := c.Slots(op.Operands()), c.Slot(op.Operand(1)), c.Writable(op, 1)
	if op.Def == InsertSlice {
		out = c.Slot(op.Result(0))
	}
	return func(f *interp.Frame) {
		operands, result := f.Get(in), dest(f)
		sliceArray(op, operands, result, op.Operand(0)).CopyFrom(operands[0].Array)
		f.Slots[out] = arrayValue(result)
	}
}
