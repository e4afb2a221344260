package schedule

import (
	"cmp"

	"github.com/kiln/kiln/ir"
)

// A contraction has one input that moves along the vector loop, the panel, and
// one whose elements are broadcast. A block of the panel, packed, stays in the L2
// cache and streams through the core in order. The few rows of the other input
// that one row of tiles needs stay in L1 as they are, and the output is walked row by row.

const (
	// packReuse is how often an operand that is already contiguous must be read for a copy to pay.
	packReuse = 24
	// distantBytes is about the most that one core can count on in a shared L3 cache.
	distantBytes = 8 << 20
	// deepestCopy is the most terms that a packed operand other than the panel holds.
	deepestCopy = 2048
	// streams is the number of rows that the prefetchers can follow, and that one set of the L1 cache can hold.
	streams = 8
)

func (m *model) chooseBlocks(shape tileShape) {
	if shape.vector == None {
		return
	}
	if !m.reduces() {
		m.blockTransposes(shape)
		m.prefetchPanelSource(shape)
		m.prefetchNextBlock(shape)
		return
	}
	var panel *Operand
	for i := range m.Operands {
		if o := &m.Operands[i]; !o.Outer && o.moves(shape.vector) && (panel == nil || m.reuse(o) > m.reuse(panel)) {
			panel = o
		}
	}
	switch {
	case panel == nil || m.Loops[shape.vector].Reduction:
		m.orderDotProducts()
	case m.packs(panel, shape.vector):
		m.blockPanel(panel, shape)
	case m.footprint(panel) > float64(m.target.L2)/2:
		m.blockStream(panel, shape)
	}
	m.blockOtherPacks(panel, shape)
}

// block adds a cache tile of at most the given size, evened out over the loop and rounded to whole register tiles.
func (m *model) block(loop int, most int64, why string) int64 {
	unit := m.Tile[loop]
	if last := len(m.Loops) - 1; loop == last && m.Loops[loop].Reduction && most >= 16 {
		unit *= 4 * max(m.Group, 1) // whole turns of the unrolled loop
	}
	size, total := max(most/unit, 1)*unit, m.Loops[loop].Size
	if total != ir.Dynamic {
		if size >= total {
			return total
		}
		size = roundUp(ceilDiv(total, ceilDiv(total, size)), unit)
	}
	m.Blocks = append(m.Blocks, Block{loop, size})
	m.because("loop %d is tiled by %d, "+why, int64(loop), size)
	return size
}

// blockPanel sizes the packed block to half of the L2 cache.
func (m *model) blockPanel(panel *Operand, shape tileShape) {
	bytes := max(int64(panel.Bytes), int64(m.LaneBytes)/max(m.Group, 1))
	room := int64(m.target.L2) / 2 / bytes
	if panel.Constant && m.reuse(panel) <= float64(shape.rows) {
		return // it is read once, from end to end
	}
	for loop := range m.numParallel() {
		if loop != shape.vector && panel.moves(loop) {
			m.block(loop, 1, "so that one panel is packed at a time")
		}
	}
	// The block is 256 columns or 1 KiB wide, or as deep as lets eight rows of the other input take a quarter of L1.
	// A narrow or constant panel may be deeper, which saves passes over the output.
	shallow := int64(m.target.L1) / 4 / bytes / 8
	depth := max(shallow, min(room/min(256, 1024/bytes), 4*shallow))
	if panel.Constant || m.size(shape.vector)*depth < room {
		columns := 2 * shape.width
		if m.depth() <= float64(min(room/shape.width, 8*shallow)) {
			columns = shape.width // which is enough if it spares the reduction its blocks
		}
		depth = max(depth, min(room/min(m.size(shape.vector), columns), 8*shallow))
	} else if m.footprint(&m.Operands[m.output()]) > distantBytes {
		depth, room = max(depth, 2*shallow), room+room/2 // each pass over the output goes to memory
	} else if m.depth() <= 1.5*float64(depth) {
		depth += depth / 2
	}
	at := len(m.Blocks)
	depth = m.blockDepth(depth, "so that the rows of one tile stay in the L1 cache")
	depthBlocks := append([]Block(nil), m.Blocks[at:]...)
	m.Blocks = m.Blocks[:at]
	m.block(shape.vector, room/depth, "so that a packed block stays in the L2 cache")
	if other := m.packedRows(shape); other != nil && len(m.Blocks) > at {
		// Its copy is costly, so it is made once for all the blocks of the panel, and waits for them in L3.
		columns := m.Blocks[at]
		m.keptRows = other
		m.Blocks = append(m.Blocks[:at], depthBlocks...)
		m.block(shape.row, 2*int64(m.target.L2)/depth/max(int64(other.Bytes), bytes), "to bound the packed rows")
		m.Blocks = append(m.Blocks, columns)
	} else {
		m.Blocks = append(m.Blocks, depthBlocks...)
	}
	m.prefetchPanel(panel, shape)
	if output := m.output(); m.footprint(&m.Operands[output]) > float64(m.target.L2)/2 && m.Operands[output].contiguous(shape.vector) {
		m.Prefetch = append(m.Prefetch, Prefetch{output, shape.vector, shape.width})
	}
}

// packedRows returns the input, if any, that gives each row of a tile its scalars and is transposed at run time.
func (m *model) packedRows(shape tileShape) *Operand {
	for _, i := range m.Pack {
		if o := &m.Operands[i]; !o.Constant && !o.moves(shape.vector) && o.contiguous(shape.row) && m.BlockSize(shape.row) == 0 &&
			m.product(func(loop int) bool {
				return o.moves(loop) && !m.Loops[loop].Reduction && loop != shape.row && m.BlockSize(loop) != 1
			}) == 1 {
			return o
		}
	}
	return nil
}

// blockDepth tiles the reductions, from the outermost, to about the given number of terms, which it returns.
func (m *model) blockDepth(most int64, why string) int64 {
	depth := int64(min(m.depth(), 1<<40))
	for loop := m.numParallel(); loop < len(m.Loops) && (depth > most || m.Loops[loop].Size == ir.Dynamic); loop++ {
		inner := max(depth/m.size(loop), 1)
		if depth = inner * m.block(loop, most/inner, why); !m.Reorderable {
			break
		}
	}
	return depth
}

// blockStream handles a large operand that is read too seldom to pack. Walking
// down its columns would touch a page for each cache line, so the nest takes a
// few rows at a time, from end to end, and adds them to the output.
func (m *model) blockStream(panel *Operand, shape tileShape) {
	first := m.numParallel()
	if stride := panel.Strides[first]; first != len(m.Loops)-1 || stride != ir.Dynamic && stride <= 2*m.Tile[m.Vector] {
		return
	}
	for loop := range first {
		if loop != m.Vector && panel.moves(loop) {
			m.block(loop, m.Tile[loop], "so that one matrix is streamed at a time")
		}
	}
	m.block(m.Vector, int64(float64(m.target.L2)/2/m.reuse(panel))/int64(m.LaneBytes), "so that the output stays in the L2 cache")
	switch {
	case m.reuse(panel) > streams/2 && m.streamsInPlace(panel):
		// Rows that are whole pages apart can use only one line of the L2 cache for each page that it holds.
		rows := int64(m.target.L2) / 4096
		if m.sharesSets(panel, first) {
			rows /= 2
		}
		m.block(first, rows, "so that these rows of the large operand stay in the L2 cache")
		m.prefetchStream(panel, shape.width)
	case m.reuse(panel) <= float64(shape.rows):
		m.block(first, streams, "so that each row of the large operand is streamed from end to end")
		if shape.rows == 1 && m.remainingWork(m.Vector) <= 2 {
			m.Tile[m.Vector], m.Unroll = min(shape.width, int64(m.target.CacheLine/panel.Bytes)), streams
			m.because("the tile is then cut to %d elements, so that all these rows advance together", m.Tile[m.Vector])
		}
	case m.sharesSets(panel, first):
		// Such rows cannot wait in L1 for a second tile, which comes back for them to L2.
		m.block(first, streams/2, "so that these rows and the output's fit in one set of the L1 cache")
	default:
		m.block(first, 4*streams, "so that the large operand is streamed once, and the output not too often")
		m.prefetchStream(panel, max(2*shape.width, 256/int64(panel.Bytes)))
	}
}

// prefetchStream fetches each row of the panel so many elements ahead.
func (m *model) prefetchStream(panel *Operand, distance int64) {
	m.Prefetch = append(m.Prefetch, Prefetch{m.position(panel), m.Vector, distance})
	// The tiles that share a piece of the stream follow one another.
	if n := len(m.Order); n >= 2 && !panel.moves(m.Order[n-2]) {
		m.Order[n-2], m.Order[n-1] = m.Order[n-1], m.Order[n-2]
	}
}

// orderDotProducts handles dot products along the vectors. The largest input is
// read once if the loops that do not move through it run innermost.
func (m *model) orderDotProducts() {
	largest := &m.Operands[0]
	for i := range m.Operands {
		if o := &m.Operands[i]; m.footprint(o) > m.footprint(largest) {
			largest = o
		}
	}
	var outer, inner []int
	for _, loop := range m.Order {
		if largest.moves(loop) {
			outer = append(outer, loop)
		} else {
			inner = append(inner, loop)
		}
	}
	m.Order = append(outer, inner...)
}

// blockOtherPacks bounds the scratch memory of packed operands other than the panel.
func (m *model) blockOtherPacks(panel *Operand, shape tileShape) {
	for _, i := range m.Pack {
		o := &m.Operands[i]
		if o == panel || o.Constant || o == m.keptRows {
			continue
		}
		for loop := range m.Loops {
			switch {
			case !o.moves(loop) || m.BlockSize(loop) != 0:
			case m.Loops[loop].Reduction:
				if loop == m.numParallel() || m.Reorderable {
					m.block(loop, int64(deepestCopy/m.termsInside(loop)), "to bound the packed copy")
				}
			case loop == shape.row:
				m.block(loop, 8*shape.rows, "so that the packed rows stay in cache")
			case loop == shape.vector:
				m.block(loop, 256, "to bound the packed copy")
			default:
				m.block(loop, 1, "to bound the packed copy")
			}
		}
	}
}

// termsInside returns how many terms one step of a reduction covers, in one block of the reductions after it.
func (m *model) termsInside(reduction int) float64 {
	terms := 1.0
	for loop := reduction + 1; loop < len(m.Loops); loop++ {
		terms *= float64(cmp.Or(m.BlockSize(loop), m.size(loop)))
	}
	return terms
}

// blockTransposes keeps both sides of a large transposition within a few pages.
func (m *model) blockTransposes(shape tileShape) {
	for i := range m.Operands {
		o := &m.Operands[i]
		if o.moves(shape.vector) && o.contiguous(shape.row) && m.footprint(o) > float64(m.target.L1) && m.Loops[shape.vector].Panel == 0 {
			m.block(shape.row, 64, "so that a transposed block stays in the L1 cache")
			m.block(shape.vector, 32, "so that a transposed block stays in the L1 cache")
			return
		}
	}
}
