package onnx

import (
	"github.com/kiln/kiln/frontend/graph"
	"github.com/kiln/kiln/ir"
)

var normalizationOperators = map[string]operator{
	"Softmax":    alongAxis((*node).softmax),
	"LogSoftmax": alongAxis((*node).logSoftmax),
	"Hardmax":    alongAxis(hardmax),

	"BatchNormalization":           single(batchNormalization),
	"InstanceNormalization":        single(instanceNormalization),
	"GroupNormalization":           single(groupNormalization),
	"LayerNormalization":           layerNormalization,
	"RMSNormalization":             single(rmsNormalization),
	"SimplifiedLayerNormalization": single(rmsNormalization), // ONNX Runtime's name, which it puts in the default domain
	"LpNormalization":              single(lpNormalization),
	"MeanVarianceNormalization":    single(meanVarianceNormalization),
	"LRN":                          single(localResponseNormalization),

	"NegativeLogLikelihoodLoss": single(func(n *node) tensor { return n.negativeLogLikelihood(n.ranked(0, 2, ir.MaxRank)) }),
	"SoftmaxCrossEntropyLoss": func(n *node) []*value {
		logs := n.LogSoftmax(n.ranked(0, 2, ir.MaxRank), 1)
		return all(n.negativeLogLikelihood(logs), logs)
	},
}

func (n *node) softmax(x tensor, axis int) tensor    { return n.Softmax(x, axis) }
func (n *node) logSoftmax(x tensor, axis int) tensor { return n.LogSoftmax(x, axis) }

// alongAxis makes an operator of a function along one axis. Before opset 13, that is all the axes from the given one on.
func alongAxis(f func(n *node, x tensor, axis int) tensor) operator {
	return single(func(n *node) tensor {
		x := n.x(0)
		if n.version >= 13 {
			return f(n, x, n.axis(n.int("axis", -1), x.Rank()))
		}
		axis, sizes := n.axis(n.int("axis", 1), x.Rank()), x.Sizes()
		return n.Reshape(f(n, n.Reshape(x, append(sizes[:axis:axis], n.product(sizes[axis:]))), axis), sizes)
	})
}

func hardmax(n *node, x tensor, axis int) tensor {
	winners := n.Unsqueeze(n.ArgReduce(graph.Maximum, x, axis), axis)
	return n.Cast(n.equal(n.along(n.Iota(n.Size(x, axis)), axis, x.Rank()), winners), x.Elem())
}

// batchNormalization is a product and a sum for each channel, which become the epilogue of a convolution.
func batchNormalization(n *node) tensor {
	n.require(!n.flag("training_mode") && !n.wants(1), "training is not supported; export the model for inference")
	x := n.ranked(0, 1, ir.MaxRank)
	terms := n.precomputed([]int{1, 2, 3, 4}, func(n *node) []*value {
		in := func(i int) tensor { return n.Cast(n.x(i), ir.F64) }
		scale := n.div(in(1), n.Apply(graph.Sqrt, n.add(in(4), num(n.float("epsilon", 1e-5)))))
		elem := floatFor(x.Elem())
		return all(n.Cast(scale, elem), n.Cast(n.sub(in(2), n.mul(in(3), scale)), elem))
	})
	return n.inFloats(x, func(x tensor) tensor { return n.perChannel(x, terms[0], terms[1]) })
}

// perChannel scales and shifts axis 1.
func (n *node) perChannel(x, scale, bias tensor) tensor {
	spread := func(v tensor) tensor { return n.along(n.Cast(v, x.Elem()), min(v.Rank(), x.Rank()-1), x.Rank()) }
	return n.add(n.mul(x, spread(scale)), spread(bias))
}

// standardized gives x a mean of 0 and a variance of 1 along some axes. It also returns the mean, and one over the deviation.
func (n *node) standardized(x tensor, axes []int, epsilon float64) (y, mean, factor tensor) {
	mean = n.keepingAxes(n.mean(x, axes), x.Sizes(), axes)
	y, factor = n.unitRMS(n.sub(x, mean), axes, epsilon)
	return y, mean, factor
}

func (n *node) unitRMS(x tensor, axes []int, epsilon float64) (y, factor tensor) {
	factor = n.keepingAxes(n.Apply(graph.Rsqrt, n.add(n.mean(n.square(x), axes), num(epsilon))), x.Sizes(), axes)
	return n.mul(x, factor), factor
}

func instanceNormalization(n *node) tensor {
	return n.inFloats(n.ranked(0, 3, ir.MaxRank), func(x tensor) tensor {
		y, _, _ := n.standardized(x, span(2, x.Rank()), n.float("epsilon", 1e-5))
		return n.perChannel(y, n.x(1), n.x(2))
	})
}

func groupNormalization(n *node) tensor {
	return n.inFloats(n.ranked(0, 2, ir.MaxRank), func(x tensor) tensor {
		y, _, _ := n.standardized(n.splitAxis(x, 1, n.count("num_groups")), span(2, x.Rank()+1), n.float("epsilon", 1e-5))
		if n.version < 21 { // which has a scale for each group
			return n.mergeAxes(n.perChannel(y, n.x(1), n.x(2)), 1)
		}
		return n.perChannel(n.mergeAxes(y, 1), n.x(1), n.x(2))
	})
}

func (n *node) trailingAxes(x tensor) []int {
	return span(n.axis(n.int("axis", -1), x.Rank()), x.Rank())
}

// scaledAndShifted multiplies by one input and adds another, if that is there, and gives the result a type.
func (n *node) scaledAndShifted(x tensor, scale, bias int, elem *ir.Type) tensor {
	x = n.mul(x, n.Cast(n.x(scale), x.Elem()))
	return n.Cast(n.plusInput(x, bias), elem)
}

// plusInput adds an input, if that is there.
func (n *node) plusInput(x tensor, i int) tensor {
	if !n.has(i) {
		return x
	}
	return n.add(x, n.Cast(n.x(i), x.Elem()))
}

func layerNormalization(n *node) []*value {
	x, stash := n.x(0), n.elem("stash_type", ir.F32)
	y, mean, factor := n.standardized(n.widened(x), n.trailingAxes(x), n.float("epsilon", 1e-5))
	return all(n.scaledAndShifted(y, 1, 2, x.Elem()), n.Cast(mean, stash), n.Cast(factor, stash))
}

func rmsNormalization(n *node) tensor {
	x := n.x(0)
	y, _ := n.unitRMS(n.widened(x), n.trailingAxes(x), n.float("epsilon", 1e-5))
	return n.scaledAndShifted(y, 1, -1, n.x(1).Elem())
}

func lpNormalization(n *node) tensor {
	return n.inFloats(n.x(0), func(x tensor) tensor {
		axis, p := n.axis(n.int("axis", -1), x.Rank()), n.int("p", 2)
		n.require(p == 1 || p == 2, "its p must be 1 or 2, but is %d", p)
		norm := n.length(x, []int{axis})
		if p == 1 {
			norm = n.sum(n.abs(x), axis)
		}
		return n.dividedUnlessZero(x, n.Unsqueeze(norm, axis))
	})
}

func (n *node) dividedUnlessZero(x, norm tensor) tensor {
	return n.div(x, n.Select(n.equal(norm, num(0)), num(1), norm))
}

func meanVarianceNormalization(n *node) tensor {
	return n.inFloats(n.x(0), func(x tensor) tensor {
		list := n.ints("axes")
		if list == nil {
			list = []int64{0, 2, 3}
		}
		axes := n.axes(list, x.Rank())
		kept := func(reduced tensor) tensor { return n.keepingAxes(reduced, x.Sizes(), axes) }
		return n.div(n.sub(x, kept(n.Mean(x, axes))), n.add(n.Apply(graph.Sqrt, kept(n.Variance(x, axes))), num(1e-9)))
	})
}

func localResponseNormalization(n *node) tensor {
	return n.inFloats(n.ranked(0, 2, ir.MaxRank), func(x tensor) tensor {
		size := n.count("size")
		squares := n.PadAxis(n.square(x), 1, sizeOf((size-1)/2), sizeOf(size/2), num(0))
		near := n.Generate(append(x.Sizes(), sizeOf(size)), func(i []tensor) tensor {
			return n.At(squares, replaced(i[:x.Rank()], 1, n.add(i[1], i[x.Rank()]))...)
		})
		base := n.add(n.mul(n.sum(near, -1), num(n.float("alpha", 1e-4)/float64(size))), num(n.float("bias", 1)))
		return n.div(x, n.Apply(graph.Pow, base, num(n.float("beta", 0.75))))
	})
}

func (n *node) negativeLogLikelihood(logs tensor) tensor {
	return n.inFloats(logs, func(logs tensor) tensor {
		targets := n.Cast(n.x(1), ir.I64)
		counts := n.Full(ir.I1, graph.Bool(true), targets.Sizes())
		if n.attribute("ignore_index") != nil {
			counts = n.Apply(graph.NotEqual, targets, integer(n.int("ignore_index", 0)))
		}
		classes, weights := n.Select(counts, targets, integer(0)), n.Cast(counts, logs.Elem())
		if n.has(2) {
			weights = n.Select(counts, n.Gather(n.Cast(n.x(2), logs.Elem()), classes, 0), num(0))
		}
		chosen := n.Squeeze(n.TakeAlong(logs, n.Unsqueeze(classes, 1), 1), []int{1})
		losses := n.Select(counts, n.mul(n.Apply(graph.Neg, chosen), weights), num(0))
		switch n.choice("reduction", "mean", "sum", "none") {
		case "mean":
			return n.div(n.Reduce(graph.Add, losses, nil), n.Reduce(graph.Add, weights, nil))
		case "sum":
			return n.Reduce(graph.Add, losses, nil)
		}
		return losses
	})
}
