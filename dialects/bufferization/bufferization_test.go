package bufferization_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/dialects/bufferization"
	"github.com/kiln/kiln/internal/filetest"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

func TestSyntax(t *testing.T) { filetest.RoundTripFiles(t, "testdata/syntax.mlir") }

func TestVerifier(t *testing.T) {
	for op, want := range map[string]string{
		"%r = bufferization.alloc_tensor() : tensor<?xf32>":                                        "needs 1 dynamic size(s)",
		"%r = bufferization.to_tensor %m : memref<4xf32> to tensor<5xf32>":                         "the same shape",
		"bufferization.materialize_in_destination %t in %m : (tensor<4xf32>, memref<4xf32>) -> ()": "must say 'writable'",
		"bufferization.materialize_in_destination %t in %t : (tensor<4xf32>, tensor<4xf32>) -> ()": "must have a result",
		"bufferization.materialize_in_destination %t in writable %m : (tensor<4xf32>) -> ()":       "expected (source type",
		"bufferization.dealloc (%m, %m : memref<4xf32>, memref<4xf32>) if (%c)":                    "a condition for each memref",
	} {
		filetest.ExpectError(t, "func.func @f(%t: tensor<4xf32>, %m: memref<4xf32>, %c: i1) {\n"+op+"\nreturn }", "", want)
	}
}

// A buffer that is listed twice is freed once, and one that is retained is not freed.
func TestDealloc(t *testing.T) {
	const text = `func.func @f(%a: memref<4xf32>, %b: memref<4xf32>, %c: memref<4xf32>) -> (i1, i1, memref<4xf32>) {
	  %yes = arith.constant true
	  %no = arith.constant false
	  %clone = bufferization.clone %a : memref<4xf32> to memref<4xf32>
	  %r:2 = bufferization.dealloc (%a, %a, %b, %c : memref<4xf32>, memref<4xf32>, memref<4xf32>, memref<4xf32>)
	      if (%yes, %yes, %yes, %no) retain (%b, %c : memref<4xf32>, memref<4xf32>)
	  return %r#0, %r#1, %clone : i1, i1, memref<4xf32>
	}`
	for _, lowered := range []bool{false, true} {
		module := filetest.Parse(t, text)
		if lowered {
			require.NoError(t, ir.Rewrite(module, ir.Expand))
			require.NoError(t, ir.Verify(module))
			require.Empty(t, module.Collect(bufferization.Dealloc))
		}
		a, b, c := interp.NewArray(ir.F32, 4), interp.NewArray(ir.F32, 4), interp.NewArray(ir.F32, 4)
		a.Fill(interp.Float(ir.F32, 3))
		results, err := new(interp.Interpreter).Call(t.Context(), module.Lookup("f"), interp.Value{Array: a}, interp.Value{Array: b}, interp.Value{Array: c})
		require.NoError(t, err)
		require.Equal(t, []bool{true, false}, []bool{results[0].Bool(), results[1].Bool()})
		require.Equal(t, []bool{true, false, false}, []bool{a.Buffer.IsFreed(), b.Buffer.IsFreed(), c.Buffer.IsFreed()})
		require.Equal(t, 3.0, results[2].Array.Load(2).Float(ir.F32))
	}
}
