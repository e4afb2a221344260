package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/randprog"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/transform"
)

// The random scripts skip the steps that are not legal, so they would pass even if none were.
func TestRandomScriptsChangeTheirPrograms(t *testing.T) {
	loaded := func(source string) (text string) {
		keep := func(s *compile.Settings) { s.Rewrite = func(program *ir.Op) { text = program.String() } }
		_, err := kiln.Compile(source, transform.WithScript(), kiln.WithInterpreter(), keep)
		require.NoError(t, err)
		return text
	}
	scripts, changed := 0, 0
	for seed := range uint64(400) {
		if p := randprog.New(seed); p.Script() != "" {
			if scripts++; loaded(p.Source+p.Script()) != loaded(p.Source) {
				changed++
			}
		}
	}
	t.Logf("%d of %d scripts change their program", changed, scripts)
	assert.Greater(t, changed, 20)
}

func TestScriptNeedsItsOption(t *testing.T) {
	_, err := kiln.Compile("transform.named_sequence @__transform_main(%root: !transform.any_op) { transform.yield }")
	assert.ErrorContains(t, err, "add the option transform.WithScript()")
}
