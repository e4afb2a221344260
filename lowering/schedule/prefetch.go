package schedule

import (
	"slices"

	"github.com/kiln/kiln/target"
)

// tilesAhead is how far to prefetch where one tile is over before a line arrives.
const tilesAhead = 2

// SlowWork is the number of instructions behind which a cache line can arrive, or a division be done.
const SlowWork = 8

func (m *model) prefetch(operand, loop int, distance int64) {
	m.Prefetch = append(m.Prefetch, Prefetch{Operand: operand, Loop: loop, Distance: distance})
	m.because("operand %d is prefetched %d steps of loop %d ahead, to be in cache when its tile starts", int64(operand), distance, int64(loop))
}

// prefetchPanel helps a packed block out of the L2 cache where each step takes several
// lines of it. Intel's own prefetcher falls behind at that rate, and AMD loses about a hundredth.
func (m *model) prefetchPanel(panel *Operand, tile RegisterTile) {
	const severalLines, stepsAhead = 3 * target.CacheLine, 8
	isWide := tile.Width*int64(m.LaneBytes) >= severalLines && panel.Bytes >= m.LaneBytes
	wellBeyondL1 := 4 * m.l1
	if isWide && panel.Moves(m.lastLoop()) && m.outgrows(panel, wellBeyondL1) {
		m.prefetch(m.position(panel), m.lastLoop(), stepsAhead)
	}
}

// Both are empirical.
const (
	// coldReuse is how often an element must be read for its one journey from memory to cost about a twentieth.
	coldReuse = 256
	// roomyL2 holds two packed blocks that are still large enough.
	roomyL2 = 1 << 20
)

// waitsFor reports whether the arithmetic would wait long for a packed panel, and that can be helped. A constant one is
// mostly a layer's weights, which the other layers have pushed out of the caches. A dynamic loop may have few steps.
func (m *model) waitsFor(panel *Operand) bool {
	known := m.product(func(loop int) bool { return !panel.Moves(loop) && !isDynamic(m.Loops[loop]) })
	isOneMatrix := !slices.ContainsFunc(m.Order, func(loop int) bool { return loop != m.Vector && panel.Moves(loop) })
	return panel.Constant && isOneMatrix && known <= coldReuse && m.l2 >= roomyL2 && m.outgrows(panel, m.l2Budget()/2)
}

// prefetchWeights fetches the next block of such a panel while this one is in use.
func (m *model) prefetchWeights(tile RegisterTile) {
	panel, block := m.panel(), m.BlockSize(tile.Vector)
	if block == 0 || block > MaxDistance || panel == nil || !m.packs(panel, tile.Vector) || !m.waitsFor(panel) || m.reuse(panel) <= float64(tile.Rows) {
		return
	}
	m.Prefetch = append(m.Prefetch, Prefetch{Operand: m.position(panel), Loop: tile.Vector, Distance: block, InTurns: true})
	m.because("the tiles take turns to prefetch the next block of operand %d, which would otherwise come from memory all at once", int64(m.position(panel)))
}

// prefetchOutput fetches the next tile of an output that the packed block has pushed out of the L2 cache.
func (m *model) prefetchOutput(tile RegisterTile) {
	if output := &m.Operands[m.output()]; output.Contiguous(tile.Vector) && m.outgrows(output, m.l2Budget()) {
		m.prefetch(m.output(), tile.Vector, tile.Width)
	}
}

// prefetchPanelSource runs ahead of the packing of a block. Its rows are too short for the CPU's own prefetcher.
func (m *model) prefetchPanelSource(tile RegisterTile) {
	beyondL1 := 2 * m.l1
	if !m.fillsPanel(tile.Vector) || tile.Row == None || !m.outgrows(&m.Operands[0], beyondL1) {
		return
	}
	for i := range m.output() {
		if m.Operands[i].Contiguous(tile.Vector) {
			m.prefetch(i, tile.Row, tilesAhead*tile.Rows)
		} else {
			m.prefetch(i, tile.Vector, tile.Width)
		}
	}
}

// prefetchNextBlock lets an op that is slow to compute fetch the block of rows that comes next.
// The quick ops before and after it then find their rows in cache. A block beyond the L1 cache is fetched
// only if it is read, and if it finds room in the L2 cache beside this block and the results.
func (m *model) prefetchNextBlock(tile RegisterTile) {
	for i := range m.Operands {
		o, room := &m.Operands[i], m.l1Budget()
		if !o.Output {
			room = m.l2Budget() / 2
		}
		if m.Work >= SlowWork && o.Continued && o.Contiguous(tile.Vector) && !m.outgrows(o, room) {
			m.prefetch(i, tile.Vector, int64(m.elements(o)))
		}
	}
}
