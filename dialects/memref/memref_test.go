package memref_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/internal/filetest"
	"github.com/kiln/kiln/ir/interp"
)

func TestSyntax(t *testing.T)       { filetest.RoundTripFiles(t, "testdata/syntax.mlir") }
func TestVerifier(t *testing.T)     { filetest.RoundTripFiles(t, "testdata/invalid.mlir") }
func TestCanonicalize(t *testing.T) { filetest.Run(t, "testdata/canonicalize.mlir") }

// TestMeaning makes views of a 3x4 array that holds each element's position, and reads element [1, 1] of each.
func TestMeaning(t *testing.T) {
	for _, test := range []struct {
		view, result string
		want         int64
		fault        string
	}{
		{view: "subview %m[2, 1] [2, 2] [-1, 2] : memref<3x4xi32> to", result: "memref<2x2xi32, strided<[-4, 2], offset: 9>>", want: 7},
		{view: "transpose %top (i, j) -> (j, i) : memref<2x4xi32, strided<[4, 1], offset: 4>> to", result: "memref<4x2xi32, strided<[1, 4], offset: 4>>", want: 9},
		{view: "reinterpret_cast %top to offset: [1], sizes: [2, 2], strides: [5, 3] : memref<2x4xi32, strided<[4, 1], offset: 4>> to", result: "memref<2x2xi32, strided<[5, 3], offset: 1>>", want: 9},
		{view: "expand_shape %flat [[0, 1]] output_shape [6, 2] : memref<12xi32> into", result: "memref<6x2xi32>", want: 3},
		{view: "expand_shape %any [[0, 1]] output_shape [%c1, 2] : memref<?xi32> into", result: "memref<?x2xi32>", fault: "cannot expand [12] to [1 2]"},
		{view: "subview %m[%c1, 0] [3, 4] [1, 1] : memref<3x4xi32> to", result: "memref<3x4xi32, strided<[4, 1], offset: ?>>", fault: "is out of bounds"},
	} {
		module := filetest.Parse(t, `
			memref.global "private" constant @m : memref<3x4xi32> = dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]>
			func.func @f() -> i32 {
				%c1 = arith.constant 1 : index
				%m = memref.get_global @m : memref<3x4xi32>
				%top = memref.subview %m[1, 0] [2, 4] [1, 1] : memref<3x4xi32> to memref<2x4xi32, strided<[4, 1], offset: 4>>
				%flat = memref.collapse_shape %m [[0, 1]] : memref<3x4xi32> into memref<12xi32>
				%any = memref.cast %flat : memref<12xi32> to memref<?xi32>
				%v = memref.`+test.view+" "+test.result+`
				%x = memref.load %v[%c1, %c1] : `+test.result+`
				return %x : i32
			}`)
		results, err := new(interp.Interpreter).Call(context.Background(), module.Lookup("f"))
		if test.fault != "" {
			assert.ErrorContains(t, err, test.fault)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, test.want, results[0].Int(), test.view)
	}
}
