package onnx

import (
	"slices"

	"github.com/kiln/kiln/frontend/graph"
	"github.com/kiln/kiln/ir"
)

type tensor = *graph.Tensor

// A value is what a name in the model stands for. One of its first four fields is set, unless it is an empty optional.
type value struct {
	known *Constant
	sizes *sizeArray
	// tensor is computed in the call.
	tensor tensor
	// sequence is not nil even if it is empty. Its length is always known.
	sequence []*value

	// dequantized is what a tensor stands for exactly, if DequantizeLinear made it of bytes.
	dequantized *quantized
	// isRescaled says that it is computed from two such tensors. Runtimes do that on the bytes, so no standard fixes its last bits.
	isRescaled bool
	// isHalves says that the tensor's bytes stand for integers of 4 bits.
	isHalves bool
	// from holds the inputs on whose elements it depends.
	from inputSet
}

func (v *value) hasHalfBytes() bool { return v != nil && (v.isHalves || v.known.hasHalfBytes()) }

// A sizeArray is a small tensor of integers, of which some are dynamic sizes or are computed from those.
type sizeArray struct {
	elem     *ir.Type
	shape    []int64
	elements []ir.Size
}

// An inputSet lists positions among the model's inputs, in rising order.
type inputSet []int

func (s inputSet) union(other inputSet) inputSet {
	if !slices.ContainsFunc(other, func(i int) bool { return !slices.Contains(s, i) }) {
		return s
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(s, other))))
}

func (s inputSet) within(other inputSet) inputSet {
	return slices.DeleteFunc(slices.Clone(s), func(i int) bool { return !slices.Contains(other, i) })
}

func one(x tensor) []*value { return []*value{{tensor: x}} }

func all(xs ...tensor) []*value {
	values := make([]*value, len(xs))
	for i, x := range xs {
		if x != nil {
			values[i] = &value{tensor: x}
		}
	}
	return values
}

// tensorOf returns a value as a tensor of the graph.
func (n *node) tensorOf(v *value) tensor {
	switch {
	case v.tensor != nil:
		return v.tensor
	case v.known != nil && v.known.Elem == nil:
		n.failf("tensors of %s are not supported", typeName(v.known.code))
	case v.known != nil:
		return n.constant(v.known)
	case v.sizes == nil:
		n.failf("a sequence or an empty optional stands where a tensor must")
	}
	parts := make([]tensor, len(v.sizes.elements))
	for i, size := range v.sizes.elements {
		parts[i] = n.FromSize(size)
	}
	if len(v.sizes.shape) == 0 {
		return n.Cast(parts[0], v.sizes.elem)
	}
	for i, part := range parts {
		parts[i] = n.Unsqueeze(part, 0)
	}
	return n.Cast(n.Reshape(n.Concat(0, parts...), static(v.sizes.shape...)), v.sizes.elem)
}

func (n *node) constant(c *Constant) tensor {
	for _, file := range n.model.mapped {
		if offset, ok := file.Find(c.Data); ok {
			return n.Lent(c.Elem, c.Shape, file.Lender(offset, int64(len(c.Data))))
		}
	}
	return n.Borrow(c.Elem, c.Shape, c.Data)
}

// scalarOf returns a constant of one element as a tensor with no axes.
func (n *node) scalarOf(c *Constant) tensor { return n.constant(&Constant{Elem: c.Elem, Data: c.Data}) }

// shapeOf returns the sizes of a value's axes, without building it.
func (n *node) shapeOf(v *value) []ir.Size {
	switch {
	case v.known != nil:
		return static(v.known.Shape...)
	case v.sizes != nil:
		return static(v.sizes.shape...)
	}
	return n.tensorOf(v).Sizes()
}

// asSizes returns a value as an array of sizes, if it is one or is a small constant of integers.
func (v *value) asSizes() *sizeArray {
	if v == nil {
		return nil
	}
	if c := v.known; c != nil && (c.Elem == ir.I64 || c.Elem == ir.I32) && c.len() <= mostSpecialized {
		return &sizeArray{c.Elem, c.Shape, static(c.ints()...)}
	}
	return v.sizes
}

// value returns the array as a constant if it is one.
func (a *sizeArray) value() *value {
	numbers := make([]int64, len(a.elements))
	for i, size := range a.elements {
		if !size.IsStatic() {
			return &value{sizes: a}
		}
		numbers[i] = size.Const
	}
	return &value{known: constantInts(a.elem, a.shape, numbers)}
}

func static(numbers ...int64) []ir.Size {
	sizes := make([]ir.Size, len(numbers))
	for i, n := range numbers {
		sizes[i] = ir.StaticSize(n)
	}
	return sizes
}

func sizeOf[T int | int64](n T) ir.Size { return ir.StaticSize(int64(n)) }

func narrow(numbers []int64) []int {
	ints := make([]int, len(numbers))
	for i, n := range numbers {
		ints[i] = int(n)
	}
	return ints
}

// span returns the numbers from first to just before end.
func span(first, end int) (numbers []int) {
	for i := first; i < end; i++ {
		numbers = append(numbers, i)
	}
	return numbers
}

// replaced returns a list with others in place of one of its entries.
func replaced[T any](list []T, at int, others ...T) []T {
	return slices.Concat(list[:at], others, list[at+1:])
}
