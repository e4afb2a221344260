package main

import (
	"math"
	"slices"
)

// plainEncode computes in plain Go what the kernel does.
func (m *model) plainEncode(tokens []int32) []float32 {
	var xs [][]float32
	for i, token := range tokens {
		x := slices.Clone(row(m.words, int(token)))
		addScaled(x, 1, row(m.positions, i))
		xs = append(xs, x)
	}
	for _, l := range m.layers {
		var keys, values [][]float32
		for _, x := range xs {
			keys, values = append(keys, l.key.plain(x)), append(values, l.value.plain(x))
		}
		for _, x := range xs {
			addScaled(x, 1, l.output.plain(m.plainAttend(l.query.plain(x), keys, values)))
			l.afterAttention.plain(x)
			inner := l.up.plain(x)
			for i, v := range inner {
				inner[i] = v / 2 * float32(1+math.Erf(float64(v)/math.Sqrt2))
			}
			addScaled(x, 1, l.down.plain(inner))
			l.afterFeedForward.plain(x)
		}
	}
	mean := make([]float32, m.hidden)
	for _, x := range xs {
		addScaled(mean, 1/float32(len(xs)), x)
	}
	return mean
}

func (m *model) plainAttend(query []float32, keys, values [][]float32) []float32 {
	width, mixed, scores := m.hidden/m.heads, make([]float32, m.hidden), make([]float64, len(keys))
	for head := 0; head < m.hidden; head += width {
		for i, key := range keys {
			scores[i] = float64(dot(query[head:][:width], key[head:])) / math.Sqrt(float64(width))
		}
		greatest, total := slices.Max(scores), 0.0
		for i, score := range scores {
			scores[i] = math.Exp(score - greatest)
			total += scores[i]
		}
		for i, value := range values {
			addScaled(mixed[head:][:width], float32(scores[i]/total), value[head:])
		}
	}
	return mixed
}

func (l linear) plain(x []float32) []float32 {
	y := slices.Clone(l.bias.Data())
	for i := range y {
		y[i] += dot(x, l.weight.Data()[i*len(x):])
	}
	return y
}

// plain normalizes x in place.
func (n norm) plain(x []float32) {
	var mean, variance float32
	for _, v := range x {
		mean += v / float32(len(x))
	}
	for _, v := range x {
		variance += (v - mean) * (v - mean) / float32(len(x))
	}
	deviation := float32(math.Sqrt(float64(variance) + epsilon))
	for i, v := range x {
		x[i] = (v-mean)/deviation*n.scale.Data()[i] + n.bias.Data()[i]
	}
}

func row(table weights, i int) []float32 {
	width := table.Shape()[1]
	return table.Data()[i*width:][:width]
}

func dot(x, y []float32) (sum float32) {
	for i := range x {
		sum += x[i] * y[i]
	}
	return sum
}

func addScaled(to []float32, factor float32, x []float32) {
	for i := range to {
		to[i] += factor * x[i]
	}
}
