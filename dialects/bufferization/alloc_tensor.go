package bufferization

import (
	"github.com/kiln/kiln/dialects/internal/shapes"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/internal/buffers"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
	"github.com/kiln/kiln/ir/symbolic"
)

// The groups of alloc_tensor's operands.
const sizesGroup, copyGroup, hintGroup = 0, 1, 2

// CopyTensor returns a tensor that equals the ranked tensor v, and that will have a buffer of its own.
func CopyTensor(b *ir.Builder, v *ir.Value) *ir.Value {
	return b.Create(ir.State{Def: allocTensorDef, Operands: []*ir.Value{v}, Segments: []int32{copyGroup: 1}, Types: []*ir.Type{v.Type()}}).Result(0)
}

// BuildAllocTensor returns a tensor of unspecified contents that will have a buffer of its own.
func BuildAllocTensor(b *ir.Builder, t *ir.Type, dynamicSizes ...*ir.Value) *ir.Value {
	return b.Create(ir.State{Def: allocTensorDef, Operands: dynamicSizes, Segments: []int32{sizesGroup: int32(len(dynamicSizes))}, Types: []*ir.Type{t}}).Result(0)
}

// copiedBy returns the tensor that an alloc_tensor copies, or nil.
func copiedBy(op *ir.Op) *ir.Value {
	if source := op.Group(copyGroup); len(source) > 0 {
		return source[0]
	}
	return nil
}

func defineAllocTensor() {
	allocTensorDef = Dialect.Op(ir.OpDef{
		Name:    "bufferization.alloc_tensor",
		Summary: "Returns a tensor that gets a buffer of its own: a copy of another, or else like tensor.empty.",
		Operands: []ir.Port{
			sizesGroup: shapes.Indices("dynamic_sizes"),
			copyGroup:  {Name: "copy", Type: ir.SameAs("result"), Optional: true},
			hintGroup:  {Name: "size_hint", Type: ir.Fixed(ir.Index), Optional: true},
		},
		Results: []ir.Port{{Name: "result", Is: ir.RankedTensor}},
		Attrs:   []ir.AttrSpec{{Name: "memory_space", Optional: true}},
		Traits:  ir.Pure,
		Format:  "`` `(` $dynamic_sizes `)` (`copy` `(` $copy^ `)`)? (`size_hint` `=` $size_hint^)? attr-dict `:` type($result)",
		Verify:  verifyAllocTensor,
		ResultShape: func(b *ir.Builder, op *ir.Op, _ int) []ir.Size {
			if source := copiedBy(op); source != nil {
				return tensor.Sizes(b, source)
			}
			return ir.JoinSizes(op.Result(0).Type().Shape(), op.Group(sizesGroup))
		},
		Lower: func(b *ir.Builder, op *ir.Op) ([]*ir.Value, bool) {
			if copiedBy(op) != nil {
				return nil, false
			}
			return []*ir.Value{tensor.BuildEmptyResult(b, op)}, true
		},
		Implements: []ir.Implementation{
			shapes.NewShapeCheck,
			symbolic.Shape(allocatedShape),
			copyModel,
			interp.Eval1(func(op *ir.Op, in []interp.Value) interp.Value {
				if copiedBy(op) != nil {
					return in[0]
				}
				t := op.Result(0).Type()
				return interp.Value{Array: interp.NewArray(t.Elem(), interp.Sizes(t.Shape(), in)...)}
			}),
		},
	})
	Dialect.Op(ir.OpDef{
		Name:     "bufferization.dealloc_tensor",
		Summary:  "Says that a tensor is no longer needed. Kiln works that out by itself, so the op does nothing.",
		Operands: []ir.Port{{Name: "tensor", Is: ir.AnyTensor}},
		Format:   "$tensor attr-dict `:` type($tensor)",
		Lower:    func(*ir.Builder, *ir.Op) ([]*ir.Value, bool) { return nil, true },
	})
}

var copyModel = buffers.By(buffers.Model{
	Rewrite:       func(b *ir.Builder, op *ir.Op) *ir.Value { return buffers.Copy(b, copiedBy(op)) },
	CopiesBecause: "the program asks for it",
})

func verifyAllocTensor(op *ir.Op) error {
	t, got := op.Result(0).Type(), len(op.Group(sizesGroup))
	switch {
	case copiedBy(op) != nil && got > 0:
		return op.Errorf("takes its sizes from the tensor that it copies, so it must list none")
	case copiedBy(op) == nil && got != t.NumDynamic():
		return op.Errorf("needs %d dynamic size(s) for %s, but has %d", t.NumDynamic(), t, got)
	}
	return nil
}

func allocatedShape(a *symbolic.Analysis, v *ir.Value) []symbolic.Number {
	if source := copiedBy(v.Op()); source != nil {
		return a.Shape(source)
	}
	return shapes.GivenShape(a, v)
}
