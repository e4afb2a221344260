package vectorize

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/target"
)

// bytesInStep is about what memory delivers to one core while a full tile takes one step.
const bytesInStep = target.CacheLine / 2

// prefetchInTurn asks, in one step of a tile, for a little of the panels that lie ahead of the tile's own. The rows of tiles,
// which all read the same panels, take turns. So memory is read at an even pace, and not all at once by the first row:
//
//	row 0: first half of panel 0    row 1: its second half    row 2: first half of panel 1    …
func prefetchInTurn(b *ir.Builder, tile, step *nest.Nest, ahead nest.Prefetch) {
	o := tile.Core.Operands[ahead.Operand]
	if !o.IsBuffer() {
		return
	}
	strides, _, _ := o.Value.Type().Strides()
	last := len(strides) - 1
	if last < 2 || strides[last-1] <= 0 || slices.Contains(strides, ir.Dynamic) || o.Value.Type().Shape()[0] <= 0 {
		return // it is not packed as [panel][terms…][lane]
	}
	panels, width := o.Value.Type().Shape()[0], strides[last-1]
	taken := min(max(bytesInStep/int64(o.Elem().Bytes()), 1), width)
	parts := (width + taken - 1) / taken

	terms, term := ir.StaticSize(1), ir.StaticSize(0)
	for loop := tile.Parallel(); loop < len(tile.Sizes); loop++ {
		terms = affine.Mul(b, terms, tile.Sizes[loop])
	}
	for dim := 1; dim < last; dim++ {
		offset := offsetWithin(b, step.Core.Operands[ahead.Operand].Value, o.Value, dim)
		term = affine.Add(b, term, affine.Mul(b, offset, ir.StaticSize(strides[dim]/width)))
	}
	turn := rowOfTiles(b, tile, o)
	at := slices.Repeat([]ir.Size{ir.StaticSize(0)}, len(strides))
	at[0] = affine.BuildApply(b, ir.DimExpr(0).FloorDiv(parts).Mod(panels).Plus(ahead.Distance/width), turn)
	start := affine.Mul(b, affine.Mod(b, turn, ir.StaticSize(parts)), terms)
	at[last] = affine.BuildApply(b, ir.DimExpr(0).Add(ir.DimExpr(1)).Times(taken), start, term)
	memref.BuildPrefetch(b, o.Value, arith.ValuesOf(b, at), 2, false)
}

// rowOfTiles counts how many tiles lie before this one along the loops that do not move through an operand.
func rowOfTiles(b *ir.Builder, tile *nest.Nest, o nest.Operand) ir.Size {
	output, count := tile.Core.Outputs()[0], ir.StaticSize(0)
	for dim, subscript := range output.Map.Results {
		if loop, ok := subscript.AsDim(); ok && !o.Moves(loop) {
			count = affine.Add(b, count, affine.FloorDiv(b, offsetWithin(b, output.Value, nil, dim), ir.StaticSize(tile.Schedule.Tile[loop])))
		}
	}
	return count
}

// offsetWithin returns where a dimension of a view starts in a whole, or without one in all that it was cut from.
func offsetWithin(b *ir.Builder, view, whole *ir.Value, dim int) ir.Size {
	offset := ir.StaticSize(0)
	for view != whole && view.DefinedBy(memref.SubView) != nil && view.Op().Operand(0).Type().Rank() == view.Type().Rank() {
		offset, view = affine.Add(b, offset, memref.SliceOf(view.Op()).Offsets[dim]), view.Op().Operand(0)
	}
	return offset
}
