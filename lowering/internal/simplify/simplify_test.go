package simplify_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/internal/filetest"
	"github.com/kiln/kiln/ir"
)

func TestFiles(t *testing.T) { filetest.Run(t, "testdata/*.mlir") }

// Each function calls the next twice, so inlining them all would make 2^40 copies of the last.
func TestInliningBoundsGrowth(t *testing.T) {
	var text strings.Builder
	for i := range 40 {
		fmt.Fprintf(&text, `func.func @f%d(%%x: i32) -> i32 {
			%%a = call @f%[2]d(%%x) : (i32) -> i32
			%%b = call @f%[2]d(%%a) : (i32) -> i32
			return %%b : i32
		}`, i, i+1)
	}
	text.WriteString("func.func private @f40(i32) -> i32")
	ops := 0
	filetest.Transform(t, text.String(), "inline").Walk(func(*ir.Op) { ops++ })
	require.Less(t, ops, 5000)
}
