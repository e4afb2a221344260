package onnx_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/onnxtest"
	"github.com/kiln/kiln/onnx"
)

func constants(g *onnxtest.Graph, values onnx.Values) {
	for name, v := range values {
		g.Const(name, v)
	}
}

func TestOperatorsOnBytes(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	a, b, mask := between[uint8](r, 0, 255, 1, 2, 2, 2), between[uint8](r, 0, 255, 2), kiln.View([]bool{true, false}, 2)
	x, y := centred(a, 131, 0.25).Data(), centred(b, 0, 0.5).Data()
	mean := func(first, step int) float32 {
		return (x[first] + x[first+step] + x[first+2*step] + x[first+3*step]) / 4
	}
	logistic := func(x float32) float32 { return float32(1 / (1 + math.Exp(float64(-x)))) }
	for _, c := range []struct {
		node       string
		attributes []onnxtest.Message
		scale      float32
		count      int
		element    func(i int) float32
	}{
		{"QLinearAdd a as az b bs _ ys yz", nil, 0.5, 8, func(i int) float32 { return x[i] + y[i%2] }},
		{"QLinearMul a as az b bs _ ys yz", nil, 16, 8, func(i int) float32 { return x[i] * y[i%2] }},
		{"QLinearLeakyRelu a as az ys yz", []onnxtest.Message{onnxtest.Floats("alpha", 0.5)}, 0.125, 8, func(i int) float32 { return max(x[i], x[i]/2) }},
		{"QLinearSigmoid a as az ys yz", nil, 1.0 / 128, 8, func(i int) float32 { return logistic(x[i]) }},
		{"QLinearSoftmax a as az ys yz", []onnxtest.Message{onnxtest.Int("opset", 13)}, 1.0 / 128, 8, func(i int) float32 { return logistic(x[i] - x[i^1]) }},
		{"QLinearGlobalAveragePool a as az ys yz", nil, 0.25, 2, func(i int) float32 { return mean(4*i, 1) }},
		{"QLinearGlobalAveragePool a as az ys yz", []onnxtest.Message{onnxtest.Int("channels_last", 1)}, 0.25, 2, func(i int) float32 { return mean(i, 2) }},
		{"QLinearAveragePool a as az ys yz", []onnxtest.Message{onnxtest.Ints("kernel_shape", 1, 2)}, 0.25, 4, func(i int) float32 { return (x[2*i] + x[2*i+1]) / 2 }},
		{"QLinearWhere mask a as az b bs _ ys yz", nil, 1, 8, func(i int) float32 { return []float32{x[i], y[1]}[i%2] }},
		{"QLinearConcat ys yz a as az a bs az", []onnxtest.Message{onnxtest.Int("axis", 1)}, 0.5, 16, func(i int) float32 { return x[i%8] * float32(1+i/8) }},
	} {
		var g onnxtest.Graph
		g.Input("a", kiln.U8, "batch", "2", "2", "2")
		constants(&g, onnx.Values{
			"as": kiln.Scalar[float32](0.25), "az": kiln.Scalar[uint8](131), "b": b, "bs": kiln.Scalar[float32](0.5),
			"ys": kiln.Scalar(c.scale), "yz": kiln.Scalar[uint8](100), "mask": mask,
		})
		g.Node("y = com.microsoft."+c.node, c.attributes...)
		g.Outputs("y")
		want := make([]uint8, c.count)
		for i := range want {
			want[i] = requantize(c.element(i), c.scale, 100)
		}
		assert.Equal(t, want, run[uint8](t, load(t, &g), "y", onnx.Values{"a": a}).Data(), c.node)
	}
}

func TestProductsOnBytes(t *testing.T) {
	const rows, depth, columns = 5, 70, 36
	r := rand.New(rand.NewPCG(5, 5))
	x, weights, scales := between[uint8](r, 0, 255, rows, depth), between[int8](r, -128, 127, columns, depth), powersOfTwo(r, columns)
	bias := between[float32](r, -99, 99, columns)
	var g onnxtest.Graph
	g.Input("x", kiln.U8, "rows", "70")
	constants(&g, onnx.Values{
		"xs": kiln.Scalar[float32](0.25), "xz": kiln.Scalar[uint8](7), "w": weights, "ws": scales, "wz": between[int8](r, -3, -3, columns),
		"ys": kiln.Scalar[float32](8), "yz": kiln.Scalar[uint8](100), "signed": kiln.Scalar[int8](-28), "bias": bias,
		"sums": kiln.View(slices.Repeat([]int32{64}, columns), columns),
	})
	g.Node("turned = Transpose w")
	g.Node("floats = com.microsoft.DequantizeLinear x xs xz")
	g.Node("gemm = com.microsoft.QGemm x xs xz w ws wz sums", onnxtest.Int("transB", 1), onnxtest.Floats("alpha", 2))
	g.Node("bytes = com.microsoft.QGemm x xs xz turned ws wz _ ys yz")
	g.Node("saturated = QLinearMatMul x xs xz turned ws wz ys signed")
	g.Node("scaled = com.microsoft.MatMulIntegerToFloat x turned xs ws xz wz bias")
	g.Node("dynamic = com.microsoft.DynamicQuantizeMatMul floats turned ws wz bias") // their range gives the same bytes again
	// Each row is a batch of one token, which attends to its own value.
	g.Ints("second", 1)
	g.Node("tokens = Unsqueeze x second")
	g.Node("attention = com.microsoft.QAttention tokens turned bias xs ws _ xz wz", onnxtest.Int("num_heads", 2))
	g.Outputs("gemm", "bytes", "saturated", "scaled", "dynamic", "attention")

	var gemm, biased, values []float32
	var bytes []uint8
	var signed []int8
	for i, y := range timesTransposed(centred(x, 7, 0.25), centred(weights, -3, scales.Data()...)) {
		column := i % columns
		gemm, biased = append(gemm, 2*(y+64*0.25*scales.At(column))), append(biased, y+bias.At(column))
		bytes, signed = append(bytes, requantize(y, 8, 100)), append(signed, int8(requantize(y, 8, 100)-128))
		if column >= columns*2/3 {
			values = append(values, biased[i])
		}
	}
	m, inputs := load(t, &g), onnx.Values{"x": x}
	assert.Equal(t, gemm, run[float32](t, m, "gemm", inputs).Data())
	assert.Equal(t, bytes, run[uint8](t, m, "bytes", inputs).Data())
	assert.Equal(t, signed, run[int8](t, m, "saturated", inputs).Data())
	assert.Equal(t, biased, run[float32](t, m, "scaled", inputs).Data())
	assert.Equal(t, biased, run[float32](t, m, "dynamic", inputs).Data())
	assert.Equal(t, values, run[float32](t, m, "attention", inputs).Data())
}

func TestGatherBlockQuantized(t *testing.T) {
	const rows, blocks, size = 6, 3, 16
	r := rand.New(rand.NewPCG(6, 6))
	for _, bits := range []int{4, 8} {
		most := 1<<bits - 1
		table, zeros, scales := between[uint8](r, 0, most, rows, blocks*size), between[uint8](r, 0, most, rows, blocks), powersOfTwo(r, rows, blocks)
		var g onnxtest.Graph
		g.Input("tokens", kiln.I64, "1", "length")
		constants(&g, onnx.Values{"table": packRows(table, bits), "zeros": packRows(zeros, bits), "scales": scales})
		attributes := []onnxtest.Message{onnxtest.Int("bits", int64(bits)), onnxtest.Int("block_size", size)}
		g.Node("given = com.microsoft.GatherBlockQuantized table tokens scales zeros", attributes...)
		g.Node("middle = com.microsoft.GatherBlockQuantized table tokens scales", attributes...)
		g.Outputs("given", "middle")

		var given, middle []float32
		for _, row := range []int{2, rows - 1} {
			for k := range blocks * size {
				x, scale := float32(table.At(row, k)), scales.At(row, k/size)
				given, middle = append(given, (x-float32(zeros.At(row, k/size)))*scale), append(middle, (x-float32(most/2+1))*scale)
			}
		}
		m, inputs := load(t, &g), onnx.Values{"tokens": kiln.View([]int64{2, -1}, 1, 2)}
		assert.Equal(t, given, run[float32](t, m, "given", inputs).Data())
		assert.Equal(t, middle, run[float32](t, m, "middle", inputs).Data())
	}
}
