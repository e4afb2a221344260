package interp

import (
	"slices"

	"github.com/kiln/kiln/ir"
)

// Kernel computes a scalar from up to three others, all as in [Value.Bits].
type Kernel func(a, b, c uint64) uint64

var kernels = ir.NewInterface[func(*ir.Op) Kernel]()

// Elementwise is the meaning of an op with one result, which applies the op's kernel to each element.
func Elementwise(kernel func(op *ir.Op) Kernel) ir.Implementation { return kernels.By(kernel) }

// KernelOf returns the kernel of an op whose meaning is [Elementwise], or nil.
func KernelOf(op *ir.Op) Kernel { return KernelAs(op.Def, op) }

// KernelAs returns the kernel that op would have if def were its definition.
func KernelAs(def *ir.OpDef, op *ir.Op) Kernel {
	if kernel, ok := kernels.OfDef(def); ok {
		return kernel(op)
	}
	return nil
}

// Elementwise returns the step that applies a kernel to op's operands.
func (c *Compiler) Elementwise(op *ir.Op, kernel Kernel) Step {
	in, out, t := c.Slots(op.Operands()), c.Slot(op.Result(0)), op.Result(0).Type()
	if t.IsShaped() {
		return func(f *Frame) {
			var operands [3]Value
			for i, slot := range in {
				operands[i] = f.Slots[slot]
			}
			f.Slots[out] = Map(kernel, t.Elem(), operands[:len(in)]...)
		}
	}
	x, y, z := in[0], in[min(1, len(in)-1)], in[len(in)-1]
	return func(f *Frame) {
		slots := f.Slots
		slots[out].Bits = kernel(slots[x].Bits, slots[y].Bits, slots[z].Bits)
	}
}

// Map applies a kernel to scalars, or element by element to dense arrays of one
// shape. A scalar among arrays goes with every element. The results have type elem.
func Map(kernel Kernel, elem *ir.Type, operands ...Value) Value {
	var result *Array
	var lanes [3]uint64
	for i, operand := range operands {
		switch a := operand.Array; {
		case a == nil:
			lanes[i] = operand.Bits
		case result == nil:
			result = NewArray(elem, a.Shape...)
		case !slices.Equal(a.Shape, result.Shape):
			Failf("has operands of mismatched shapes: %v and %v", result.Shape, a.Shape)
		}
	}
	if result == nil {
		return Value{Bits: kernel(lanes[0], lanes[1], lanes[2])}
	}
	for position := range result.Len() {
		for i, operand := range operands {
			if operand.Array != nil {
				lanes[i] = operand.Array.At(position).Bits
			}
		}
		result.Set(position, Value{Bits: kernel(lanes[0], lanes[1], lanes[2])})
	}
	return Value{Array: result}
}

// maxFolded is the most elements that folding computes, so that it never copies a model's weights.
const maxFolded = 256

// Fold computes the result of an [Elementwise] op whose operands are all constants.
// It returns nil if one is not, or if the op would fail.
func Fold(op *ir.Op) (result ir.Attr) {
	var constants [3]ir.Attr
	t := op.Result(0).Type()
	for i, operand := range op.Operands() {
		constants[i] = ir.ConstantOf(operand)
		if dense, ok := constants[i].(*ir.DenseAttr); ok && dense.IsSplat() {
			constants[i] = dense.At(0)
		} else if constants[i] == nil || ok && dense.Len() > maxFolded {
			return nil
		}
	}
	if !t.Elem().IsScalar() || t.IsShaped() && !t.IsStatic() {
		return nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			if _, ok := cause.(fault); !ok {
				panic(cause)
			}
		}
	}()
	var operands [3]Value
	for i := range op.Operands() {
		operands[i] = Constant(constants[i])
	}
	return attrOf(Map(KernelOf(op), t.Elem(), operands[:len(op.Operands())]...), t)
}

// attrOf returns v as a constant of type t. A scalar stands for a splat.
func attrOf(v Value, t *ir.Type) ir.Attr {
	switch {
	case v.Array != nil:
		elements := make([]uint64, v.Array.Len())
		for i := range elements {
			elements[i] = v.Array.At(int64(i)).Bits
		}
		return ir.DenseFromBits(t, elements)
	case t.IsShaped():
		return ir.DenseFromBits(t, []uint64{v.Bits})
	case t.IsFloat():
		return ir.FloatAttr{Type: t, Bits: v.Bits}
	}
	return ir.IntAttr{Type: t, Value: v.Int()}
}
