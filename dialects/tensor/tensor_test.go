package tensor_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/internal/filetest"
	"github.com/kiln/kiln/ir/interp"
)

func TestSyntax(t *testing.T) { filetest.RoundTripFiles(t, "testdata/syntax.mlir") }

func TestFolds(t *testing.T) { filetest.Run(t, "testdata/fold.mlir") }

// program returns a function whose result is that of one op, which may use %t = [[1, 2, 3], [4, 5, 6]] and a few more.
func program(op, result string) string {
	return fmt.Sprintf(`func.func @f() -> %s {
  %%c1 = arith.constant 1 : index
  %%c9 = arith.constant 9 : index
  %%nine = arith.constant 9 : i32
  %%t = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %%any = tensor.cast %%t : tensor<2x3xi32> to tensor<?x?xi32>
  %%pair = arith.constant dense<[7, 8]> : tensor<2xi32>
  %%at = arith.constant dense<[[2], [0]]> : tensor<2x1xindex>
  %%sizes = arith.constant dense<[3, 2]> : tensor<2xi32>
  %%block = arith.constant dense<[[7, 8], [9, 0]]> : tensor<2x2xi32>
  %%r = %s
  return %%r : %[1]s
}`, result, op)
}

// Each op gives the elements that MLIR's definition says, also once it is folded or bufferized.
func TestMeaning(t *testing.T) {
	for _, c := range []struct{ op, result, want string }{
		{"tensor.splat %nine[%c1] : tensor<2x?xi32>", "tensor<2x?xi32>", "[2 1] [9 9]"},
		{"tensor.empty_like %any : tensor<?x?xi32>", "tensor<?x?xi32>", "[2 3] [0 0 0 0 0 0]"},
		{"tensor.from_elements %nine, %nine : tensor<1x2xi32>", "tensor<1x2xi32>", "[1 2] [9 9]"},
		{"tensor.generate { ^bb0(%i: index, %j: index): %d = arith.subi %i, %j : index tensor.yield %d : index } : tensor<2x2xindex>", "tensor<2x2xindex>", "[2 2] [0 -1 1 0]"},
		{"tensor.insert %nine into %t[%c1, %c1] : tensor<2x3xi32>", "tensor<2x3xi32>", "[2 3] [1 2 3 4 9 6]"},
		{"tensor.extract_slice %t[%c1, 0] [1, 2] [1, 2] : tensor<2x3xi32> to tensor<2xi32>", "tensor<2xi32>", "[2] [4 6]"},
		{"tensor.extract_slice %t[0, 2] [2, 3] [1, -1] : tensor<2x3xi32> to tensor<2x3xi32>", "tensor<2x3xi32>", "[2 3] [3 2 1 6 5 4]"},
		{"tensor.insert_slice %pair into %t[0, %c1] [2, 1] [1, 1] : tensor<2xi32> into tensor<2x3xi32>", "tensor<2x3xi32>", "[2 3] [1 7 3 4 8 6]"},
		{"tensor.collapse_shape %any [[0, 1]] : tensor<?x?xi32> into tensor<?xi32>", "tensor<?xi32>", "[6] [1 2 3 4 5 6]"},
		{"tensor.expand_shape %pair [[0, 1]] output_shape [2, 1] : tensor<2xi32> into tensor<2x1xi32>", "tensor<2x1xi32>", "[2 1] [7 8]"},
		{"tensor.reshape %any(%sizes) : (tensor<?x?xi32>, tensor<2xi32>) -> tensor<?x2xi32>", "tensor<?x2xi32>", "[3 2] [1 2 3 4 5 6]"},
		{"tensor.concat dim(1) %block, %any : (tensor<2x2xi32>, tensor<?x?xi32>) -> tensor<2x?xi32>", "tensor<2x?xi32>", "[2 5] [7 8 1 2 3 9 0 4 5 6]"},
		{"tensor.pad %block low[%c1, 0] high[0, 1] { ^bb0(%i: index, %j: index): tensor.yield %nine : i32 } : tensor<2x2xi32> to tensor<?x3xi32>", "tensor<?x3xi32>", "[3 3] [9 9 9 7 8 9 9 0 9]"},
		{"tensor.pad %pair low[2] high[1] { ^bb0(%i: index): %x = arith.index_cast %i : index to i32 tensor.yield %x : i32 } : tensor<2xi32> to tensor<5xi32>", "tensor<5xi32>", "[5] [0 1 7 8 4]"},
		{"tensor.bitcast %any : tensor<?x?xi32> to tensor<2x?xf32>", "tensor<2x?xf32>", "[2 3] [1 2 3 4 5 6]"},
		{"tensor.gather %t[%at] gather_dims([1]) : (tensor<2x3xi32>, tensor<2x1xindex>) -> tensor<2x2x1xi32>", "tensor<2x2x1xi32>", "[2 2 1] [3 6 1 4]"},
		{"tensor.scatter %block into %t[%at] scatter_dims([1]) unique : (tensor<2x2xi32>, tensor<2x3xi32>, tensor<2x1xindex>) -> tensor<2x3xi32>", "tensor<2x3xi32>", "[2 3] [9 2 7 0 5 8]"},
	} {
		for _, passes := range []string{"", "canonicalize", "one-shot-bufferize"} {
			results, err := new(interp.Interpreter).Call(t.Context(), filetest.Transform(t, program(c.op, c.result), passes).Lookup("f"))
			require.NoError(t, err, c.op)
			var elements []int64
			for point := range interp.Indices(results[0].Array.Shape) {
				elements = append(elements, results[0].Array.Load(point...).Int())
			}
			require.Equal(t, c.want, fmt.Sprint(results[0].Array.Shape, elements), "%s after %q", c.op, passes)
		}
	}
}

func TestRunTimeFaults(t *testing.T) {
	for _, c := range []struct{ op, result, want string }{
		{"tensor.extract %t[%c9, %c1] : tensor<2x3xi32>", "i32", "out of bounds"},
		{"tensor.dim %any, %c9 : tensor<?x?xi32>", "index", "out of bounds"},
		{"tensor.extract_slice %t[%c9, 0] [1, 2] [1, 1] : tensor<2x3xi32> to tensor<2xi32>", "tensor<2xi32>", "out of bounds"},
		{"tensor.cast %any : tensor<?x?xi32> to tensor<3x2xi32>", "tensor<3x2xi32>", "mismatched shapes"},
		{"tensor.expand_shape %any [[0], [1, 2]] output_shape [%c1, %c9, 1] : tensor<?x?xi32> into tensor<?x?x1xi32>", "tensor<?x?x1xi32>", "mismatched shapes"},
	} {
		_, err := new(interp.Interpreter).Call(t.Context(), filetest.Parse(t, program(c.op, c.result)).Lookup("f"))
		require.ErrorContains(t, err, c.want, c.op)
	}
}

func TestVerifier(t *testing.T) {
	for op, want := range map[string]string{
		"tensor.empty() : tensor<?xi32>":                                                                                 "needs 1 dynamic size(s)",
		"tensor.empty_like %t : tensor<*xi32>":                                                                           "needs a ranked tensor",
		"tensor.from_elements %nine : tensor<2xi32>":                                                                     "needs 2 element(s)",
		"tensor.generate { ^bb0(%i: index): tensor.yield %i : index } : tensor<2xi32>":                                   "must yield the element type",
		"tensor.extract %t[%c1] : tensor<2x3xi32>":                                                                       "needs 2 indices",
		"tensor.cast %t : tensor<2x3xi32> to tensor<3x?xi32>":                                                            "cannot cast",
		"tensor.bitcast %t : tensor<2x3xi32> to tensor<2x3xf64>":                                                         "of one width",
		"tensor.extract_slice %t[1, 0] [2, 3] [1, 1] : tensor<2x3xi32> to tensor<2x3xi32>":                               "reaches outside",
		"tensor.collapse_shape %t [[0, 1]] : tensor<2x3xi32> into tensor<5xi32>":                                         "its groups give",
		"tensor.reshape %t(%sizes) : (tensor<2x3xi32>, tensor<2xi32>) -> tensor<2x2xi32>":                                "cannot turn the 6 elements",
		"tensor.concat dim(0) %t, %block : (tensor<2x3xi32>, tensor<2x2xi32>) -> tensor<4x3xi32>":                        "sizes agree outside",
		"tensor.concat dim(2) %t : (tensor<2x3xi32>) -> tensor<2x3xi32>":                                                 "to join along",
		"tensor.gather %t[%at] gather_dims([1]) : (tensor<2x3xi32>, tensor<2x1xindex>) -> tensor<2x3xi32>":               "not what",
		"tensor.pad %pair low[1] high[1] { ^bb0(%i: index): tensor.yield %nine : i32 } : tensor<2xi32> to tensor<3xi32>": "its padding gives",
	} {
		filetest.ExpectError(t, strings.Replace(program(op, "i32"), "return %r", "return %nine", 1), "", want)
	}
}
