package onnx_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/onnxtest"
	"github.com/kiln/kiln/onnx"
	"github.com/kiln/kiln/target"
)

// All scales here are powers of two, so plain Go's floats are exact, and the results must equal them.

// eachTarget runs a test on the CPU's own target and, if that is AVX-512, on AVX2, whose dot products differ.
func eachTarget(t *testing.T, test func(t *testing.T, option kiln.Option)) {
	t.Run("native", func(t *testing.T) { test(t, native) })
	if target.Host().MaskRegisters {
		t.Run("avx2", func(t *testing.T) { test(t, kiln.WithTarget(kiln.AVX2)) })
	}
}

func loadFor(t *testing.T, g *onnxtest.Graph, option kiln.Option) *onnx.Model {
	m, err := onnx.LoadBytes(g.Model(), option)
	require.NoError(t, err)
	t.Cleanup(func() { m.Close() })
	return m
}

// between returns whole numbers. Half of them are the bounds themselves, at which an instruction would saturate.
func between[T int8 | uint8 | float32](r *rand.Rand, low, high int, shape ...int) *kiln.Tensor[T] {
	t := kiln.Zeros[T](shape...)
	for i := range t.Data() {
		t.Data()[i] = T([]int{low, high, low + r.IntN(high-low+1), low + r.IntN(high-low+1)}[r.IntN(4)])
	}
	return t
}

func powersOfTwo(r *rand.Rand, shape ...int) *floats {
	t := kiln.Zeros[float32](shape...)
	for i := range t.Data() {
		t.Data()[i] = 1 / float32(int(16)<<r.IntN(3))
	}
	return t
}

// centred returns bytes less a zero point. The first axis picks the scale if there are several.
func centred[T int8 | uint8](t *kiln.Tensor[T], zero T, scales ...float32) *floats {
	wide := kiln.Zeros[float32](t.Shape()...)
	for i, x := range t.Data() {
		wide.Data()[i] = (float32(x) - float32(zero)) * scales[i*len(scales)/len(t.Data())]
	}
	return wide
}

func requantize(x, scale, zero float32) uint8 {
	return uint8(min(max(math.RoundToEven(float64(x/scale))+float64(zero), 0), 255))
}

func TestQuantizedConvolutions(t *testing.T) {
	const channels, zero = 12, 131
	eachTarget(t, func(t *testing.T, option kiln.Option) {
		r := rand.New(rand.NewPCG(1, 1))
		for _, c := range []struct{ groups, stride, weights int }{{1, 1, 127}, {1, 2, 64}, {2, 1, 65}, {channels, 1, 127}, {channels, 2, 8}} {
			filter, scales := between[int8](r, -c.weights, c.weights, 24, channels/c.groups, 3, 3), powersOfTwo(r, 24)
			var g onnxtest.Graph
			g.Input("x", kiln.U8, "batch", fmt.Sprint(channels), "9", "width")
			for name, v := range map[string]kiln.Value{
				"w": filter, "ws": scales, "wz": kiln.Zeros[int8](24),
				"xs": kiln.Scalar[float32](0.5), "xz": kiln.Scalar[uint8](zero), "ys": kiln.Scalar[float32](16), "yz": kiln.Scalar[uint8](100),
			} {
				g.Const(name, v)
			}
			window := []onnxtest.Message{
				onnxtest.Ints("pads", 1, 1, 1, 1), onnxtest.Int("group", int64(c.groups)), onnxtest.Ints("strides", int64(c.stride), int64(c.stride)),
			}
			g.Node("image = DequantizeLinear x xs xz")
			g.Node("filter = DequantizeLinear w ws wz", onnxtest.Int("axis", 0))
			g.Node("floats = Conv image filter", window...)
			g.Node("paired = QuantizeLinear floats ys yz")
			g.Node("whole = QLinearConv x xs xz w ws wz ys yz", window...)
			g.Node("sums = ConvInteger x w xz", window...)
			g.Outputs("paired", "whole", "sums")

			image := between[uint8](r, 0, 255, 2, channels, 9, 13)
			var bytes []uint8
			for _, y := range convolve(centred(image, zero, 0.5), centred(filter, 0, scales.Data()...), c.stride).Data() {
				bytes = append(bytes, requantize(y, 16, 100))
			}
			var sums []int32
			for _, y := range convolve(centred(image, zero, 1), centred(filter, 0, 1), c.stride).Data() {
				sums = append(sums, int32(y))
			}
			m, inputs := loadFor(t, &g, option), onnx.Values{"x": image}
			assert.Equal(t, bytes, run[uint8](t, m, "paired", inputs).Data(), "%+v", c)
			assert.Equal(t, bytes, run[uint8](t, m, "whole", inputs).Data(), "%+v", c)
			assert.Equal(t, sums, run[int32](t, m, "sums", inputs).Data(), "%+v", c)
		}
	})
}

// timesTransposed returns x·wᵀ.
func timesTransposed(x, w *floats) []float32 {
	depth := x.Dim(1)
	y := make([]float32, x.Dim(0)*w.Dim(0))
	for i := range y {
		sum := 0.0
		for k := range depth {
			sum += float64(x.Data()[i/w.Dim(0)*depth+k]) * float64(w.Data()[i%w.Dim(0)*depth+k])
		}
		y[i] = float32(sum)
	}
	return y
}

func TestQuantizedProducts(t *testing.T) {
	const depth, columns = 70, 37
	eachTarget(t, func(t *testing.T, option kiln.Option) {
		r := rand.New(rand.NewPCG(2, 2))
		for _, c := range []struct{ low, high, zero int }{{-128, 127, 0}, {-64, 64, 0}, {-65, 65, 0}, {-8, 7, -3}, {-128, 127, 127}} {
			weights, scales := between[int8](r, c.low, c.high, columns, depth), powersOfTwo(r, columns)
			var g onnxtest.Graph
			g.Input("x", kiln.U8, "rows", fmt.Sprint(depth))
			g.Input("xz", kiln.U8)
			g.Const("xs", kiln.Scalar[float32](0.25))
			g.Const("w", weights)
			g.Const("ws", scales)
			g.Const("wz", between[int8](r, c.zero, c.zero, columns))
			g.Node("a = DequantizeLinear x xs xz")
			g.Node("b = DequantizeLinear w ws wz", onnxtest.Int("axis", 0))
			g.Node("gemm = Gemm a b", onnxtest.Int("transB", 1))
			g.Node("turned = Transpose w")
			g.Node("c = DequantizeLinear turned ws wz")
			g.Node("matmul = MatMul a c")
			g.Outputs("gemm", "matmul")
			m := loadFor(t, &g, option)
			for _, rows := range []int{1, 19} {
				x := between[uint8](r, 0, 255, rows, depth)
				want := timesTransposed(centred(x, 7, 0.25), centred(weights, int8(c.zero), scales.Data()...))
				inputs := onnx.Values{"x": x, "xz": kiln.Scalar[uint8](7)}
				assert.Equal(t, want, run[float32](t, m, "gemm", inputs).Data(), "%+v", c)
				assert.Equal(t, want, run[float32](t, m, "matmul", inputs).Data(), "%+v", c)
			}
		}
	})
}

// packRows puts the elements of each row into fields of some bits, from the lowest on.
func packRows(t *kiln.Tensor[uint8], bits int) *kiln.Tensor[uint8] {
	length := t.Dim(1)
	packed := kiln.Zeros[uint8](t.Dim(0), (length*bits+7)/8)
	for i, field := range t.Data() {
		at := i % length * bits
		packed.Data()[i/length*packed.Dim(1)+at/8] |= field << (at % 8)
	}
	return packed
}

func TestMatMulNBits(t *testing.T) {
	const columns = 21
	eachTarget(t, func(t *testing.T, option kiln.Option) {
		r := rand.New(rand.NewPCG(3, 3))
		for _, c := range []struct {
			bits, depth, block, level int
			hasZeros                  bool
		}{
			{4, 96, 32, 0, false}, {4, 96, 32, 4, false}, {4, 80, 32, 4, true}, {4, 48, 16, 1, true}, {4, 256, 128, 4, false},
			{4, 512, 256, 4, false}, {4, 32, 32, 4, false}, {2, 96, 32, 4, true}, {8, 64, 32, 4, false}, {8, 64, 32, 4, true},
		} {
			blocks, most := (c.depth+c.block-1)/c.block, 1<<c.bits-1
			fields, scales := between[uint8](r, 0, most, columns, blocks*c.block), powersOfTwo(r, columns, blocks)
			zeros, node := between[uint8](r, most/2+1, most/2+1, columns, blocks), "y = com.microsoft.MatMulNBits x w scales"
			if c.hasZeros {
				zeros, node = between[uint8](r, 0, most, columns, blocks), node+" zeros"
			}
			weights := kiln.Zeros[float32](columns, c.depth)
			for i := range weights.Data() {
				row, k := i/c.depth, i%c.depth
				block := row*blocks + k/c.block
				weights.Data()[i] = (float32(fields.Data()[row*blocks*c.block+k]) - float32(zeros.Data()[block])) * scales.Data()[block]
			}
			var g onnxtest.Graph
			g.Input("x", kiln.F32, "rows", fmt.Sprint(c.depth))
			g.Const("w", packRows(fields, c.bits))
			g.Const("scales", scales)
			g.Const("zeros", packRows(zeros, c.bits))
			g.Node(node, onnxtest.Int("K", int64(c.depth)), onnxtest.Int("N", columns), onnxtest.Int("bits", int64(c.bits)),
				onnxtest.Int("block_size", int64(c.block)), onnxtest.Int("accuracy_level", int64(c.level)))
			g.Outputs("y")
			m := loadFor(t, &g, option)
			for _, rows := range []int{1, 10} {
				// A block's greatest magnitude is 127, or it is all zeros, so bytes hold it exactly.
				x := between[float32](r, -127, 127, rows, c.depth)
				clear(x.Data()[:c.block*(rows/10)])
				assert.Equal(t, timesTransposed(x, weights), run[float32](t, m, "y", onnx.Values{"x": x}).Data(), "%+v", c)
			}
		}
	})
}

func TestBlocksOfHalfBytes(t *testing.T) {
	const unsigned, signed = 21, 22
	halfBytes := func(name string, code int64, packed []byte, shape ...int) onnxtest.Message {
		return onnxtest.Header(name, kiln.U8, shape...).Number(2, code).Bytes(9, packed)
	}
	for code, want := range map[int64][]float32{unsigned: {-14, 12, 16, 0, 0}, signed: {18, 12, 16, 0, 0}} {
		var g onnxtest.Graph
		g.Initializer(halfBytes("w", code, []byte{0xE1, 0x37, 0x00}, 5))
		g.Initializer(halfBytes("zeros", code, []byte{0x38, 0x00}, 3))
		g.Const("scales", kiln.View([]float32{2, 4, 1}, 3))
		g.Node("y = DequantizeLinear w scales zeros", onnxtest.Int("axis", 0), onnxtest.Int("block_size", 2))
		g.Outputs("y")
		assert.Equal(t, want, run[float32](t, load(t, &g), "y", nil).Data())

		g.Node("q = QuantizeLinear y scales zeros", onnxtest.Int("axis", 0), onnxtest.Int("block_size", 2))
		g.Outputs("q")
		assert.Equal(t, []byte{0xE1, 0x37, 0x00}, run[uint8](t, load(t, &g), "q", nil).Data())

		g.Node("r = Identity q")
		g.Outputs("r")
		_, err := onnx.LoadBytes(g.Model())
		assert.ErrorContains(t, err, "its input 0 has 4 bits")
	}
}

func TestInputOfHalfBytes(t *testing.T) {
	port := func(length int64) onnxtest.Message {
		shape := onnxtest.Message{}.Bytes(1, onnxtest.Message{}.Number(1, length))
		return onnxtest.Message{}.Text(1, "x").Bytes(2, onnxtest.Message{}.Bytes(1, onnxtest.Message{}.Number(1, 22).Bytes(2, shape)))
	}
	model := func(length int64) *onnxtest.Graph {
		g := onnxtest.Graph{Message: onnxtest.Message{}.Bytes(11, port(length))}
		g.Const("scale", kiln.View([]float32{2}))
		g.Node("y = DequantizeLinear x scale")
		g.Outputs("y")
		return &g
	}
	got := run[float32](t, load(t, model(4)), "y", map[string]kiln.Value{"x": kiln.View([]uint8{0xE1, 0x87}, 2)})
	assert.Equal(t, []float32{2, -4, 14, -16}, got.Data())
	_, err := onnx.LoadBytes(model(3).Model())
	assert.ErrorContains(t, err, "no fixed, even size")
}

func TestPoolingKeepsBytes(t *testing.T) {
	x := between[uint8](rand.New(rand.NewPCG(7, 7)), 0, 255, 1, 3, 2, 2)
	for _, c := range []struct{ scale, again float32 }{{0.25, 0.25}, {0.25, 2}, {-0.25, -0.25}} {
		var g onnxtest.Graph
		g.Input("x", kiln.U8, "batch", "3", "2", "2")
		constants(&g, onnx.Values{"scale": kiln.Scalar(c.scale), "again": kiln.Scalar(c.again), "zero": kiln.Scalar[uint8](131)})
		g.Node("image = DequantizeLinear x scale zero")
		g.Node("pooled = MaxPool image", onnxtest.Ints("kernel_shape", 3, 3), onnxtest.Ints("pads", 1, 1, 0, 0))
		g.Node("flat = Flatten pooled")
		g.Node("bytes = QuantizeLinear flat again zero")
		g.Outputs("flat", "bytes")
		var floats []float32
		var bytes []uint8
		for channel := range slices.Chunk(centred(x, 131, c.scale).Data(), 4) {
			floats, bytes = append(floats, slices.Max(channel)), append(bytes, requantize(slices.Max(channel), c.again, 131))
		}
		m, inputs := load(t, &g), onnx.Values{"x": x}
		assert.Equal(t, floats, run[float32](t, m, "flat", inputs).Data(), "%+v", c)
		assert.Equal(t, bytes, run[uint8](t, m, "bytes", inputs).Data(), "%+v", c)
	}
}
