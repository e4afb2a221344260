package randprog

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A child process gets only the recipe of the program that it is to check.
func TestARecipeGivesItsProgramAgain(t *testing.T) {
	for seed := range uint64(100) {
		p := New(seed)
		again := p.Recipe.Program()
		require.Equal(t, p.String(), again.String())
		require.Equal(t, p.Args, again.Args)
	}
}

func TestShrinkKeepsOnlyWhatFails(t *testing.T) {
	for _, op := range []string{"linalg.matvec", "tensor.pad", "scf.forall", "memref.subview"} {
		t.Run(op, func(t *testing.T) {
			fails := func(p *Program) bool { return strings.Contains(p.Source, op) }
			lines := func(p *Program) int { return strings.Count(p.Source, "\n") }
			for seed, found := uint64(0), 0; found < 2; seed++ {
				if p := New(seed); fails(p) && lines(p) > 80 {
					found++
					small := Shrink(p, fails)
					assert.True(t, fails(small))
					assert.LessOrEqual(t, lines(small), 25, "program %d:\n%s", seed, small)
					assert.Equal(t, Settings{MemRefs: small.MemRefs, Threads: 1}, small.Settings)
				}
			}
		})
	}
}
