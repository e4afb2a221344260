package loops_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/internal/filetest"
	"github.com/kiln/kiln/ir"
)

func TestFiles(t *testing.T) { filetest.Run(t, "testdata/*.mlir") }

// Twelve loops that each ask for 50 copies would make 50^12 of the innermost body.
func TestUnrollingBoundsGrowth(t *testing.T) {
	text := "machine.store %n, %m : i64"
	for depth := range 12 {
		text = fmt.Sprintf("scf.for %%i%d = %%m to %%n step %%c1 : i64 {\n%s\n} {kiln.unroll = 50}", depth, text)
	}
	text = "func.func @f(%m: i64, %n: i64) {\n%c1 = machine.constant 1 : i64\n" + text + "\nreturn\n}"
	ops := 0
	filetest.Transform(t, text, "optimize-loops").Walk(func(*ir.Op) { ops++ })
	require.Less(t, ops, 50_000)
}
