package bench

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln"
)

func needNative(t *testing.T) {
	module, err := kiln.Compile("")
	require.NoError(t, err)
	defer module.Close()
	if module.Fallback() != nil {
		t.Skip(module.Fallback())
	}
}

func TestSummarize(t *testing.T) {
	assert.Equal(t, Timing{Median: 4, Best: 1, Spread: 0.5, Rounds: 5}, summarize([]float64{100, 3, 1, 5, 4}))
}

func TestRunWithEachCheck(t *testing.T) {
	needNative(t)
	for _, size := range []int{7, 130} { // either side of the interpreter's limit
		kernel, err := Matmul(size, size+1, size+2)
		require.NoError(t, err)
		for range 2 {
			result, err := Run(kernel, 0)
			require.NoError(t, err)
			assert.EqualValues(t, 2*size*(size+1)*(size+2), result.Flops)
			assert.Equal(t, minRounds, result.Rounds)
			assert.Positive(t, result.GFLOPS)
			kernel.Check = nil
		}
	}
}

func TestOnlyCheckedNativeCodeIsTimed(t *testing.T) {
	needNative(t)
	kernel, err := Matmul(4, 4, 4)
	require.NoError(t, err)
	_, err = Run(kernel, 0, kiln.WithInterpreter())
	assert.ErrorContains(t, err, "only native code")
	kernel.Check = func(_, _ []kiln.Value) error { return errors.New("wrong") }
	_, err = Run(kernel, 0)
	assert.ErrorContains(t, err, "not timed: wrong")
}

func TestCheckProductFindsOneWrongElement(t *testing.T) {
	const m, n, k = 9, 200, 300
	kernel, err := Matmul(m, n, k)
	require.NoError(t, err)
	a, b := kernel.Args[0].(*kiln.Tensor[float32]), kernel.Args[1].(*kiln.Tensor[float32])
	c := make([]float32, m*n)
	for i := range c {
		for p := range k {
			c[i] += a.At(i/n, p) * b.At(p, i%n)
		}
	}
	outcome := []kiln.Value{kiln.View(c, m, n)}
	assert.NoError(t, checkProduct(kernel.Args, outcome))
	c[m*n-1] += 0.01
	assert.EqualError(t, checkProduct(kernel.Args, outcome), "row 8 of the product is wrong")
}
