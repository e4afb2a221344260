package nest

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/schedule"
)

// A CPU's divider is slow, and works apart from its other units. A chain that ends in
// a division therefore divides each block of rows one turn late, in the same loop as the slow arithmetic of the next:
//
//	for i { max(i); exp(i); sum(i); div(i) }   =>   for i { max(i); exp(i) with div(i-1); sum(i) }

// overlapPartner returns the position of the elementwise nest that the last one can run along with, or -1.
// The nests up to that one must not overwrite what the last has yet to read of the block before.
func (c *chain) overlapPartner() int {
	last := c.links[len(c.links)-1]
	isPlain := func(l link) bool { return !l.reduces() && l.stages[0].positions == nil }
	if !isPlain(last) || last.stages[0].body.Parent().Find(func(op *ir.Op) bool { return op.Def == arith.DivF }) == nil {
		return -1
	}
	for i, l := range c.links[:len(c.links)-1] {
		for o, written := range l.operands {
			if written && c.isLocal(o.value) && anyConflict([]access{{o.value, true}}, last.stages[0].accesses()) {
				return -1
			}
		}
		if work, _ := l.measureBodies(); isPlain(l) && work >= schedule.SlowWork && slices.Equal(l.sizes, last.sizes) && slices.Equal(l.rows, last.rows) {
			return i
		}
	}
	return -1
}

// emitOverlapped builds the innermost row loop, over count rows in whole blocks of step.
func (c *chain) emitOverlapped(b *ir.Builder, parts []*nest, count, step int64, partner int) {
	var locals localBuffers
	last := len(parts) - 1
	at := func(b *ir.Builder, offset ir.Size) []*nest {
		return locals.shrink(b, c, c.sliceAll(b, parts, len(c.links[0].rows)-1, offset, ir.StaticSize(step)))
	}
	emitAll(b, at(b, ir.StaticSize(0))[:last])
	scf.BuildLoop(b, ir.StaticSize(step), ir.StaticSize(count), ir.StaticSize(step), func(b *ir.Builder, iv *ir.Value) {
		offset := ir.Size{Value: iv}
		now, before := at(b, offset), at(b, affine.Sub(b, offset, ir.StaticSize(step)))
		now[partner].stages[0] = sideBySide(b, now[partner].stages[0], before[last].stages[0])
		emitAll(b, now[:last])
	})
	emitAll(b, at(b, ir.StaticSize(count-step))[last:])
	locals.free(b)
}

// sideBySide returns one stage that does the work of two independent ones with the same loops.
func sideBySide(b *ir.Builder, s, t stage) stage {
	both := stage{inputs: s.inputs + t.inputs, loc: s.loc, body: b.Context().NewBlock()}
	both.operands = slices.Concat(s.operands[:s.inputs], t.operands[:t.inputs], s.outputs(), t.outputs())
	for _, o := range both.operands {
		both.body.AddArg(o.value.Type().Elem())
	}
	args, inner := both.body.Args(), ir.AtEnd(both.body, s.loc)
	split := both.inputs + len(s.outputs())
	first := inner.CloneBody(s.body, slices.Concat(args[:s.inputs], args[both.inputs:split])...)
	second := inner.CloneBody(t.body, slices.Concat(args[s.inputs:both.inputs], args[split:])...)
	inner.Op(linalg.Yield, slices.Concat(first, second)...)
	return both
}
