package schedule

import (
	"cmp"
	"slices"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/target"
)

// A contraction is blocked as in Goto's algorithm. It has one input that moves along the vector
// loop, the panel, and one whose elements are broadcast. A block of the panel, packed, stays in the
// L2 cache and streams through the core in order. The few rows of the other input that one row of
// tiles needs are read where they lie, from the L1 cache, and the output is walked row by row.
//
//	for each block of columns          the width of the packed block
//	  for each block of terms          its depth
//	    pack that block of the panel
//	    for each row of tiles, for each tile, for each term

// These are empirical.
const (
	// A packed block is about panelColumns wide, or panelRowBytes if that is less, before it grows deeper.
	panelColumns, panelRowBytes = 256, 1024
	// A copy of another operand holds at most so many terms, and so many rows of tiles. This bounds the scratch memory.
	deepestCopy, tilesInCopy = 2048, 8
	// The side of a square block of a transposition has transposedBytes. A strip has stripPages rows, each perhaps in a page of its own.
	transposedBytes, stripPages = 4 * target.CacheLine, 1024
)

func (m *model) chooseBlocks(tile RegisterTile) {
	if tile.Vector == None {
		return
	}
	if !m.Reduces() {
		m.blockTransposes(tile)
		m.prefetchPanelSource(tile)
		m.prefetchNextBlock(tile)
		return
	}
	panel := m.panel()
	var kept *Operand
	switch {
	case panel == nil || m.reducesAlong(tile.Vector):
		m.orderDotProducts()
	case m.packs(panel, tile.Vector):
		kept = m.blockPanel(panel, tile)
	case m.outgrows(panel, m.l2Budget()):
		m.blockStream(panel, tile)
	}
	for _, i := range m.Pack {
		if o := &m.Operands[i]; o != panel && o != kept && !o.Constant {
			m.boundCopy(o, tile)
		}
	}
}

// panel returns the input along the vector loop that is read most often, or nil.
func (m *model) panel() *Operand { return m.panelAlong(m.Vector) }

func (m *model) panelAlong(vector int) (panel *Operand) {
	for i := range m.Operands {
		o := &m.Operands[i]
		if !o.Outer && o.Moves(vector) && (panel == nil || m.reuse(o) > m.reuse(panel)) {
			panel = o
		}
	}
	return panel
}

// BlockUnit returns what a loop's block of about the given size is a multiple of: whole register
// tiles, and whole turns of an unrolled loop once a few of them fit.
func (p *Problem) BlockUnit(tile, size int64, unrolled bool) int64 {
	const fewTurns = 4
	if unrolled && size >= fewTurns*unrollSteps {
		return tile * unrollSteps * p.group()
	}
	return tile
}

// block adds a cache tile of at most the given size, evened out over the loop, and returns its size.
func (m *model) block(loop int, most int64, why string) int64 {
	unit := m.BlockUnit(m.Tile[loop], most, loop == m.lastLoop() && m.Reduces())
	size, total := max(most/unit, 1)*unit, m.Loops[loop].Size
	if total != ir.Dynamic {
		if size >= total {
			return total
		}
		size = EvenBlock(total, ceilDiv(total, size), unit)
	}
	m.Blocks = append(m.Blocks, Block{Loop: loop, Size: size})
	m.because("loop %d is tiled by %d, "+why, int64(loop), size)
	return size
}

// takeBlocks removes and returns the blocks after the first n, to be put back in another order.
func (m *model) takeBlocks(n int) []Block {
	taken := slices.Clone(m.Blocks[n:])
	m.Blocks = m.Blocks[:n]
	return taken
}

// blockPanel fits the packed block into the L2 cache. It returns the other operand, if any, whose copy it bounds too.
func (m *model) blockPanel(panel *Operand, tile RegisterTile) (kept *Operand) {
	if panel.Constant && m.reuse(panel) <= float64(tile.Rows) {
		return nil // it is read once, from end to end
	}
	for loop := range m.NumParallel() {
		if loop != tile.Vector && panel.Moves(loop) {
			m.block(loop, 1, "so that one panel is packed at a time")
		}
	}
	outer := len(m.Blocks)
	bytes := max(int64(panel.Bytes), int64(m.LaneBytes)/m.group()) // of a packed element
	depth, elements := m.panelSize(panel, tile, bytes)
	waits := m.waitsFor(panel)
	if waits {
		// The next block needs room beside this one. Many rows come from far away too, so two tiles share each.
		columns := tile.Width
		if m.reuse(panel) > coldReuse {
			columns *= 2
		}
		elements /= 2
		depth = min(depth, elements/min(columns, m.Size(tile.Vector)))
	}
	depth = m.blockDepth(depth, "which balances the passes over the output against those over the other input")
	terms := m.takeBlocks(outer)
	m.block(tile.Vector, elements/depth, "so that a packed block stays in the L2 cache")
	if len(m.Blocks) > outer {
		kept = m.rowsToKeep(tile)
	}
	switch {
	case kept == nil && waits:
		m.Blocks = slices.Insert(m.Blocks, outer, terms...) // so that the next block is the one beside this
	case kept == nil:
		m.Blocks = append(m.Blocks, terms...)
	default:
		columns := m.takeBlocks(outer)
		m.Blocks = append(m.Blocks, terms...)
		room := min(2*m.l2, m.l3) // four packed blocks, so that packing the panel again for each costs little
		m.block(tile.Row, room/depth/max(int64(kept.Bytes), bytes), "so that rows are packed once for all columns, and wait in the L3 cache")
		m.Blocks = append(m.Blocks, columns...)
	}
	m.prefetchPanel(panel, tile)
	m.prefetchOutput(tile)
	return kept
}

// panelSize returns the most terms in a packed block, and the most elements, each of so many bytes.
// A deeper block saves passes over the output, and a wider one passes over the other input.
func (m *model) panelSize(panel *Operand, tile RegisterTile, bytes int64) (depth, elements int64) {
	// Depths are measured by how much of the L1 cache a tile's rows of the other input then take.
	quarterOfL1 := m.l1 / 4 / (maxStreams * bytes)
	halfOfL1, allOfL1, twiceL1 := 2*quarterOfL1, 4*quarterOfL1, 8*quarterOfL1
	andAHalf := func(n int64) int64 { return n + n/2 }

	elements = m.l2Budget() / bytes
	columns := min(panelColumns, panelRowBytes/bytes)
	depth = clamp(elements/columns, quarterOfL1, allOfL1)
	switch {
	case panel.Constant || m.Size(tile.Vector)*depth < elements:
		// The panel is packed already, or narrow, so the room goes to depth. Two tiles' columns
		// share each row of the other input, but one is enough if the whole reduction then fits.
		columns = 2 * tile.Width
		if m.depth() <= float64(min(elements/tile.Width, twiceL1)) {
			columns = tile.Width
		}
		columns = min(columns, m.Size(tile.Vector))
		return clamp(elements/columns, depth, twiceL1), elements
	case m.outgrows(&m.Operands[m.output()], m.l3):
		// Each pass over the output goes to memory, which costs more than a fuller L2 cache.
		return max(depth, halfOfL1), andAHalf(elements)
	case m.depth() <= float64(andAHalf(depth)):
		return andAHalf(depth), elements // one deep block is better than two shallow ones
	}
	return depth, elements
}

// rowsToKeep returns the input, if any, that gives each row of a tile its scalars and is transposed
// at run time, which costs too much to do again for each block of the panel.
func (m *model) rowsToKeep(tile RegisterTile) *Operand {
	if tile.Row == None || m.reducesAlong(tile.Row) || m.BlockSize(tile.Row) != 0 {
		return nil
	}
	for _, i := range m.Pack {
		o := &m.Operands[i]
		keeps := !o.Constant && !o.Moves(tile.Vector) && o.Contiguous(tile.Row)
		for loop := range m.NumParallel() {
			keeps = keeps && (!o.Moves(loop) || loop == tile.Row || m.BlockSize(loop) == 1) // or its copy has no bound
		}
		if keeps {
			return o
		}
	}
	return nil
}

// blockDepth tiles the reductions, from the outermost, to about the given number of terms, which it returns.
func (m *model) blockDepth(most int64, why string) int64 {
	const noOverflow = 1 << 40
	depth := int64(min(m.depth(), noOverflow))
	for loop := m.NumParallel(); loop < len(m.Loops); loop++ {
		if depth <= most && m.Loops[loop].Size != ir.Dynamic {
			break
		}
		inner := max(depth/m.Size(loop), 1)
		depth = inner * m.block(loop, most/inner, why)
		if !m.Reorderable {
			break // a block of an inner reduction would change the order of the terms
		}
	}
	return depth
}

// orderDotProducts handles dot products along the vectors. The largest input is
// read once if the loops that do not move through it run innermost.
func (m *model) orderDotProducts() {
	largest := slices.MaxFunc(m.Operands, func(a, b Operand) int { return cmp.Compare(m.Footprint(&a), m.Footprint(&b)) })
	var outer, inner []int
	for _, loop := range m.Order {
		if largest.Moves(loop) {
			outer = append(outer, loop)
		} else {
			inner = append(inner, loop)
		}
	}
	m.Order = append(outer, inner...)
}

// boundCopy tiles each loop of a packed operand that has no block yet.
func (m *model) boundCopy(o *Operand, tile RegisterTile) {
	for loop := range m.Loops {
		switch {
		case !o.Moves(loop) || m.BlockSize(loop) != 0:
		case m.reducesAlong(loop):
			if loop == m.NumParallel() || m.Reorderable {
				m.block(loop, int64(deepestCopy/m.termsInside(loop)), "to bound the packed copy")
			}
		case loop == tile.Row:
			m.block(loop, tilesInCopy*tile.Rows, "so that the packed rows stay in cache")
		case loop == tile.Vector:
			m.block(loop, panelColumns, "to bound the packed copy")
		default:
			m.block(loop, 1, "to bound the packed copy")
		}
	}
}

// termsInside returns how many terms one step of a reduction covers, in one block of the reductions after it.
func (m *model) termsInside(reduction int) float64 {
	terms := 1.0
	for loop := reduction + 1; loop < len(m.Loops); loop++ {
		terms *= float64(cmp.Or(m.BlockSize(loop), m.Size(loop)))
	}
	return terms
}

// blockTransposes walks a large transposition in strips: a few rows of the input are streamed from end to end,
// and each row of the output gets whole cache lines. If those lines would evict one another, it takes square blocks.
func (m *model) blockTransposes(tile RegisterTile) {
	at := slices.IndexFunc(m.Operands, func(o Operand) bool {
		return o.Moves(tile.Vector) && o.Contiguous(tile.Row) && m.outgrows(&o, m.l1)
	})
	if at < 0 || m.fillsPanel(tile.Vector) {
		return
	}
	output, bytes := &m.Operands[m.output()], int64(m.Operands[at].Bytes)
	crowded := output.Strides[tile.Row] != ir.Dynamic && output.mayStepBy(tile.Row, m.setStride/2)
	if crowded || m.Operands[at].Output {
		m.block(tile.Row, transposedBytes/bytes, "so that a transposed block stays in the L1 cache")
		m.block(tile.Vector, transposedBytes/bytes, "so that a transposed block stays in the L1 cache")
		return
	}
	m.block(tile.Row, stripPages, "so that the pages of the output stay in the TLB")
	m.block(tile.Vector, target.CacheLine/int64(output.Bytes), "so that a few rows of the transposed input are streamed at a time")
	last := len(m.Order) - 1
	m.Order[last-1], m.Order[last] = m.Order[last], m.Order[last-1]
}
