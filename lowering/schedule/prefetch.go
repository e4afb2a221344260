package schedule

// prefetchPanel helps a packed block out of the L2 cache where each step takes several
// lines of it. Intel's own prefetcher falls behind at that rate, and AMD loses about a hundredth.
func (m *model) prefetchPanel(panel *Operand, shape tileShape) {
	const lines, steps = 3, 8
	last := len(m.Loops) - 1
	if shape.width*int64(m.LaneBytes) >= lines*int64(m.target.CacheLine) && panel.Bytes >= m.LaneBytes && panel.moves(last) &&
		m.footprint(panel) > 4*float64(m.target.L1) {
		m.Prefetch = append(m.Prefetch, Prefetch{m.position(panel), last, steps})
	}
}

// prefetchPanelSource runs ahead of the packing of a block. Its rows are too short for the CPU's own prefetcher.
func (m *model) prefetchPanelSource(shape tileShape) {
	if m.Loops[shape.vector].Panel == 0 || shape.row == None || m.footprint(&m.Operands[0]) <= 2*float64(m.target.L1) {
		return
	}
	for i := range m.output() {
		if m.Operands[i].contiguous(shape.vector) {
			m.Prefetch = append(m.Prefetch, Prefetch{i, shape.row, 2 * shape.rows})
		} else {
			m.Prefetch = append(m.Prefetch, Prefetch{i, shape.vector, shape.width})
		}
	}
}

// SlowWork is the number of instructions behind which a cache line can arrive, or a division be done.
const SlowWork = 8

// prefetchNextBlock lets an op that is slow to compute fetch the block of rows that comes next.
// The quick ops before and after it then find their rows in cache.
func (m *model) prefetchNextBlock(shape tileShape) {
	for i := range m.Operands {
		if o := &m.Operands[i]; o.Continued && o.contiguous(shape.vector) && m.Work >= SlowWork && m.footprint(o) <= float64(m.target.L1)/2 {
			m.Prefetch = append(m.Prefetch, Prefetch{i, shape.vector, int64(m.elements(o))})
		}
	}
}
