package onnx

import (
	"github.com/kiln/kiln/ir"
)

// qLinearOperators are those that ONNX Runtime's quantizers write in place of a float operator and the conversions around it.
var qLinearOperators = map[string]operator{
	"QuantizeLinear":   quantizeLinear,
	"DequantizeLinear": dequantizeLinear,

	"QLinearAdd":               onBytes("Add", 2),
	"QLinearMul":               onBytes("Mul", 2),
	"QLinearLeakyRelu":         onBytes("LeakyRelu", 1),
	"QLinearSigmoid":           onBytes("Sigmoid", 1),
	"QLinearSoftmax":           onBytes("Softmax", 1),
	"QLinearAveragePool":       onBytes("AveragePool", 1),
	"QLinearGlobalAveragePool": onBytes("GlobalAveragePool", 1),
	"QLinearWhere": single(func(n *node) tensor {
		return n.bytesOf(n.as("Where", n.value(0), n.floatsOf(1), n.floatsOf(4)), 7, n.x(1).Elem())
	}),
	"QLinearConcat": single(func(n *node) tensor {
		var parts []*value
		for i := 2; i < len(n.in); i += 3 {
			parts = append(parts, n.floatsOf(i))
		}
		return n.bytesOf(n.as("Concat", parts...), 0, n.x(2).Elem())
	}),

	"QGemm": single(qGemm),
	"MatMulIntegerToFloat": single(func(n *node) tensor {
		return n.plusInput(n.timesWeights(n.centred(0, 4, -2), n.parameter(2, n.x(0), -2), 3, 5), 6)
	}),
	"DynamicQuantizeMatMul": single(func(n *node) tensor {
		x := n.dynamicallyQuantized(n.x(0))
		return n.plusInput(n.timesWeights(x.centred(n), x.scale, 2, 3), 4)
	}),
	"QAttention": func(n *node) []*value {
		n.ranked(0, 3, 3)
		n.ranked(1, 2, 2)
		return n.attendToProjections(n.plusInput(n.timesWeights(n.centred(0, 6, -2), n.single(3), 4, 7), 2), 5, 8, -1)
	},

	"MatMulNBits":          single(matMulNBits),
	"GatherBlockQuantized": single(gatherBlocks),
}

// as builds an operator of the default domain on some values, with this node's attributes.
func (n *node) as(name string, in ...*value) tensor {
	other := *n
	other.in, other.version = in, n.int("opset", NewestOpset)
	return n.tensorOf(operators[operatorID{name: name}](&other)[0])
}

// floatsOf returns what an input stands for. Its scale and its zero point follow it.
func (n *node) floatsOf(i int) *value {
	q := quantized{bytes: n.x(i), scale: n.single(i + 1)}
	if n.has(i + 2) {
		q.zero = n.single(i + 2)
	}
	return q.value(n)
}

// bytesOf quantizes a result by an input that is its scale, and by the zero point behind that.
func (n *node) bytesOf(y tensor, scale int, elem *ir.Type) tensor {
	zero := n.zeros(elem)
	if n.has(scale + 1) {
		zero = n.single(scale + 1)
	}
	if hasReciprocals(n.value(scale).known) {
		return n.quantizeByReciprocal(y, n.single(scale), zero)
	}
	return n.Quantize(n.div(y, n.single(scale)), zero)
}

// onBytes makes the quantized form of an operator with so many inputs.
func onBytes(name string, inputs int) operator {
	return single(func(n *node) tensor {
		var in []*value
		for i := range inputs {
			in = append(in, n.floatsOf(3*i))
		}
		if !n.flag("channels_last") {
			return n.bytesOf(n.as(name, in...), 3*inputs, n.x(0).Elem())
		}
		last := n.image(0).Rank() - 1
		y := n.as(name, &value{tensor: n.moved(in[0].tensor, last, 1)})
		return n.bytesOf(n.moved(y, 1, last), 3*inputs, n.x(0).Elem())
	})
}

// timesWeights multiplies integers that have a scale by input 1, whose scales and zero points are the given inputs.
func (n *node) timesWeights(x, scale tensor, scales, zeros int) tensor {
	sums := n.MatMul(x, n.centred(1, zeros, -1))
	return n.mul(n.Cast(sums, scale.Elem()), n.mul(scale, n.parameter(scales, sums, -1)))
}

func qGemm(n *node) tensor {
	x, columns := n.ranked(0, 2, 2), 1-int64(bit(n.flag("transB")))
	n.ranked(3, 2, 2)
	sums := n.plusInput(n.MatMul(n.transposedIf(n.centred(0, 2, 0), "transA"), n.transposedIf(n.centred(3, 5, columns), "transB")), 6)
	y := n.mul(n.Cast(sums, ir.F32), n.mul(n.scaled(n.single(1), n.float("alpha", 1)), n.parameter(4, sums, 1)))
	if !n.has(7) {
		return y
	}
	return n.bytesOf(y, 7, x.Elem())
}
