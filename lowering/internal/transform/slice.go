package transform

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

// A Span is a part of one loop.
type Span struct {
	Loop         int
	Offset, Size ir.Size
	// Multiple, if not zero, divides the offset.
	Multiple int64
	// Tile, if not zero, is the size of the register tile that the span lies within.
	Tile int64
}

// isWithin reports whether the span lies within one panel of a packed operand. If not, it starts at one.
func (sp Span) isWithin(panel ir.Size) bool { return sp.Tile != 0 && sp.Tile <= panel.Const }

// Slice returns the nest that does the work of some spans, on parts of the operands.
// It is the heart of every tiling: all that is left is to build the loops.
func Slice(b *ir.Builder, n *nest.Nest, spans ...Span) *nest.Nest {
	// A register tile is sliced even if it is the whole loop, so that its size is in its operands' types.
	spans = slices.DeleteFunc(slices.Clone(spans), func(sp Span) bool {
		return sp.Offset.Is(0) && sp.Size == n.Sizes[sp.Loop] && sp.Tile == 0
	})
	part := n.Clone()
	for _, sp := range spans {
		part.Sizes[sp.Loop] = sp.Size
	}
	var wholes, parts []nest.Operand // stages that share an operand go on sharing it
	for s := range part.Stages {
		for i, index := range s.Indices {
			if sp, cut := spanOf(spans, index.Loop); cut {
				s.Indices[i].Offset = affine.Add(b, index.Offset, sp.Offset)
			}
		}
		for i, o := range s.Operands {
			known := slices.IndexFunc(wholes, o.Same)
			if known < 0 {
				known, wholes, parts = len(wholes), append(wholes, o), append(parts, sliceOperand(b, o, spans, part.Sizes))
			}
			s.Operands[i] = parts[known].Over(o.Map.Dims)
		}
	}
	return part
}

func spanOf(spans []Span, loop int) (Span, bool) {
	for _, sp := range spans {
		if sp.Loop == loop {
			return sp, true
		}
	}
	return Span{}, false
}

// cuts reports whether one of the spans is of a loop that the subscript uses.
func cuts(spans []Span, e *ir.AffineExpr) bool {
	return slices.ContainsFunc(spans, func(sp Span) bool { return e.Uses(ir.AffineDim, sp.Loop) })
}

// sliceOperand returns the part of an operand that the spans touch. Only a window needs sizes: those of all loops, within the spans.
// A subscript that the spans cut must be rising, or be the floordiv or the mod of a packed layout.
func sliceOperand(b *ir.Builder, o nest.Operand, spans []Span, sizes []ir.Size) nest.Operand {
	if !slices.ContainsFunc(spans, func(sp Span) bool { return o.Moves(sp.Loop) }) {
		return o
	}
	subscripts := slices.Clone(o.Map.Results)
	offsets, extents := make([]ir.Size, len(subscripts)), make([]ir.Size, len(subscripts))
	for dim, e := range subscripts {
		switch {
		case !cuts(spans, e):
			extents[dim] = linalg.DimSize(b, o.Value, dim)
		case e.Kind == ir.AffineDim:
			sp, _ := spanOf(spans, int(e.Value))
			offsets[dim], extents[dim] = sp.Offset, sp.Size
		case e.Kind == ir.AffineFloorDiv:
			sp, _ := spanOf(spans, int(e.Left.Value))
			width := ir.StaticSize(e.Right.Value)
			offsets[dim] = affine.FloorDiv(b, sp.Offset, width)
			if sp.isWithin(width) {
				extents[dim], subscripts[dim] = ir.StaticSize(1), ir.ConstExpr(0)
			} else {
				extents[dim] = affine.CeilDiv(b, sp.Size, width)
			}
		case e.Kind == ir.AffineMod:
			sp, _ := spanOf(spans, int(e.Left.Value))
			width := ir.StaticSize(e.Right.Value)
			if !sp.isWithin(width) {
				extents[dim] = width
				continue
			}
			if sp.Multiple == 0 || sp.Multiple%width.Const != 0 {
				offsets[dim] = affine.Mod(b, sp.Offset, width)
			}
			extents[dim], subscripts[dim] = sp.Size, e.Left
		default:
			offsets[dim], extents[dim] = window(b, e, spans, sizes)
		}
	}
	part := nest.Operand{Map: ir.Map(o.Map.Dims, subscripts...)}
	if o.IsBuffer() {
		part.Value = memref.BuildSubView(b, o.Value, memref.Box(offsets, extents))
	} else {
		part.Value = tensor.BuildExtractSlice(b, o.Value, tensor.Box(offsets, extents))
	}
	return part
}

// window returns the range of a subscript such as 2*d0 + d1 + 3. No factor is
// negative, so the range ends where every loop does. The constant stays in the subscript.
func window(b *ir.Builder, e *ir.AffineExpr, spans []Span, sizes []ir.Size) (offset, extent ir.Size) {
	_, constant, _ := e.Linear(len(sizes))
	starts, last := make([]ir.Size, len(sizes)), make([]*ir.AffineExpr, len(sizes))
	for _, sp := range spans {
		starts[sp.Loop] = sp.Offset
	}
	for loop := range last {
		last[loop] = ir.DimExpr(loop).Plus(-1)
	}
	offset = affine.BuildApply(b, e.Plus(-constant).Simplify(), starts...)
	extent = affine.BuildApply(b, e.Replace(last, nil).Plus(1).Simplify(), sizes...)
	if !extent.IsStatic() {
		extent = affine.Greatest(b, extent, ir.StaticSize(0)) // a loop may be empty
	}
	return offset, extent
}
