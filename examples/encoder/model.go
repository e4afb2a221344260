package main

import (
	"math"
	"math/rand/v2"

	"github.com/kiln/kiln"
)

type weights = *kiln.Tensor[float32]

type config struct{ vocabulary, maxLength, depth, hidden, heads, inner int }

type model struct {
	config
	words, positions weights
	layers           []layer
}

type layer struct {
	query, key, value, output, up, down linear
	afterAttention, afterFeedForward    norm
}

// A linear holds a row of weights for each output, as PyTorch saves them.
type linear struct{ weight, bias weights }

type norm struct{ scale, bias weights }

// randomModel stands in for loading a trained model.
func randomModel(random *rand.Rand, c config) *model {
	around := func(mean, spread float64, shape ...int) weights {
		t := kiln.Zeros[float32](shape...)
		for i := range t.Data() {
			t.Data()[i] = float32(mean + spread*random.NormFloat64())
		}
		return t
	}
	newLinear := func(inputs, outputs int) linear {
		return linear{around(0, 1/math.Sqrt(float64(inputs)), outputs, inputs), around(0, 0.1, outputs)}
	}
	square := func() linear { return newLinear(c.hidden, c.hidden) }
	newNorm := func() norm { return norm{around(1, 0.1, c.hidden), around(0, 0.1, c.hidden)} }

	m := &model{config: c, words: around(0, 1, c.vocabulary, c.hidden), positions: around(0, 1, c.maxLength, c.hidden)}
	for range c.depth {
		m.layers = append(m.layers, layer{
			query: square(), key: square(), value: square(), output: square(),
			up: newLinear(c.hidden, c.inner), down: newLinear(c.inner, c.hidden),
			afterAttention: newNorm(), afterFeedForward: newNorm(),
		})
	}
	return m
}
