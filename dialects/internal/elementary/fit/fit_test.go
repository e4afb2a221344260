package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/dialects/internal/elementary/exact"
)

// By Chebyshev's theorem, the quadratic nearest to x³ on [-1, 1] is 3x/4, and it is off by 1/4.
func TestMinimaxFindsChebyshevsPolynomial(t *testing.T) {
	cube := func(x exact.Real) (_, _ exact.Real) { return x.Mul(x).Mul(x), exact.Of(1) }
	coefficients, worst := minimax(samplesOf(cube, -1, 1), 3, precisions[1].round)
	require.InDeltaSlice(t, []float64{0, 0.75, 0}, coefficients, 0.005)
	require.InDelta(t, 0.25, worst, 0.005)
}
