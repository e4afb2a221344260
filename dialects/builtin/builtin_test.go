package builtin_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/internal/filetest"
	"github.com/kiln/kiln/ir/interp"
)

func TestSyntax(t *testing.T) { filetest.RoundTripFiles(t, "testdata/*.mlir") }

func TestCanonicalize(t *testing.T) { filetest.Run(t, "testdata/*.mlir") }

func TestCastToUnsignedKeepsTheBits(t *testing.T) {
	module := filetest.Parse(t, `func.func @f(%x: i8) -> ui8 {
	  %u = builtin.unrealized_conversion_cast %x : i8 to ui8
	  return %u : ui8
	}`)
	results, err := new(interp.Interpreter).Call(t.Context(), module.Lookup("f"), interp.Int(-2))
	require.NoError(t, err)
	require.EqualValues(t, 254, results[0].Int())
}
