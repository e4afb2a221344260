package schedule

import (
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/target"
)

// The most rows of the output for which the panel is read in place. All are empirical:
// with AVX-512, 10×2048×1024 runs twice as fast in place as packed.
const (
	inPlaceRows       = 64  // where a vector is a cache line
	inPlaceSpreadRows = 256 // there, if the panel's rows are whole lines apart and do not share a set
	inPlaceNarrowRows = 32  // with narrower vectors
)

// These are empirical too.
const (
	// fewRows of the output take too little arithmetic to hide a prefetch behind.
	fewRows = maxStreams / 2
	// streamDepth is the number of the panel's rows that are taken at a time if several tiles read them from L1.
	streamDepth = 4 * maxStreams
	// crowdedDepth is the same for rows that share a few sets. With AVX2, 10×2048×1024 then runs 1.5 times as fast as packed.
	crowdedDepth = 2 * maxStreams
	// streamAhead is the least distance in bytes at which those rows are prefetched.
	streamAhead = 4 * target.CacheLine
	// lightWork is the most instructions for each vector with which a nest is bound by memory.
	lightWork = 2
	// A row on its own needs rowVectors accumulators to keep up with memory, and shortestRow bytes to hide combining them.
	rowVectors, shortestRow = 4, target.CacheLine
)

// streamsInPlace reports whether a panel is better read where it lies. Prefetches then hide its
// way from memory behind the arithmetic, while a copy waits for it. Once it is in L2 its rows are
// slower to read than a packed block, and much slower if short pieces of them fall into a few sets of L1.
func (m *model) streamsInPlace(o *Operand) bool {
	last, rows := m.lastLoop(), m.reuse(o)
	switch {
	case m.cpu.Arch != target.AMD64:
		return false // the gain is known only for x86's prefetchers
	case o.Bytes < m.LaneBytes || o.Work > 0 || last != m.NumParallel():
		return false
	case rows > inPlaceNarrowRows && m.isCrowdedStrip(o):
		return false
	case m.vectorIsLine():
		keepsToLines := o.mayStepBy(last, target.CacheLine) // or most loads take two lines
		return rows <= inPlaceRows || rows <= inPlaceSpreadRows && keepsToLines && !m.sharesSets(o, last)
	}
	return rows <= inPlaceNarrowRows && m.outgrows(o, m.l2Budget()) && (rows > maxStreams || !m.crowdsSets(o))
}

// isCrowdedStrip reports whether a panel is a few columns of a wide matrix, as a tile that the user wrote has. It is too small
// to be streamed, and yet not in cache when it is read again, since its lines fall into a few sets even of the L2 cache.
func (m *model) isCrowdedStrip(panel *Operand) bool {
	stride := panel.Strides[m.lastLoop()]
	return stride != ir.Dynamic && 2*m.elements(panel) <= float64(stride*m.Size(m.lastLoop())) && m.crowdsSets(panel) && !m.outgrows(panel, m.l2Budget())
}

// crowdsSets reports whether the rows of a panel may all fall into one or two sets of the L1 cache.
func (m *model) crowdsSets(panel *Operand) bool { return panel.mayStepBy(m.lastLoop(), m.setStride/2) }

// blockStream handles a large operand that is read too seldom to pack. Walking
// down its columns would touch a page for each cache line, so the nest takes a
// few rows at a time, from end to end, and adds them to the output.
func (m *model) blockStream(panel *Operand, tile RegisterTile) {
	reduction, rows := m.NumParallel(), m.reuse(panel)
	stride := panel.Strides[reduction]
	isNarrow := stride != ir.Dynamic && stride <= 2*tile.Width // so that its columns are streams already
	if reduction != m.lastLoop() || isNarrow {
		return
	}
	for loop := range m.NumParallel() {
		if loop != m.Vector && panel.Moves(loop) {
			m.block(loop, m.Tile[loop], "so that one matrix is streamed at a time")
		}
	}
	m.block(m.Vector, int64(float64(m.l2Budget())/rows)/int64(m.LaneBytes), "so that the output stays in the L2 cache")
	inPlace := rows > fewRows && m.streamsInPlace(panel)
	switch streams := int64(m.cpu.Core.Streams); {
	case streams > 0 && rows > fewRows:
		m.block(reduction, streams, "so that the hardware prefetches all of these rows of the large operand")
		if m.sharesSets(panel, reduction) {
			m.takeTilesInTurn(panel) // what is fetched early would be evicted again
		} else {
			m.prefetchStream(panel, tile.Width)
		}
	case inPlace && m.crowdsSets(panel) && (!m.vectorIsLine() || rows <= float64(tile.Rows)):
		// A piece of such rows cannot wait in L1 for a second tile, so each row of tiles makes a pass of its own.
		m.block(reduction, crowdedDepth, "so that these rows of the large operand are streamed from end to end")
		m.prefetch(m.position(panel), m.Vector, max(tilesAhead*tile.Width, streamAhead/int64(panel.Bytes)))
	case inPlace:
		// Rows that are whole pages apart can use only one line of the L2 cache for each page that it holds.
		room := m.l2
		if m.sharesSets(panel, reduction) {
			room = m.l2Budget()
		}
		m.block(reduction, room/pageBytes, "so that these rows of the large operand stay in the L2 cache")
		m.prefetchStream(panel, tile.Width)
	case rows <= float64(tile.Rows):
		m.block(reduction, maxStreams, "so that each row of the large operand is streamed from end to end")
		if tile.Rows == 1 && m.remainingWork(m.Vector) <= lightWork {
			m.Tile[m.Vector], m.Unroll = min(tile.Width, int64(target.CacheLine/panel.Bytes)), maxStreams
			m.because("the tile is then cut to %d elements, so that all these rows advance together", m.Tile[m.Vector])
		}
	case m.sharesSets(panel, reduction):
		// Such rows cannot wait in L1 for a second tile unless they and the output's get half of the ways each.
		turns := m.l1Ways / 2 / unrollSteps
		m.block(reduction, turns*unrollSteps, "so that these rows and the output's fit in one set of the L1 cache")
	default:
		m.block(reduction, streamDepth, "so that the large operand is streamed once, and the output not too often")
		m.prefetchStream(panel, max(tilesAhead*tile.Width, streamAhead/int64(panel.Bytes)))
	}
}

// rowByRow returns the given tile, or one of a single row if the nest reduces the rows of a large operand and
// waits for memory. Several short rows at once jump back and forth within a page, which throws the hardware's
// prefetchers off. One row after another is a single stream, and as fast as any way to read the operand.
func (m *model) rowByRow(tile RegisterTile) RegisterTile {
	last := m.lastLoop()
	if !m.Reduces() || last != m.NumParallel() || !m.canVectorize(last) || tile.Vector == last && tile.Row == None {
		return tile
	}
	var stream *Operand
	loads := 0
	for i := range m.Operands {
		o := &m.Operands[i]
		switch {
		case o.Outer || !o.Moves(last):
			continue
		case !o.Contiguous(last) || o.Constant && m.reuse(o) == 1: // a constant is packed into one stream anyway
			return tile
		case m.reuse(o) == 1:
			stream = o
		case m.outgrows(o, m.l1Budget()):
			return tile // rows that share its loads save as much as they cost
		}
		loads++
	}
	if stream == nil || isDynamic(m.Loops[last]) {
		return tile
	}
	ports, rowBytes := m.cpu.Core.Ports, m.Size(last)*int64(stream.Bytes)
	repays := m.outgrows(stream, m.l2)
	if m.hasDynamicResults() {
		repays = maxStreams*rowBytes <= pageBytes // such rows lose nothing if the operand is in cache after all
	}
	cycles := max(float64(m.Work)/float64(ports.FMA), float64(loads)/float64(ports.Load))
	keepsUp := 2*cycles <= float64(m.lanes*int64(stream.Bytes))/distantBytesPerCycle && rowBytes >= shortestRow
	isOwnStream := rowBytes >= pageBytes && !m.outgrows(stream, int64(m.cpu.L3))
	if !repays || !keepsUp || isOwnStream {
		return tile
	}
	width := min(rowVectors, ceilDiv(m.Size(last), unrollSteps*m.lanes)) * m.lanes // a short row overlaps the next, and has less to combine
	return RegisterTile{Vector: last, Row: None, Width: width, Rows: 1, Cycles: tile.Cycles}
}

// prefetchStream fetches each row of the panel so many elements ahead.
func (m *model) prefetchStream(panel *Operand, distance int64) {
	m.prefetch(m.position(panel), m.Vector, distance)
	m.takeTilesInTurn(panel)
}

// takeTilesInTurn lets the tiles that share a piece of the panel follow one another.
func (m *model) takeTilesInTurn(panel *Operand) {
	if n := len(m.Order); n >= 2 && !panel.Moves(m.Order[n-2]) {
		m.Order[n-2], m.Order[n-1] = m.Order[n-1], m.Order[n-2]
	}
}
