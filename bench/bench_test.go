package bench

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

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

// quickly is a measurement of the fewest rounds.
const quickly = time.Nanosecond

func matmul(t *testing.T, m, n, k int) Kernel {
	needNative(t)
	kernel, err := MatMul(m, n, k)
	require.NoError(t, err)
	return kernel
}

func names(r *Report) (list []string) {
	for _, row := range r.Rows {
		list = append(list, row.Name)
	}
	return list
}

func TestRunWithEachCheck(t *testing.T) {
	for size, against := range map[int]string{7: "the interpreter", 130: "plain loops", 540: "a simple schedule"} {
		kernel := matmul(t, size, size+1, size+2)
		for _, against := range []string{"plain Go", against} {
			report, err := Run(t.Context(), kernel, Config{Time: quickly})
			require.NoError(t, err)
			assert.Equal(t, against, report.CheckedAgainst)
			assert.EqualValues(t, 2*size*(size+1)*(size+2), report.Flops)
			assert.EqualValues(t, 4*(size*(size+1)+size*(size+2)+(size+1)*(size+2)), report.Bytes)
			require.Equal(t, []string{"kiln"}, names(report))
			assert.Equal(t, minRounds, report.Rows[0].Rounds)
			assert.Positive(t, report.Rows[0].GFLOPS)
			assert.Positive(t, report.Rows[0].PeakGFLOPS)
			kernel.Check = nil
		}
	}
}

func TestOnlyCheckedNativeCodeIsTimed(t *testing.T) {
	kernel := matmul(t, 4, 4, 4)
	_, err := Run(t.Context(), kernel, Config{Setup: Setup{Options: []kiln.Option{kiln.WithInterpreter()}}})
	assert.ErrorContains(t, err, "only native code")

	checks := 0
	kernel.Check = func(_, _ []kiln.Value) error {
		if checks++; checks == 2 {
			return errors.New("wrong")
		}
		return nil
	}
	_, err = Run(t.Context(), kernel, Config{Tiles: Cubes(1, 2, 3)})
	assert.EqualError(t, err, "2x2x2: @matmul disagrees with plain Go, so it is not timed: wrong")
}

// The matmul accumulates into a memref, so a tile that is skipped or done twice shows.
const dynamicMatmul = `func.func @f(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32>) {
  linalg.matmul ins(%a, %b : memref<?x?xf32>, memref<?x?xf32>) outs(%c : memref<?x?xf32>)
  return
}`

func TestAnyTileSizeIsRight(t *testing.T) {
	static := matmul(t, 37, 53, 29)
	sums := kiln.Zeros[float32](37, 53)
	dynamic := Kernel{Source: dynamicMatmul, Func: "f", Args: append(slices.Clone(static.Args), sums)}
	threaded := matmul(t, 290, 310, 310)
	tiles := append(Cubes(0, 7, 31, 1000, math.MaxInt32, math.MaxInt), Tile{1, 0, 13}, Tile{0, 17, 1})
	for _, c := range []struct {
		kernel Kernel
		config Config
	}{
		{static, Config{Tiles: append(Cubes(1), tiles...)}},
		{static, Config{Tiles: tiles, Scalar: true}},
		{static, Config{Tiles: Cubes(0, 11), Registers: []RegisterTile{{1, 1}, {3, 7}, {5, 64}}}},
		{dynamic, Config{Tiles: append(Cubes(1, 100_000), tiles...)}},
		{threaded, Config{Tiles: Cubes(0, 31, 1000)}},
	} {
		c.config.Time, c.config.Threads = quickly, 3
		report, err := Run(t.Context(), c.kernel, c.config)
		require.NoError(t, err)
		assert.Len(t, report.Rows, len(c.config.Tiles)*max(len(c.config.Registers), 1)+2)
	}
	assert.Equal(t, make([]float32, 37*53), sums.Data(), "the caller's arguments stay as they are")

	_, err := Run(t.Context(), static, Config{Tiles: []Tile{{8, -1, 8}}})
	assert.ErrorContains(t, err, "must not be negative")
	_, err = Run(t.Context(), static, Config{Registers: []RegisterTile{{0, 8}}})
	assert.ErrorContains(t, err, "tile: sizes must be positive")
}

func TestSweepCompilesWhatItNames(t *testing.T) {
	config := Config{Time: quickly, Tiles: []Tile{{8, 16, 4}, {8, 16, 4}}, Registers: []RegisterTile{{2, 8}}, Setup: Setup{Threads: 1}}
	report, err := Run(t.Context(), matmul(t, 32, 64, 48), config)
	require.NoError(t, err)
	assert.Equal(t, []string{"8x16x4/r2x8", "untiled", "kiln"}, names(report))
	assert.Contains(t, report.Rows[0].Schedule, "tiles 8x16x4, registers 2x8x1")
	assert.EqualValues(t, 4*(8*4+4*16+8*16), report.Rows[0].TileBytes)
	assert.Contains(t, report.Rows[1].Schedule, "tiles 0x0x0")

	config.Scalar, config.Registers = true, nil
	report, err = Run(t.Context(), matmul(t, 32, 64, 48), config)
	require.NoError(t, err)
	assert.Equal(t, "tiles 8x16x4, registers 1x1x1, scalar", report.Rows[0].Schedule)
}

func TestLadderAddsOneThingAtATime(t *testing.T) {
	report, err := Run(t.Context(), matmul(t, 320, 256, 320), Config{Ladder: true, Time: quickly, Setup: Setup{Threads: 2}})
	require.NoError(t, err)
	require.Equal(t, []string{"plain", "tiled", "vectorized", "packed", "threaded"}, names(report))
	for i, row := range report.Rows[1:] {
		has := func(word string) bool { return strings.Contains(row.Schedule, word) }
		assert.Equal(t, []bool{i >= 1, i >= 2, i >= 3}, []bool{!has("scalar"), has("pack"), has("2 threads")}, row.Schedule)
	}
}

func TestCheckProductFindsOneWrongElement(t *testing.T) {
	const m, n, k = 9, 200, 300
	kernel, err := MatMul(m, n, k)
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

func TestPeakIsForTheKernelsFloats(t *testing.T) {
	needNative(t)
	for dtype, hasPeak := range map[kiln.DType]bool{kiln.F64: true, kiln.I32: false} {
		x, err := kiln.ViewBytes(dtype, kiln.Zeros[int64](8*dtype.Size()).Bytes(), 8, 8)
		require.NoError(t, err)
		kernel := Kernel{Source: strings.ReplaceAll(dynamicMatmul, "f32", dtype.String()), Args: []kiln.Value{x, x, x}}
		report, err := Run(t.Context(), kernel, Config{Time: quickly})
		require.NoError(t, err)
		assert.Equal(t, hasPeak, report.Rows[0].PeakGFLOPS > 0, dtype)
	}
}

func TestWorkIsCountedWithWeightsAsConstants(t *testing.T) {
	kernel := matmul(t, 3, 5, 7)
	weights := kiln.WithConstants("matmul", map[int]kiln.Value{1: kernel.Args[1]})
	kernel.Args, kernel.Check = kernel.Args[:1], nil
	report, err := Run(t.Context(), kernel, Config{Time: quickly, Setup: Setup{Options: []kiln.Option{weights}}})
	require.NoError(t, err)
	assert.EqualValues(t, 2*3*5*7, report.Flops)
}

func TestFuncIsNeededAmongSeveral(t *testing.T) {
	_, err := Run(t.Context(), Kernel{Source: "func.func @f() { return } func.func @g() { return }"}, Config{})
	assert.EqualError(t, err, `set Kernel.Func to one of the program's public functions, which are ["f" "g"]`)
}
