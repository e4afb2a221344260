package ir

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

// Between each two neighbouring half floats, a number goes to the nearer, and a tie to the even one.
func TestHalfFloatsRoundToNearestEven(t *testing.T) {
	for _, half := range []*Type{F16, BF16} {
		infinity := FloatToBits(half, math.Inf(1))
		for bits := uint64(0); bits+1 < infinity; bits++ {
			low, high := FloatFromBits(half, bits), FloatFromBits(half, bits+1)
			middle := (low + high) / 2
			got := [...]uint64{FloatToBits(half, low), FloatToBits(half, -low), FloatToBits(half, math.Nextafter(middle, 0)), FloatToBits(half, middle), FloatToBits(half, math.Nextafter(middle, high))}
			if want := [...]uint64{bits, bits | 0x8000, bits, bits + bits&1, bits + 1}; got != want {
				t.Fatalf("%s near %g: got %x, want %x", half, low, got, want)
			}
		}
		require.Equal(t, infinity, FloatToBits(half, 1e300))
		require.True(t, math.IsNaN(RoundFloat(half, math.NaN())))
	}
	require.Equal(t, []float64{1, 65504, 0x1p-24}, []float64{FloatFromBits(F16, 0x3C00), FloatFromBits(F16, 0x7BFF), FloatFromBits(F16, 1)})
	require.Equal(t, []float64{65504, math.Inf(1)}, []float64{RoundFloat(F16, 65519), RoundFloat(F16, 65520)})
}
