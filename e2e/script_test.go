package e2e

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/randprog"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering"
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

func TestScriptedTilesPackTheirOperandOnce(t *testing.T) {
	native(t)
	const side = 512
	text, err := os.ReadFile("../examples/layer.mlir")
	require.NoError(t, err)
	r := rand.New(rand.NewPCG(4, 4))
	a, b, bias := wholeNumbers[float32](r, -4, 9, side, side), wholeNumbers[float32](r, -4, 9, side, side), wholeNumbers[float32](r, -4, 9, side)
	for _, threads := range []int{1, 3} {
		var remarks []string
		listen := func(s *compile.Settings) {
			s.Remark = func(r ir.Remark) { remarks = append(remarks, r.Text) }
			s.Configure = func(c *lowering.Config) { c.Target.L1, c.Target.L2 = 32<<10, 2<<20 }
		}
		module, err := kiln.Compile(string(text), transform.WithScript(), kiln.WithThreads(threads), listen)
		require.NoError(t, err)
		defer module.Close()
		assert.Contains(t, strings.Join(remarks, "\n"), "packed once, ahead of the loop")
		layer, err := module.Func("layer")
		require.NoError(t, err)
		y := kiln.Zeros[float32](side, side)
		require.NoError(t, layer.CallInto(y, a, b, bias))
		for range 2000 {
			i, j := r.IntN(side), r.IntN(side)
			want := bias.At(j)
			for k := range side {
				want += a.At(i, k) * b.At(k, j)
			}
			require.Equal(t, max(want, 0), y.At(i, j), "at %d, %d", i, j)
		}
	}
}
