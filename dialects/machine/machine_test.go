package machine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/ir"
)

func TestDefinitionsAreComplete(t *testing.T) {
	_, err := ir.NewRegistry(Dialect)
	require.NoError(t, err)
	for code := Constant; code < NumOpcodes; code++ {
		require.NotNil(t, code.Def(), "opcode %d", code)
	}
}
