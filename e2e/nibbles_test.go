package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/compile"
)

func wholeNumbers[T int8 | uint8 | float32](r *rand.Rand, low, count int, shape ...int) *kiln.Tensor[T] {
	x := kiln.Zeros[T](shape...)
	for i := range x.Data() {
		x.Data()[i] = T(low + r.IntN(count))
	}
	return x
}

// However packed weights are spelled, a product of small whole numbers is exact, and the wide matrix is never stored.
func TestProductsReadPackedWeights(t *testing.T) {
	native(t)
	const columns, blocks, depth = 4099, 8, 8 * 32
	r := rand.New(rand.NewPCG(2, 2))
	bytes, gguf := wholeNumbers[uint8](r, 0, 256, columns, depth/2), map[int]*kiln.Tensor[uint8]{}
	small, scales := wholeNumbers[int8](r, -3, 16, columns, depth), wholeNumbers[float32](r, 1, 3, columns, blocks, 1)
	floats := map[int]*kiln.Tensor[float32]{}
	for bits, low := range map[int]int{4: -8, 8: -127} {
		floats[bits] = wholeNumbers[float32](r, low, 7-low, columns, depth)
		for i := range columns * blocks {
			floats[bits].Data()[32*i] = float32(low)
		}
		q, err := kiln.Quantize(floats[bits], bits)
		require.NoError(t, err)
		gguf[bits] = kiln.View(q.Data, columns, len(q.Data)/columns)
	}
	half := func(n, at, which int) uint8 { return bytes.At(n, at) >> (4 * which) & 15 }
	scaled := func(g *kiln.Graph, integers *kiln.Node) *kiln.Node {
		return integers.Cast(kiln.F32).Reshape(columns, blocks, 32).Mul(g.Const(scales)).Reshape(columns, depth)
	}
	for name, c := range map[string]struct {
		argument *kiln.Tensor[uint8]
		wide     func(g *kiln.Graph, w *kiln.Node) *kiln.Node
		want     func(n, k int) float32
	}{
		"unsigned": {bytes, func(g *kiln.Graph, w *kiln.Node) *kiln.Node { return scaled(g, w.Unpack4()) },
			func(n, k int) float32 { return float32(half(n, k/2, k%2)) * scales.At(n, k/32, 0) }},
		"signed": {bytes, func(_ *kiln.Graph, w *kiln.Node) *kiln.Node { return w.Bitcast(kiln.I8).Unpack4().Cast(kiln.F32) },
			func(n, k int) float32 { return float32(int8(half(n, k/2, k%2)<<4) >> 4) }},
		"stacked": {bytes, func(g *kiln.Graph, w *kiln.Node) *kiln.Node {
			return scaled(g, g.Concat(2, w.And(15).Unsqueeze(2), w.ShiftRight(4).Unsqueeze(2)))
		}, func(n, k int) float32 { return float32(half(n, k/2, k%2)) * scales.At(n, k/32, 0) }},
		"halves": {bytes, func(g *kiln.Graph, w *kiln.Node) *kiln.Node {
			return scaled(g, g.Concat(1, w.ShiftRight(4), w.And(15)))
		},
			func(n, k int) float32 { return float32(half(n, k%(depth/2), 1-k/(depth/2))) * scales.At(n, k/32, 0) }},
		"constant": {bytes, func(g *kiln.Graph, _ *kiln.Node) *kiln.Node { return scaled(g, g.Const(small)) },
			func(n, k int) float32 { return float32(small.At(n, k)) * scales.At(n, k/32, 0) }},
		"Q4_0": {gguf[4], func(_ *kiln.Graph, w *kiln.Node) *kiln.Node { return w.Dequantize(4) }, func(n, k int) float32 { return floats[4].At(n, k) }},
		"Q8_0": {gguf[8], func(_ *kiln.Graph, w *kiln.Node) *kiln.Node { return w.Dequantize(8) }, func(n, k int) float32 { return floats[8].At(n, k) }},
	} {
		for _, rows := range [][2]int{{1, 1}, {7, 7}, {33, 33}, {kiln.Dynamic, 1}, {kiln.Dynamic, 20}} {
			x := wholeNumbers[float32](r, -9, 19, rows[1], depth)
			want := make([]float32, x.Dim(0)*columns)
			for i := range len(want) * depth {
				want[i/depth] += x.Data()[i/depth/columns*depth+i%depth] * c.want(i/depth%columns, i%depth)
			}
			for _, target := range runnableTargets() {
				t.Run(fmt.Sprint(name, " ", rows, " ", target), func(t *testing.T) {
					watch := func(s *compile.Settings) {
						s.Workspace = func(size int) []byte {
							assert.Less(t, size, columns*depth, "the workspace has room for the unpacked weights")
							return make([]byte, size)
						}
					}
					g := kiln.NewGraph()
					left, w := g.Input(kiln.F32, rows[0], depth), g.Input(kiln.U8, c.argument.Shape()...)
					product, err := g.Compile(left.MatMul(c.wide(g, w).T()), kiln.WithTarget(target), kiln.WithThreads(1), watch)
					require.NoError(t, err)
					defer product.Close()
					y := kiln.Zeros[float32](x.Dim(0), columns)
					require.NoError(t, product.CallInto(y, x, c.argument))
					assert.True(t, slices.Equal(want, y.Data()))
				})
			}
		}
	}
}

func TestPack4(t *testing.T) {
	for _, length := range []int{3, kiln.Dynamic} {
		g := kiln.NewGraph()
		there, err := g.Compile(g.Input(kiln.I8, 2, length).Pack4().Unpack4())
		require.NoError(t, err)
		y := kiln.Zeros[int8](2, 4)
		require.NoError(t, there.CallInto(y, kiln.View([]int8{-8, 7, -1, 24, 3, 0}, 2, 3)))
		assert.Equal(t, []int8{-8, 7, -1, 0, -8, 3, 0, 0}, y.Data())
	}
	g := kiln.NewGraph()
	g.Input(kiln.U8, 2, 20).Dequantize(4)
	assert.ErrorContains(t, g.Err(), "must hold whole blocks")
}

func TestTensorsOfI4CrossAsBytes(t *testing.T) {
	const source = `
	func.func @twice(%x: tensor<?x3xi4>) -> (tensor<?x3xi4>, tensor<?x3xi32>) {
	  %y = arith.addi %x, %x : tensor<?x3xi4>
	  %wide = arith.extsi %x : tensor<?x3xi4> to tensor<?x3xi32>
	  return %y, %wide : tensor<?x3xi4>, tensor<?x3xi32>
	}
	func.func @caller(%x: tensor<?x3xi4>) -> tensor<?x3xi4> {
	  %y, %wide = call @twice(%x) : (tensor<?x3xi4>) -> (tensor<?x3xi4>, tensor<?x3xi32>)
	  return %y : tensor<?x3xi4>
	}`
	for _, engine := range []kiln.Option{native(t), kiln.WithInterpreter()} {
		program, err := kiln.Compile(source, engine)
		require.NoError(t, err)
		x := kiln.View([]uint8{0x21, 0xFF, 0x85, 0x07}, 2, 2)
		call := func(name string) []kiln.Value {
			f, err := program.Func(name)
			require.NoError(t, err)
			results, err := f.Call(x)
			require.NoError(t, err)
			return results
		}
		results := call("twice")
		assert.Equal(t, []byte{0x42, 0x0E, 0x0A, 0x0E}, results[0].Bytes())
		assert.Equal(t, kiln.View([]int32{1, 2, -1, 5, -8, 7}, 2, 3).Bytes(), results[1].Bytes())
		assert.Equal(t, []byte{0x42, 0x0E, 0x0A, 0x0E}, call("caller")[0].Bytes())
	}
}
