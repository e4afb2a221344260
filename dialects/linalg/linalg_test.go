package linalg_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/dialects"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/frontend"
	"github.com/kiln/kiln/internal/filetest"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

func isValid(text string) bool {
	module, err := frontend.Parse(ir.NewContext(dialects.Registry()), "test.mlir", text, frontend.ParseOptions{})
	return err == nil && ir.Verify(module) == nil
}

func TestSyntax(t *testing.T) { filetest.RoundTripFiles(t, "testdata/syntax.mlir") }

func TestErrorsAndFolds(t *testing.T) {
	filetest.Run(t, "testdata/errors.mlir")
	filetest.Run(t, "testdata/folds.mlir")
}

func TestOlderSpellings(t *testing.T) {
	text := filetest.Parse(t, `func.func @f(%a: memref<2x2xf32>) {
		linalg.matmul_transpose_b ins(%a, %a : memref<2x2xf32>, memref<2x2xf32>) outs(%a : memref<2x2xf32>)
		linalg.map outs(%a : memref<2x2xf32>) () { %one = arith.constant 1.0 : f32
			linalg.yield %one : f32 }
		linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "window"]} outs(%a : memref<2x2xf32>) {
		^bb0(%x: f32):
			linalg.yield %x : f32
		}
		return
	}`).String()
	require.Contains(t, text, "linalg.matmul indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d1, d2)>,")
	require.Contains(t, text, `["parallel", "reduction"]`)
	filetest.MLIROpt(t, text)
}

// counting returns an array of f64 whose elements are 1, 2, 3, ….
func counting(shape ...int64) interp.Value {
	a := interp.NewArray(ir.F64, shape...)
	for i := range a.Len() {
		a.Set(i, interp.Float(ir.F64, float64(i+1)))
	}
	return interp.Value{Array: a}
}

func call(t *testing.T, text string, args ...interp.Value) (results [][]float64, err error) {
	values, err := new(interp.Interpreter).Call(context.Background(), filetest.Parse(t, text).Lookup("f"), args...)
	for _, v := range values {
		elements := []float64{}
		for i := range v.Array.Len() {
			elements = append(elements, v.Array.At(i).Float(ir.F64))
		}
		results = append(results, elements)
	}
	return results, err
}

func TestMeaningOfANest(t *testing.T) {
	const text = `func.func @f(%image: tensor<1x?x1xf64>, %filter: tensor<2x1x1xf64>, %out: tensor<1x?x1xf64>) -> (tensor<1x?x1xf64>, tensor<1x?x1xf64>) {
		%r = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>, dilations = dense<3> : tensor<1xi64>}
			ins(%image, %filter : tensor<1x?x1xf64>, tensor<2x1x1xf64>) outs(%out : tensor<1x?x1xf64>) -> tensor<1x?x1xf64>
		return %r, %out : tensor<1x?x1xf64>, tensor<1x?x1xf64>
	}`
	results, err := call(t, text, counting(1, 6, 1), counting(2, 1, 1), counting(1, 2, 1))
	require.NoError(t, err)
	require.Equal(t, [][]float64{{1 + 1*1 + 4*2, 2 + 3*1 + 6*2}, {1, 2}}, results)
	_, err = call(t, text, counting(1, 5, 1), counting(2, 1, 1), counting(1, 2, 1))
	require.ErrorContains(t, err, "out of bounds")
}

func TestMeaningOfPackAndUnpack(t *testing.T) {
	results, err := call(t, `func.func @f(%a: tensor<?x3xf64>, %p: tensor<2x?x2x?xf64>, %tile: index) -> (tensor<2x?x2x?xf64>, tensor<?x3xf64>) {
		%pad = arith.constant -1.0 : f64
		%packed = linalg.pack %a padding_value(%pad : f64) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, %tile]
			into %p : tensor<?x3xf64> -> tensor<2x?x2x?xf64>
		%plain = linalg.unpack %packed outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, %tile]
			into %a : tensor<2x?x2x?xf64> -> tensor<?x3xf64>
		return %packed, %plain : tensor<2x?x2x?xf64>, tensor<?x3xf64>
	}`, counting(3, 3), counting(2, 2, 2, 2), interp.Int(2))
	require.NoError(t, err)
	require.Equal(t, [][]float64{{1, 4, 2, 5, 7, -1, 8, -1, 3, 6, -1, -1, 9, -1, -1, -1}, {1, 2, 3, 4, 5, 6, 7, 8, 9}}, results)
}

func TestMeaningOfSoftmax(t *testing.T) {
	results, err := call(t, `func.func @f(%a: tensor<2x?xf64>) -> tensor<2x?xf64> {
		%r = linalg.softmax dimension(0) ins(%a : tensor<2x?xf64>) outs(%a : tensor<2x?xf64>) -> tensor<2x?xf64>
		return %r : tensor<2x?xf64>
	}`, counting(2, 3))
	require.NoError(t, err)
	low := 1 / (1 + math.Exp(3))
	require.InDeltaSlice(t, []float64{low, low, low, 1 - low, 1 - low, 1 - low}, results[0], 1e-14)
}

func TestTransposeConstant(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		shape := make([]int64, random.IntN(5))
		for d := range shape {
			shape[d] = 1 + random.Int64N([]int64{1, 1, 300, 12, 4}[len(shape)])
		}
		from := ir.TensorType([]*ir.Type{ir.I8, ir.F16, ir.F32, ir.I64}[round%4], shape...)
		data := make([]byte, from.NumElements()*int64(from.Elem().Bytes()))
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		source, dims, strides := ir.Dense(from, data), random.Perm(len(shape)), ir.RowMajorStrides(shape)
		result, next := linalg.TransposeConstant(source, dims), int64(0)
		for point := range interp.Indices(result.Type().Shape()) {
			position := int64(0)
			for i, d := range dims {
				position += point[i] * strides[d]
			}
			if source.Bits(position) != result.Bits(next) {
				t.Fatalf("%s by %v differs at %v", from, dims, point)
			}
			next++
		}
	}
}

func BenchmarkTransposeConstant(b *testing.B) {
	weights := ir.Dense(ir.TensorType(ir.F32, 2048, 2048), make([]byte, 4<<22))
	b.SetBytes(4 << 22)
	for b.Loop() {
		linalg.TransposeConstant(weights, []int{1, 0})
	}
}

func TestNotesDoNotChangeANamedOp(t *testing.T) {
	const text = `func.func @f(%a: tensor<2x2xi8>, %x: tensor<2xi8>, %y: tensor<2xi32>) -> tensor<2xi32> {
		%r = linalg.matvec {cast = #linalg.type_fn<cast_unsigned>, iterator_types = 1,
			indexing_maps = [affine_map<(m, k) -> (k, m)>, affine_map<(m, k) -> (k)>, affine_map<(m, k) -> (m)>]}
			ins(%a, %x : tensor<2x2xi8>, tensor<2xi8>) outs(%y : tensor<2xi32>) -> tensor<2xi32>
		return %r : tensor<2xi32>
	}`
	printed := filetest.Parse(t, text).String()
	generic := filetest.Check(t, printed, "linalg-generalize-named-ops").String()
	require.Contains(t, generic, "(d0, d1) -> (d0, d1)")
	require.NotContains(t, generic, "arith.extui")
}
