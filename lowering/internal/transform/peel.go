package transform

import (
	"math/bits"
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
	"github.com/kiln/kiln/lowering/schedule"
	"github.com/kiln/kiln/target"
)

// Peel replaces a nest with loops over its register tiles along one parallel loop, and returns the nests within them.
// The last tiles are peeled off, so that every tile has a static size, but for one last vector under a mask:
//
//	nest { matmul 14x20xK }   =>   for %m step 5 { nest { matmul 5x20xK } }; nest { matmul 4x20xK }
func Peel(op *ir.Op, loop int) (tiles []*ir.Op) {
	n := nest.View(op)
	n.Schedule.Order = slices.DeleteFunc(n.Schedule.Order, func(other int) bool { return other == loop })
	EachTile(ir.Before(op), n, loop, nil, func(b *ir.Builder, tile *nest.Nest, first bool, _ []*ir.Value) []*ir.Value {
		if !first && !n.Sizes[loop].IsStatic() {
			keepShort(tile)
		}
		tiles = append(tiles, tile.Build(b))
		return nil
	})
	op.Erase()
	return tiles
}

// keepShort spares a tile at the edge of a dynamic loop the code that only pays in one that runs often.
func keepShort(n *nest.Nest) {
	inEachStep := func(ahead nest.Prefetch) bool { return ahead.Operand < n.Core.Inputs || !n.Reduces() }
	n.Schedule.Unroll, n.Schedule.Prefetch = 0, slices.DeleteFunc(slices.Clone(n.Schedule.Prefetch), inEachStep)
}

// A TileBody builds the work of one tile, and returns what it makes of the carried values. The first tiles are the largest.
type TileBody func(b *ir.Builder, tile *nest.Nest, first bool, carried []*ir.Value) []*ir.Value

// EachTile builds the loops over the register tiles of one loop of a nest. It returns them, and the values that they carry out.
func EachTile(b *ir.Builder, n *nest.Nest, loop int, carried []*ir.Value, body TileBody) (loops []*ir.Op, results []*ir.Value) {
	s := n.Schedule
	for i, r := range cover(b, n, loop) {
		sp := Span{Loop: loop, Offset: r.start, Size: ir.StaticSize(r.size), Tile: min(r.size, s.Tile[loop])}
		afterWholeTiles := !r.masked && s.Tails[loop] != nest.None && loop == s.Vector && loop < n.Parallel()
		if i == 0 || afterWholeTiles {
			sp.Multiple = s.Tile[loop]
		}
		if r.start.IsStatic() && r.end.Is(r.start.Const+r.size) {
			carried = body(b, Slice(b, n, sp), i == 0, carried)
			continue
		}
		bounds := arith.ValuesOf(b, []ir.Size{r.start, r.end, sp.Size})
		built := scf.BuildFor(b, bounds[0], bounds[1], bounds[2], carried, func(b *ir.Builder, iv *ir.Value, carried []*ir.Value) []*ir.Value {
			sp.Offset = ir.Size{Value: iv}
			if r.masked {
				sp.Size = affine.Sub(b, n.Sizes[loop], sp.Offset)
			}
			tile := Slice(b, n, sp)
			if r.masked {
				tile.Schedule.Lanes = r.size
			}
			return body(b, tile, i == 0, carried)
		})
		loops, carried = append(loops, built.Op), built.Results()
	}
	return loops, carried
}

// A run is a loop over tiles of one size.
type run struct {
	start, end ir.Size
	size       int64
	masked     bool // it has at most one tile, which is what is left of the loop, in one vector of that size
}

// covering is the runs that cover a loop, as far as next.
type covering struct {
	b           *ir.Builder
	next, total ir.Size
	runs        []run
}

func (c *covering) add(size int64, end ir.Size, masked bool) {
	if end != c.next {
		c.runs, c.next = append(c.runs, run{c.next, end, size, masked}), end
	}
}

// fill adds as many whole tiles as fit.
func (c *covering) fill(size int64) {
	total, next := ir.DimExpr(0), ir.DimExpr(1)
	c.add(size, affine.BuildApply(c.b, total.Sub(next).FloorDiv(size).Times(size).Add(next), c.total, c.next), false)
}

func cover(b *ir.Builder, n *nest.Nest, loop int) []run {
	c := covering{b: b, total: n.Sizes[loop]}
	tile, tail, isVector := n.Schedule.Tile[loop], n.Schedule.Tails[loop], loop == n.Schedule.Vector
	if c.total.IsStatic() {
		tail = c.total.Const % tile
	}
	switch {
	case c.total.IsStatic() && !isVector:
		for _, piece := range schedule.Pieces(c.total.Const, tile, !transposesAlong(n, loop)) {
			c.add(piece.Size, ir.StaticSize(c.next.Const+piece.Size*piece.Count), false)
		}
	case tail == 0:
		c.add(tile, c.total, false)
	case tail != nest.None:
		c.fill(tile)
		c.add(tail, c.total, false)
	case isVector:
		c.coverLanes(n, tile)
	default:
		c.coverRows(tile, loop < n.Parallel() && n.Reduces() && !transposesAlong(n, loop))
	}
	return c.runs
}

// coverLanes covers a vector loop of unknown length: with tiles, then with single vectors, and then with a mask or with scalars.
func (c *covering) coverLanes(n *nest.Nest, tile int64) {
	lanes, cpu := n.Schedule.Lanes, config.Of(n.Op).Target
	c.fill(tile)
	if tile > lanes {
		c.fill(lanes)
	}
	// In the rows of a product, a last vector that is at most half full is worth code of its own.
	halves := cpu.HalvesAreCheaper() && lanes > 2 && n.Parallel() > 1 && n.Reduces() && n.Schedule.Vector < n.Parallel()
	switch half := lanes / 2; {
	case tile == 1 || !canMask(n, cpu):
		// A vector of narrow elements would leave too many to the scalars.
		for size := lanes / 4; size >= 4 && lanes > int64(cpu.Lanes(32)); size /= 4 {
			c.fill(size)
		}
		c.add(1, c.total, false)
	case halves:
		left := affine.Sub(c.b, c.total, c.next)
		c.runs = append(c.runs, run{c.next, affine.Sub(c.b, c.total, ir.StaticSize(half)), lanes, true})
		c.next = affine.BuildApply(c.b, ir.DimExpr(0).Plus(half-1).FloorDiv(lanes).Times(lanes).Add(ir.DimExpr(1)), left, c.next)
		c.add(half, c.total, true)
	default:
		c.add(lanes, c.total, true)
	}
}

// coverRows covers any other loop of unknown length, with tiles that halve.
func (c *covering) coverRows(tile int64, accumulates bool) {
	size := tile
	if tile >= 4 && accumulates {
		// One or two rows alone wait on their accumulators, so they share out the last whole tile: 13 by 6 is 6, 4, 3.
		tiles := func(less int64) *ir.AffineExpr { return ir.DimExpr(0).Plus(-less).FloorDiv(tile) }
		end := affine.BuildApply(c.b, tiles(3).Add(tiles(0)).Sub(tiles(1)).Times(tile), c.total)
		c.add(tile, affine.Greatest(c.b, end, c.next), false)
		c.fill(tile/2 + 1)
		size = tile / 2
	}
	for ; size > 1; size = 1 << (bits.Len64(uint64(size-1)) - 1) {
		c.fill(size)
	}
	c.add(1, c.total, false)
}

// canMask reports whether lanes that do not exist can be left out of every access, and do no harm in between.
func canMask(n *nest.Nest, cpu target.CPU) bool {
	loop := n.Schedule.Vector
	for o := range n.Buffers {
		sideBySide := o.PanelWidth(loop) != 0 || o.IsContiguous(loop)
		hasMaskedForm := o.Elem().Bytes() >= 4 || cpu.MaskRegisters
		if o.Moves(loop) && !(sideBySide && hasMaskedForm) {
			return false
		}
	}
	for s := range n.Stages {
		if !s.IsMaskable() {
			return false
		}
	}
	return cpu.MaskedMemory
}

// transposesAlong reports whether the core reads or writes an operand in squares, which want full tiles of the loop.
func transposesAlong(n *nest.Nest, loop int) bool {
	if n.Reduces() && loop < n.Parallel() {
		return false
	}
	return slices.ContainsFunc(n.Core.Operands, func(o nest.Operand) bool { return o.Moves(n.Schedule.Vector) && o.IsContiguous(loop) })
}
