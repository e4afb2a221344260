package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/target"
)

// RegisterTile is what the innermost loop computes at once: some rows along one loop, each of some vectors along another.
type RegisterTile struct {
	Vector, Row int // either may be None
	Width, Rows int64
	Cycles      float64 // for the whole nest

	whole loopSet // short loops that the tile takes whole: see records.go
}

// These bound the size of the code, and with it the time to compile.
const (
	// maxVectors in a row are as many accumulators as sixteen registers hold beside the inputs.
	maxVectors = 12
	// A tile that comes later is larger, and must take under this part of the best time to earn its code.
	earnsItsCode = 0.998
	// maxReductionWork is the most instructions in one step of a reduction's tile.
	maxReductionWork = 192
	// A tile that keeps nothing in registers needs only enough vectors, and instructions, to hide its loop.
	maxElementwiseVectors, maxElementwiseWork = unrollSteps, 3 * longStep
	// maxSharingWork is the same for rows that share a part of their work, of which more are better.
	maxSharingWork = 4 * maxElementwiseWork
	// maxPackingVectors is the same for a copy, which takes just a load and a store for each.
	maxPackingVectors = 2 * maxElementwiseVectors
)

// maxTemporaries is about the most values that a long body has alive at once.
const maxTemporaries = 3

func (m *model) bestTile() RegisterTile {
	best := RegisterTile{Vector: None, Row: None, Width: 1, Rows: 1, Cycles: math.Inf(1)}
	m.eachTile(func(tile RegisterTile) {
		if tile.Cycles < earnsItsCode*best.Cycles {
			best = tile
		}
	})
	return best
}

// RankTiles returns the tiles of vectors that fit in the registers, the fastest first.
func RankTiles(p *Problem, cpu target.CPU) (tiles []RegisterTile) {
	newModel(p, &cpu).eachTile(func(tile RegisterTile) {
		if tile.Vector != None {
			tiles = append(tiles, tile)
		}
	})
	slices.SortStableFunc(tiles, func(a, b RegisterTile) int {
		return cmp.Or(cmp.Compare(a.Cycles, b.Cycles), a.Vector-b.Vector, a.Row-b.Row)
	})
	return tiles
}

// eachTile prices every tile that fits in the registers, from the inner loops to the outer and from small to large.
func (m *model) eachTile(visitLegal func(RegisterTile)) {
	visit := func(tile RegisterTile) {
		if float64(tile.Width*tile.Rows)*m.product(tile.whole.has) <= MaxTilePoints {
			visitLegal(tile)
		}
	}
	for vector := m.lastLoop(); vector >= None; vector-- {
		if !m.canVectorize(vector) {
			continue
		}
		m.eachTileAlong(vector, 0, visit)
		if whole := m.wholeLoops(vector); whole != 0 {
			m.eachTileAlong(vector, whole, visit)
		}
		if short := m.shortRows(vector); short != 0 {
			m.eachTileAlong(vector, short, visit)
		}
		m.eachFoldedTile(vector, visit)
	}
}

func (m *model) eachTileAlong(vector int, whole loopSet, visit func(RegisterTile)) {
	m.eachTileOver(vector, None, whole, visit)
	for row := m.lastLoop(); row >= 0; row-- {
		if row != vector && !whole.has(row) && m.canHaveRows(row) {
			m.eachTileOver(vector, row, whole, visit)
		}
	}
}

func (m *model) eachTileOver(vector, row int, whole loopSet, visit func(RegisterTile)) {
	c := m.newCosting(vector, row, whole)
	narrowest, widest := m.widthRange(vector)
	if c.streamsShortRows() {
		narrowest, c.mostRows = widest, 1
	}
	for width := narrowest; width <= widest; width += m.lanes {
		least, most := c.rowRange(ceilDiv(width, m.lanes))
		for rows := least; rows <= most; rows++ {
			visit(RegisterTile{Vector: vector, Row: row, Width: width, Rows: rows, Cycles: c.cycles(width, rows), whole: whole})
		}
	}
}

// shortRows returns a parallel loop of a reduction that is too short to give a tile enough rows, such as the filters
// of one group. A tile may take it whole, and have rows along another loop too.
func (m *model) shortRows(vector int) loopSet {
	if !m.Reduces() || vector == None || m.reducesAlong(vector) || m.NumParallel() < 3 || m.group() > 1 {
		return 0
	}
	for loop := m.NumParallel() - 1; loop >= 0; loop-- {
		size, panel := m.Loops[loop].Size, m.panelAlong(vector)
		if loop != vector && size > 1 && size <= mostInterleaved && panel != nil && !panel.Moves(loop) && !m.packs(panel, vector) {
			return 1 << loop
		}
	}
	return 0
}

// streamsShortRows reports whether the nest sums the rows of a large operand, which follow one another and each
// fit in a tile. A tile of one whole row then reads it from end to end, as the hardware's prefetchers like best.
func (c *costing) streamsShortRows() bool {
	if !c.reduces || c.vector == None || c.reducesAlong(c.vector) || c.Loops[c.vector].Size == ir.Dynamic {
		return false
	}
	o, length := c.panelAlong(c.vector), c.Size(c.vector)
	isStream := o != nil && o.Contiguous(c.vector) && o.Strides[c.lastLoop()] == length && c.reuse(o) == 1 && c.outgrows(o, c.l2Budget())
	vectors := ceilDiv(length, c.lanes)
	return isStream && !o.Constant && c.Operands[c.output()].Contiguous(c.vector) && vectors >= unrollSteps && vectors <= maxVectors && c.fits(vectors, 1)
}

func (m *model) canVectorize(loop int) bool {
	if panel := slices.IndexFunc(m.Loops, func(l Loop) bool { return l.Panel != 0 }); panel >= 0 {
		return loop == panel
	}
	if loop == None {
		return true
	}
	return m.canTile(loop) && (!m.reducesAlong(loop) || m.Reorderable && m.group() == 1)
}

// canHaveRows allows rows along any parallel loop, and along the last reduction, where they keep their order.
func (m *model) canHaveRows(loop int) bool {
	return m.canTile(loop) && (!m.reducesAlong(loop) || loop == m.lastLoop())
}

func (m *model) canTile(loop int) bool { return m.Size(loop) > 1 && !m.Loops[loop].Repeats }

func (m *model) widthRange(vector int) (narrowest, widest int64) {
	switch {
	case vector == None:
		return 1, 1
	case m.fillsPanel(vector):
		return m.Loops[vector].Panel, m.Loops[vector].Panel
	}
	if m.streamsManyConstants(vector) {
		return m.lanes, m.lanes
	}
	return m.lanes, min(maxVectors*m.lanes, roundUp(m.Size(vector), m.lanes))
}

// streamsManyConstants reports whether the nest reads more constants than a product's weights and scales, and each but a few times.
// Each vector of a tile has a panel of its own in each of them, and the CPU's prefetchers cannot follow so many short streams.
func (m *model) streamsManyConstants(vector int) bool {
	count := 0
	for i := range m.Operands {
		if o := &m.Operands[i]; o.Constant && m.packs(o, vector) && o.Moves(vector) && m.reuse(o) < packReuse {
			count++
		}
	}
	return count > 2
}

// rowRange returns the numbers of rows worth trying beside the given number of vectors. It may be empty.
func (c *costing) rowRange(vectors int64) (least, most int64) {
	switch {
	case c.transposes && c.whole != 0:
		return 1, 0
	case c.transposes && c.squaresFit(vectors):
		rows := min(c.squareSide(), c.Size(c.row))
		return rows, rows
	case c.transposes || c.reducesAlong(c.row):
		return 1, 0
	case c.row == None:
		least, most = 1, 1
	default:
		least, most = 2, min(c.Size(c.row), c.mostRows)
	}
	for most > 0 && !c.fits(vectors, most) {
		most--
	}
	return least, most
}

// squareSide returns how many vectors are transposed at a time. Those of narrow elements hold several squares each.
func (m *model) squareSide() int64 {
	const groupBytes = 16 // within which shuffles are cheap
	if m.LaneBytes < wordBytes {
		return min(m.lanes, groupBytes/int64(m.LaneBytes))
	}
	return m.lanes
}

// squaresFit reports whether a tile may transpose so many squares of vectors side by side.
// A reduction must keep half of the registers for its other values.
func (c *costing) squaresFit(squares int64) bool {
	if squares == 1 || c.fillsPanel(c.vector) {
		return true
	}
	return squares == 2 && (!c.reduces || squares*c.squareSide() <= int64(c.cpu.VectorRegisters)/2)
}

// fits reports whether a tile's accumulators, and the inputs that it holds while it walks over them, fit in registers.
func (c *costing) fits(vectors, rows int64) bool {
	size := vectors * rows
	switch {
	case c.fillsPanel(c.vector):
		return rows == 1 || size <= maxPackingVectors
	case size == 1:
		return true
	case c.sharesWork() && vectors*c.wholeResults == 1:
		return rows <= maxStreams && c.workOf(rows) <= maxSharingWork
	case !c.reduces:
		return size*c.wholeResults <= maxElementwiseVectors && vectors*c.wholeResults*c.workOf(rows) <= maxElementwiseWork
	}
	size *= c.wholeResults
	inputs := size/max(vectors, rows, c.wholeResults) + 1 // the shorter sides stay, and the longest passes through one register
	if c.cpu.MultipliesByLane {
		inputs = vectors + rows*c.wholeResults // each row's scalars come a vector at a time
	}
	if c.wholeTerms > 1 {
		inputs = size * c.wholeTerms // all the terms of a record are picked out at once
	}
	temporaries := min(c.work-1, maxTemporaries)
	return size*c.outputs+inputs+temporaries <= int64(c.cpu.VectorRegisters) && size*c.wholeTerms*c.work <= maxReductionWork
}
