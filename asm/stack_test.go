package asm

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStackBounds(t *testing.T) {
	// 0 calls 1, 1 and 2 call each other, and 2 calls 3.
	p := NewProgram(nil)
	for i, frame := range []int64{50_000, 700, 10, 90_000} {
		f := p.NewFunc("f", false)
		f.Sym.Offset, f.FrameSize = int64(16*i), frame
	}
	for _, call := range [][2]int{{0, 1}, {1, 2}, {2, 1}, {2, 3}} {
		p.Relocs = append(p.Relocs, Reloc{Offset: int64(16*call[0] + 4), Sym: p.Funcs[call[1]].Sym})
	}
	assert.EqualValues(t, 140_710+1000*700, p.StackBound(1000))
	assert.Equal(t, []int64{Unbounded, Unbounded, Unbounded, 90_000}, p.SelfContainedBounds())

	p.Relocs[2].Sym = p.Funcs[3].Sym
	assert.Equal(t, []int64{140_710, 90_710, 90_010, 90_000}, p.SelfContainedBounds())
	p.Relocs[1].Sym = p.NewOutside("malloc")
	assert.Equal(t, []int64{Unbounded, Unbounded, 90_010, 90_000}, p.SelfContainedBounds())
}
