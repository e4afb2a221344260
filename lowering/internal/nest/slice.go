package nest

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/ir"
)

// span is a part of one loop.
type span struct {
	loop         int
	offset, size ir.Size
	// multiple divides the offset.
	multiple int64
	// inPanel says that the span lies within one panel of a packed operand. If not, it starts at one.
	inPanel bool
}

// slice returns the nest that does the work of one span, on subviews of the operands.
func (n *nest) slice(b *ir.Builder, sp span) *nest {
	// A register tile is sliced even if it is the whole loop, so that its size is in its operands' types.
	whole := sp.offset.Is(0) && sp.size == n.sizes[sp.loop] && !sp.inPanel
	part := n.clone()
	part.sizes[sp.loop] = sp.size
	var done [][2]operand // stages that share an operand go on sharing it
	for _, s := range part.stages {
		for i, p := range s.positions {
			if p.loop == sp.loop {
				s.positions[i].offset = affine.Add(b, p.offset, sp.offset)
			}
		}
		for i, o := range s.operands {
			if !o.index.UsesDim(sp.loop) || whole {
				continue
			}
			known := slices.IndexFunc(done, func(pair [2]operand) bool { return pair[0].same(o) })
			if known < 0 {
				known, done = len(done), append(done, [2]operand{o, o.slice(b, sp, part.sizes)})
			}
			s.operands[i] = done[known][1].over(s.loops())
		}
	}
	return part
}

// panelWidth returns w if m has the subscript "loop mod w", which marks a packed layout, and 0 otherwise.
func panelWidth(m *ir.AffineMap, loop int) int64 {
	for _, e := range m.Results {
		if e.Kind == ir.AffineMod && e.Uses(ir.AffineDim, loop) {
			return e.Right.Value
		}
	}
	return 0
}

// slice returns the part of the operand that a span touches, given the sizes of all loops within the span.
func (o operand) slice(b *ir.Builder, sp span, sizes []ir.Size) operand {
	subscripts := slices.Clone(o.index.Results)
	offsets, extents := make([]ir.Size, len(subscripts)), make([]ir.Size, len(subscripts))
	for dim, e := range subscripts {
		switch {
		case !e.Uses(ir.AffineDim, sp.loop) || e.Kind == ir.AffineMod && !sp.inPanel:
			extents[dim] = memref.BuildDim(b, o.value, dim)
		case e.Kind == ir.AffineDim:
			offsets[dim], extents[dim] = sp.offset, sp.size
		case e.Kind == ir.AffineMod:
			if sp.multiple%e.Right.Value != 0 {
				offsets[dim] = affine.Mod(b, sp.offset, ir.StaticSize(e.Right.Value))
			}
			extents[dim], subscripts[dim] = sp.size, e.Left
		case e.Kind == ir.AffineFloorDiv:
			width := ir.StaticSize(e.Right.Value)
			if offsets[dim] = affine.FloorDiv(b, sp.offset, width); sp.inPanel {
				extents[dim], subscripts[dim] = ir.StaticSize(1), ir.ConstExpr(0)
			} else {
				extents[dim] = affine.CeilDiv(b, sp.size, width)
			}
		default:
			offsets[dim], extents[dim] = window(b, e, sp, sizes)
		}
	}
	return operand{memref.BuildSubView(b, o.value, memref.Box(offsets, extents)), ir.Map(o.index.Dims, subscripts...)}
}

// window returns the range of a subscript such as 2*d0 + d1 + 3. No factor is
// negative, so the range ends where every loop does. The constant stays in the subscript.
func window(b *ir.Builder, e *ir.AffineExpr, sp span, sizes []ir.Size) (offset, extent ir.Size) {
	factors, _, _ := e.Linear(len(sizes))
	last := make([]*ir.AffineExpr, len(sizes))
	for loop := range last {
		last[loop] = ir.DimExpr(loop).Plus(-1)
	}
	offset = affine.BuildApply(b, ir.DimExpr(0).Times(factors[sp.loop]), sp.offset)
	extent = affine.BuildApply(b, e.Replace(last, nil).Plus(1).Simplify(), sizes...)
	if !extent.IsStatic() {
		extent = affine.Greatest(b, extent, ir.StaticSize(0)) // a loop may be empty
	}
	return offset, extent
}
