// Package vectorize turns register tiles into code on native vectors.
package vectorize

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
	"github.com/kiln/kiln/lowering/internal/transform"
)

// Vectorize replaces a nest whose parallel loops are one register tile with vector code, and returns the ops
// that it made. Each stage is unrolled (unroll.go), and a reduction keeps its results in registers (accumulate.go).
// Every parallel loop must be of a small static size, but for the vector loop, which may instead be shorter than one vector.
func Vectorize(op *ir.Op) (made []*ir.Op, err error) {
	before := op.Prev()
	n := nest.View(op)
	if err := checkTile(n); err != nil {
		return nil, err
	}
	if vector := n.Schedule.Vector; vector != nest.None && n.Sizes[vector].Is(1) {
		n.Schedule.Vector = nest.None
	}
	b := ir.Before(op)
	v := &vectorizer{Config: config.Of(op), indices: indexConstants{0: arith.Index(b, 0)}}
	v.folded = foldedLoops(n)
	v.shortenVectors(n)
	if n.Reduces() {
		v.accumulate(b, n)
	} else {
		prefetchInputs(b, n, n)
		v.unroll(b, n, n.Core, nil)
	}
	for inner := op.Prev(); inner != before; inner = inner.Prev() {
		made = append(made, inner)
	}
	slices.Reverse(made)
	op.Erase()
	return made, nil
}

// vectorizer holds what all the stages of one tile share.
type vectorizer struct {
	*config.Config
	indices indexConstants
	folded  []int // the loops that the lanes run on into: see fold.go
}

// wordLanes returns how many elements of 32 bits fill a register. Longer vectors are there for narrower elements.
func (v *vectorizer) wordLanes() int64 { return int64(v.Target.Lanes(32)) }

// shortenVectors covers a short row of narrow elements with two vectors that overlap, which costs less than a part of one.
func (v *vectorizer) shortenVectors(n *nest.Nest) {
	s := n.Schedule
	if s.Vector == nest.None || s.Vector >= n.Parallel() || !n.Sizes[s.Vector].IsStatic() {
		return
	}
	for s.Lanes > v.wordLanes() && s.Lanes > v.width(n) {
		s.Lanes /= 2
	}
}

// maxPoints bounds the code of a tile. It leaves room to round the largest that a schedule may ask for up to whole vectors.
const maxPoints = 16 * nest.MaxTilePoints

func checkTile(n *nest.Nest) error {
	points := int64(1)
	for loop, size := range n.Schedule.Tile {
		switch {
		case loop >= n.Parallel():
		case n.Sizes[loop].IsStatic():
			size = min(n.Sizes[loop].Const, maxPoints+1)
		case loop != n.Schedule.Vector || slices.Contains(n.Schedule.Order, loop):
			return fmt.Errorf("the size of loop %d is not known", loop)
		}
		points *= size
		if points > maxPoints {
			return fmt.Errorf("it has more than %d points", maxPoints)
		}
	}
	if n.Schedule.Vector >= n.Parallel() && !transform.IsReorderable(n.Core.Structured(), config.Of(n.Op)) {
		return fmt.Errorf("the terms of loop %d must stay in order", n.Schedule.Vector)
	}
	return nil
}

// indexConstants keeps one constant for each small index. They all stand with the zero, in front of the tile.
type indexConstants map[int64]*ir.Value

func (c indexConstants) get(n int64) *ir.Value {
	if c[n] == nil {
		c[n] = arith.Index(ir.Before(c[0].Op()), n)
	}
	return c[n]
}
