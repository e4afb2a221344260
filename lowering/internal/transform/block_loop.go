package transform

import (
	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
)

// A BlockLoop runs over the blocks of one loop, of Total steps.
type BlockLoop struct {
	nest.Block
	Total   ir.Size
	Threads int // that [BuildShared] gives it
	// AtLeastOnce gives an empty range one block, which is empty.
	AtLeastOnce bool

	isKept bool      // even if one block covers the range
	unless []ir.Size // it does not run if one of these is zero
}

// Cuts reports whether there may be more than one block.
func (l BlockLoop) Cuts() bool {
	return l.Size > 0 && (l.isKept || !l.Total.IsStatic() || l.Total.Const > l.Size)
}

// Build creates the loop, which carries some values. If one block covers the range, it calls body just once, and returns no op.
func (l BlockLoop) Build(b *ir.Builder, carried []*ir.Value, body func(b *ir.Builder, sp Span, carried []*ir.Value) []*ir.Value) (*ir.Op, []*ir.Value) {
	if !l.Cuts() {
		return nil, body(b, Span{Loop: l.Loop, Size: l.Total}, carried)
	}
	loop := scf.BuildFor(b, arith.Index(b, 0), arith.ValueOf(b, l.end(b)), arith.Index(b, l.Size), carried, func(b *ir.Builder, iv *ir.Value, carried []*ir.Value) []*ir.Value {
		return body(b, l.span(b, iv), carried)
	})
	return loop.Op, loop.Results()
}

// BuildShared creates one loop over the blocks of all the given ones, which the threads of the first share.
func BuildShared(b *ir.Builder, loops []BlockLoop, body func(b *ir.Builder, spans []Span)) *ir.Op {
	ranges := make([]scf.Range, len(loops))
	for i, l := range loops {
		ranges[i] = scf.Range{Upper: l.end(b), Step: ir.StaticSize(l.Size)}
	}
	forall := scf.BuildForall(b, ranges, nil, func(b *ir.Builder, ivs, _ []*ir.Value) {
		spans := make([]Span, len(loops))
		for i, l := range loops {
			spans[i] = l.span(b, ivs[i])
		}
		body(b, spans)
	})
	forall.SetAttr(kilnattr.Threads, ir.Int(ir.I64, int64(loops[0].Threads)))
	return forall.Op
}

// end returns the bound below which the blocks start.
func (l BlockLoop) end(b *ir.Builder) ir.Size {
	end := l.Total
	if l.AtLeastOnce {
		end = affine.Greatest(b, end, ir.StaticSize(1))
	}
	for _, size := range l.unless {
		end = affine.Mul(b, end, affine.Least(b, size, ir.StaticSize(1)))
	}
	return end
}

// span returns the block that starts at an offset.
func (l BlockLoop) span(b *ir.Builder, offset *ir.Value) Span {
	if l.Total.IsStatic() && l.Total.Const <= l.Size {
		return Span{Loop: l.Loop, Size: l.Total}
	}
	sp := Span{Loop: l.Loop, Offset: ir.Size{Value: offset}, Size: ir.StaticSize(l.Size), Multiple: l.Size}
	allFull := l.Total.IsStatic() && l.Total.Const%l.Size == 0 || l.Size == 1 && !l.AtLeastOnce
	if !allFull {
		sp.Size = affine.Least(b, sp.Size, affine.Sub(b, l.Total, sp.Offset))
	}
	return sp
}
