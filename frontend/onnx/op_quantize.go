package onnx

import (
	"slices"

	"github.com/kiln/kiln/frontend/graph"
	"github.com/kiln/kiln/ir"
)

var quantizationOperators = map[string]operator{
	"QuantizeLinear":        quantizeLinear,
	"DequantizeLinear":      dequantizeLinear,
	"DynamicQuantizeLinear": dynamicQuantizeLinear,
	"MatMulInteger":         single(func(n *node) tensor { return n.MatMul(n.centred(0, 2, -2), n.centred(1, 3, -1)) }),
	"ConvInteger":           single(func(n *node) tensor { return n.convolveBytes(n.quantizedImage(2), n.quantizedInput(1, 3, 0)) }),
	"QLinearMatMul": single(func(n *node) tensor {
		// The standard's text has signed results saturate, as do the models that quantizers write, whose zero
		// points are constants. Its tests pass the zero point in the call, and have the results wrap.
		n.require(n.x(7).Elem() != ir.I8 || n.value(7).known != nil, "results of type i8 need a constant zero point")
		sums := n.MatMul(n.centred(0, 2, -2), n.centred(3, 5, -1))
		return n.requantized(sums, n.parameter(1, n.x(0), -2), n.parameter(4, n.x(3), -1))
	}),
	"QLinearConv": single(func(n *node) tensor {
		sums := n.plusChannels(n.convolveBytes(n.quantizedImage(2), n.quantizedInput(3, 5, 0)), 8)
		return n.requantized(sums, n.single(1), n.parameter(4, sums, 1))
	}),
}

var unsignedByte = ir.UnsignedType(8)

// parameter returns a scale or a zero point so that it broadcasts to x. It has one element, one for each along an axis, or one for each block of that.
func (n *node) parameter(i int, x tensor, axis int64) tensor {
	p := n.x(i)
	switch block := n.int("block_size", 0); {
	case n.product(p.Sizes()).Is(1):
		return n.single(i)
	case block > 0:
		return n.forEachOfBlock(n.ranked(i, x.Rank(), x.Rank()), x, n.axis(axis, x.Rank()), n.count("block_size"))
	case p.Rank() == 1:
		return n.along(p, n.axis(axis, x.Rank()), x.Rank())
	}
	return p
}

// forEachOfBlock repeats a parameter of each block along an axis for the elements of x in that block.
func (n *node) forEachOfBlock(p, x tensor, axis int, block int64) tensor {
	return n.part(n.repeatAxis(p, axis, sizeOf(block), true), axis, sizeOf(0), n.Size(x, axis))
}

// centred returns an input less its zero point, in 32 bits.
func (n *node) centred(i, zero int, axis int64) tensor {
	return n.quantizedInput(i, zero, axis).centred(n)
}

func (n *node) requantized(sums, scale, otherScale tensor) tensor {
	factor := n.div(n.mul(n.widened(scale), n.widened(otherScale)), n.widened(n.single(6)))
	return n.Quantize(n.mul(n.Cast(sums, factor.Elem()), factor), n.single(7))
}

func quantizeLinear(n *node) []*value {
	y := &value{tensor: n.quantizedBytes(), isHalves: n.givesHalfBytes()}
	if low := int64(0); y.isHalves {
		if !y.tensor.Elem().IsUnsigned() {
			low = -8
		}
		y.tensor = n.least(n.greatest(y.tensor, graph.Int(low)), graph.Int(low+15))
	}
	return []*value{y}
}

// givesHalfBytes reports whether a QuantizeLinear is to give integers of 4 bits.
func (n *node) givesHalfBytes() bool {
	return n.has(2) && n.value(2).hasHalfBytes() || halfBytes[n.int("output_dtype", 0)] != nil
}

func (n *node) quantizedBytes() tensor {
	x, axis, elem := n.x(0), n.int("axis", 1), halfBytes[n.int("output_dtype", 0)]
	if elem == nil {
		elem = n.elem("output_dtype", unsignedByte)
	}
	scale, zero := n.parameter(1, x, axis), n.zeros(elem)
	if n.has(2) {
		zero = n.parameter(2, x, axis)
	}
	precision := n.elem("precision", scale.Elem())
	if q, to := n.value(0).dequantized, n.gridOf(zero.Elem()); q != nil && q.grid != nil && to != nil && *q.grid == *to && precision == ir.F32 {
		return q.bytes
	}
	if precision == ir.F32 && n.value(0).isRescaled && hasReciprocals(n.value(1).known) {
		return n.quantizeByReciprocal(x, n.Cast(scale, precision), zero)
	}
	return n.Quantize(n.widened(n.div(n.Cast(x, precision), n.Cast(scale, precision))), zero)
}

// quantizeByReciprocal multiplies, since a division would take longer than all the rest. See [hasReciprocals].
func (n *node) quantizeByReciprocal(x, scale, zero tensor) tensor {
	return n.Quantize(n.mul(x, n.div(num(1), scale)), zero)
}

// hasReciprocals reports whether those of a constant's elements are all normal numbers in f32.
func hasReciprocals(c *Constant) bool {
	return c != nil && c.Elem != nil && !slices.ContainsFunc(c.floats(), func(x float64) bool { return !(x > 0x1p-126 && x < 0x1p126) })
}

func dequantizeLinear(n *node) []*value {
	axis := n.int("axis", 1)
	x := n.centred(0, 2, axis)
	scale := n.parameter(1, x, axis)
	y := &value{tensor: n.Cast(n.mul(n.Cast(x, floatFor(scale.Elem())), n.widened(scale)), n.elem("output_dtype", scale.Elem()))}
	if n.x(0).Elem().Bits() == 8 && y.tensor.Elem() == ir.F32 && scale.Elem() == ir.F32 && n.int("block_size", 0) == 0 {
		y.dequantized = n.quantizedInput(0, 2, axis)
		y.dequantized.scale, y.dequantized.grid = scale, n.gridOf(n.x(0).Elem())
	}
	return []*value{y}
}

func dynamicQuantizeLinear(n *node) []*value {
	q := n.dynamicallyQuantized(n.x(0))
	return all(q.bytes, q.scale, q.zero)
}

// dynamicallyQuantized spreads the range of x, with 0, over that of an unsigned byte.
func (n *node) dynamicallyQuantized(x tensor) quantized {
	low, high := n.least(n.Reduce(graph.Minimum, x, nil), num(0)), n.greatest(n.Reduce(graph.Maximum, x, nil), num(0))
	scale := n.Select(n.equal(low, high), num(1), n.div(n.sub(high, low), num(255)))
	zero := n.Cast(n.Apply(graph.Round, n.div(n.Apply(graph.Neg, low), scale)), unsignedByte)
	return quantized{bytes: n.Quantize(n.div(x, scale), zero), zero: zero, scale: scale}
}
