package transform

import (
	"fmt"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

// A Division cuts a loop into parts that may run at the same time. It gives either their Size or their Count.
type Division struct {
	Loop        int
	Size, Count int64
}

// parts returns the number and the size of the parts of a loop of so many steps.
func (d Division) parts(b *ir.Builder, total ir.Size) (count, size ir.Size) {
	if d.Count > 0 {
		return ir.StaticSize(d.Count), affine.CeilDiv(b, total, ir.StaticSize(d.Count))
	}
	return affine.CeilDiv(b, total, ir.StaticSize(d.Size)), ir.StaticSize(d.Size)
}

// span returns one part. If their number was given, the last ones may be empty.
func (d Division) span(b *ir.Builder, index *ir.Value, size, total ir.Size) Span {
	sp := Span{Loop: d.Loop, Offset: affine.Mul(b, ir.Size{Value: index}, size), Size: size}
	isStatic := total.IsStatic() && size.IsStatic() && size.Const > 0
	switch {
	case isStatic && total.Const <= size.Const && d.Count <= 1:
		return Span{Loop: d.Loop, Size: total}
	case d.Count > 0 && (!isStatic || (d.Count-1)*size.Const >= total.Const):
		sp.Offset = affine.Least(b, sp.Offset, total)
	case isStatic && total.Const%size.Const == 0:
		return sp
	}
	sp.Size = affine.Least(b, size, affine.Sub(b, total, sp.Offset))
	return sp
}

// TileForall is [Tile] with one scf.forall in place of the loops. No two parts may update the same element.
func TileForall(op *ir.Op, divisions []Division) (*Tiling, error) {
	s, _ := linalg.View(op)
	for _, d := range divisions {
		for i := range s.Outputs {
			if s.OutputMap(i).Position(d.Loop) < 0 || isOrdered(s, d.Loop) {
				return nil, fmt.Errorf("loop %d cannot be shared among threads, since its steps update the same elements or have other effects", d.Loop)
			}
		}
	}
	n := divisible(op, divisions)
	t := &Tiling{}
	loop := buildForall(ir.Before(op), n, divisions, op.Operands()[len(s.Inputs):][:len(op.Results())], func(b *ir.Builder, _ []*ir.Value, spans []Span, shared []*ir.Value) {
		for i, v := range shared {
			n.Core.Outputs()[i].Value = v
		}
		part := Slice(b, n, spans...).Core
		t.Spans, t.Op = spans, part.Build(b)
		for i, whole := range shared {
			place := tensor.Box(make([]ir.Size, whole.Type().Rank()), tensor.Sizes(b, whole))
			if slice := part.Outputs()[i].Value; slice != whole {
				place = tensor.SliceOf(slice.Op())
			}
			publish(b, t.Op.Result(i), whole, place)
		}
	})
	op.ReplaceWith(loop.Results()...)
	t.Loops = []*ir.Op{loop}
	return t, nil
}

// divisible returns the nest of an op that is about to be replaced, such that any span of the divided loops can be sliced.
func divisible(op *ir.Op, divisions []Division) *nest.Nest {
	var loops []BlockLoop
	for _, d := range divisions {
		loops = append(loops, BlockLoop{Block: nest.Block{Loop: d.Loop}})
	}
	return readAwkwardInputs(nest.View(op), loops)
}

func buildForall(b *ir.Builder, n *nest.Nest, divisions []Division, outputs []*ir.Value, body func(b *ir.Builder, indices []*ir.Value, spans []Span, shared []*ir.Value)) *ir.Op {
	counts, sizes := make([]ir.Size, len(divisions)), make([]ir.Size, len(divisions))
	for i, d := range divisions {
		counts[i], sizes[i] = d.parts(b, n.Sizes[d.Loop])
	}
	return scf.BuildForall(b, scf.UpTo(counts...), outputs, func(b *ir.Builder, indices, shared []*ir.Value) {
		spans := make([]Span, len(divisions))
		for i, d := range divisions {
			spans[i] = d.span(b, indices[i], sizes[i], n.Sizes[d.Loop])
		}
		body(b, indices, spans, shared)
	}).Op
}

// publish has the scf.forall that b is in put a part into one of its shared tensors.
func publish(b *ir.Builder, part, shared *ir.Value, place tensor.Slice) {
	if part.Type().Rank() == len(place.Sizes) {
		part = tensor.BuildCast(b, part, part.Type().WithShape(place.Shape()...))
	}
	tensor.BuildParallelInsertSlice(ir.AtEnd(b.Block().Last().Body(), b.Loc), part, shared, place)
}
