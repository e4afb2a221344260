package memref

import (
	"slices"

	"github.com/kiln/kiln/dialects/internal/shapes"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

// evalCast checks what the result's type claims.
func evalCast(op *ir.Op, a *interp.Array, _ []interp.Value) *interp.Array {
	t := op.Result(0).Type()
	if t.IsUnranked() {
		return a
	}
	if !ir.CompatibleSizes(a.Shape, t.Shape()) {
		interp.Failf("cannot give a memref of shape %v the type %s", a.Shape, t)
	}
	if !IsStrided(t) || a.Len() == 0 {
		return a
	}
	strides, offset := stridesOf(t)
	if t.Layout() == nil {
		strides = ir.RowMajorStrides(a.Shape)
	}
	agrees := offset == ir.Dynamic || offset == a.Offset
	for d, stride := range strides {
		agrees = agrees && (stride == ir.Dynamic || stride == a.Strides[d] || a.Shape[d] == 1)
	}
	if !agrees {
		interp.Failf("cannot give a memref with strides %v and offset %d the type %s", a.Strides, a.Offset, t)
	}
	return a
}

// evalSlice returns an op's offsets, sizes and strides.
func evalSlice(op *ir.Op, in []interp.Value) (offsets, sizes, strides []int64) {
	list := func(i int) []int64 {
		return interp.Sizes(op.IntsAttr(shapes.SliceAttrs[i].Name), interp.Group(op, in, 1+i))
	}
	return list(0), list(1), list(2)
}

func compileSubView(c *interp.Compiler, op *ir.Op) interp.Step {
	operands, out, dropped := c.Slots(op.Operands()), c.Slot(op.Result(0)), DroppedDims(op)
	return func(f *interp.Frame) {
		in := f.Get(operands)
		a := in[0].Array.Slice(evalSlice(op, in))
		a.Shape, a.Strides = shapes.Without(a.Shape, dropped), shapes.Without(a.Strides, dropped)
		f.Slots[out] = interp.Value{Array: a}
	}
}

// evalView gives the view a buffer of its own that shares the bytes, since its base is a new address.
func evalView(op *ir.Op, a *interp.Array, in []interp.Value) *interp.Array {
	t := op.Result(0).Type()
	shape, size := interp.Sizes(t.Shape(), in[2:]), interp.ElemBytes(t.Elem())
	for _, n := range shape {
		if n < 0 || n > 0 && size > a.Len()/n && !slices.Contains(shape, 0) {
			interp.Failf("is out of bounds: %v elements of %s in %d bytes", shape, t.Elem(), a.Len())
		}
		size *= n
	}
	if shift := in[1].Int(); shift < 0 || shift > a.Len()-size {
		interp.Failf("is out of bounds: %d byte(s) at offset %d of %d", size, shift, a.Len())
	}
	start := a.Offset + in[1].Int()
	return interp.ArrayOf(a.Buffer.Bytes(start, size), t.Elem(), shape...)
}

func evalReinterpretCast(op *ir.Op, a *interp.Array, in []interp.Value) *interp.Array {
	offsets, sizes, strides := evalSlice(op, in)
	view := restrided(a, sizes, strides)
	view.Offset = offsets[0]
	return view
}

func evalReshape(_ *ir.Op, a *interp.Array, in []interp.Value) *interp.Array {
	shape := make([]int64, in[1].Array.Len())
	for d := range shape {
		shape[d] = in[1].Array.Load(int64(d)).Int()
	}
	return a.Reshape(shape...)
}

func evalExpand(op *ir.Op, a *interp.Array, in []interp.Value) *interp.Array {
	groups, shape := ReassociationOf(op), interp.Sizes(op.IntsAttr("static_output_shape"), in[1:])
	if !slices.Equal(groups.Collapse(shape), a.Shape) || slices.ContainsFunc(shape, func(n int64) bool { return n < 0 }) {
		interp.Failf("cannot expand %v to %v", a.Shape, shape)
	}
	strides := slices.Repeat([]int64{1}, len(shape))
	for i, group := range groups {
		stride := a.Strides[i]
		for _, d := range slices.Backward(group) {
			strides[d], stride = stride, stride*shape[d]
		}
	}
	return restrided(a, shape, strides)
}

func evalCollapse(op *ir.Op, a *interp.Array, _ []interp.Value) *interp.Array {
	groups := ReassociationOf(op)
	strides := make([]int64, len(groups))
	for i, group := range groups {
		joined := int64(1)
		for _, d := range slices.Backward(group) {
			if joined == 1 && (a.Shape[d] != 1 || d == group[len(group)-1]) {
				strides[i] = a.Strides[d]
			} else if a.Shape[d] != 1 && a.Strides[d] != strides[i]*joined && a.Len() > 0 {
				interp.Failf("joins dimensions that are not contiguous: shape %v, strides %v", a.Shape, a.Strides)
			}
			joined *= a.Shape[d]
		}
	}
	return restrided(a, groups.Collapse(a.Shape), strides)
}
