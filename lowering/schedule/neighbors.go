package schedule

import (
	"cmp"
	"slices"

	"github.com/kiln/kiln/ir"
)

// Neighbors returns legal schedules that differ from the nest's in one decision, for a
// tuner to measure. The kinds of decision take turns, each with its likeliest change first.
func (n *Nest) Neighbors() []Schedule {
	kinds := [][]Schedule{n.otherShapes(), n.otherBlocks(), n.otherLayouts(), n.otherDetails(), n.otherThreads()}
	var found []Schedule
	for turn, more := 0, true; more; turn++ {
		more = false
		for _, kind := range kinds {
			if turn < len(kind) {
				if more = true; kind[turn].Check(n.Problem) == nil {
					found = append(found, kind[turn])
				}
			}
		}
	}
	return found
}

// variations collects changed copies of one schedule.
type variations struct {
	from *Schedule
	list []Schedule
}

func (v *variations) add(change func(s *Schedule)) {
	s := v.from.Clone()
	change(&s)
	v.list = append(v.list, s)
}

const (
	// shapesTried is how many of the model's best register tiles are worth measuring.
	shapesTried = 12
	// shapeMargin is how wrong the model may be about a register tile.
	shapeMargin = 2
)

// rankedShapes returns the register tiles that the model likes best, in that order.
func (m *model) rankedShapes() (shapes []tileShape) {
	for vector := range m.Loops {
		for row := None; row < len(m.Loops) && m.canVectorize(vector); row++ {
			if row == vector || row != None && !m.canUnroll(row) {
				continue
			}
			c := m.newCosting(vector, row)
			for vectors := int64(1); vectors <= min(maxVectors, ceilDiv(m.size(vector), m.lanes)); vectors++ {
				least, most := c.rowRange(vectors)
				for rows := least; rows <= most; rows++ {
					shape := tileShape{vector: vector, row: row, width: vectors * m.lanes, rows: rows}
					shape.cycles = c.cycles(shape)
					shapes = append(shapes, shape)
				}
			}
		}
	}
	slices.SortStableFunc(shapes, func(a, b tileShape) int { return cmp.Compare(a.cycles, b.cycles) })
	return shapes[:min(len(shapes), shapesTried)]
}

// otherShapes tries each good register tile within the present blocks, and within those that the model gives it.
func (n *Nest) otherShapes() []Schedule {
	v := variations{from: &n.Schedule}
	for _, shape := range n.model().rankedShapes() {
		if shape.cycles > shapeMargin*n.Cycles {
			break
		}
		modelled := n.around(shape)
		if shape.vector == n.Schedule.Vector {
			v.add(func(s *Schedule) {
				s.Tile = slices.Clone(modelled.Tile)
				for i, block := range s.Blocks {
					s.Blocks[i].Size = roundUp(block.Size, s.Tile[block.Loop])
				}
			})
		}
		v.list = append(v.list, modelled)
	}
	return v.list
}

// otherBlocks scales each loop's cache tile, and removes it.
func (n *Nest) otherBlocks() []Schedule {
	v := variations{from: &n.Schedule}
	for _, scale := range []float64{2, 0.5, 0, 0.25, 1.5, 0.75, 0.125, 1.0 / 32} {
		for loop := len(n.Problem.Loops) - 1; loop >= 0; loop-- {
			size := n.scaledBlock(loop, scale)
			if shared := n.Schedule.Threads > 1 && n.Schedule.Blocks[0].Loop == loop; size == n.Schedule.BlockSize(loop) || shared && size == 0 {
				continue
			}
			v.add(func(s *Schedule) {
				switch at := slices.IndexFunc(s.Blocks, func(b Block) bool { return b.Loop == loop }); {
				case at < 0:
					s.Blocks = append(s.Blocks, Block{loop, size})
				case size == 0:
					s.Blocks = slices.Delete(s.Blocks, at, at+1)
				default:
					s.Blocks[at].Size = size
				}
			})
		}
	}
	return v.list
}

// scaledBlock returns a multiple of a loop's block, in whole register tiles and evened out, or 0 if it covers the loop.
func (n *Nest) scaledBlock(loop int, scale float64) int64 {
	total, unit := n.Problem.size(loop), n.Schedule.Tile[loop]
	size := int64(scale * float64(cmp.Or(n.Schedule.BlockSize(loop), total)))
	if n.Problem.Loops[loop].Reduction && size >= 16 {
		unit *= 4 * max(n.Problem.Group, 1) // whole turns of an unrolled loop
	}
	if size == 0 {
		return 0
	}
	if n.Problem.Loops[loop].Size == ir.Dynamic {
		return min(roundUp(size, unit), MaxBlock)
	}
	if size = roundUp(ceilDiv(total, max(ceilDiv(total, size), 1)), unit); size >= total {
		return 0
	}
	return min(size, MaxBlock)
}

// otherLayouts changes what is packed, and swaps neighbouring loops.
func (n *Nest) otherLayouts() []Schedule {
	v := variations{from: &n.Schedule}
	for i, o := range n.Problem.Operands {
		if at := slices.Index(n.Schedule.Pack, i); at >= 0 {
			v.add(func(s *Schedule) { s.Pack = slices.Delete(s.Pack, at, at+1) })
		} else if o.Packable {
			v.add(func(s *Schedule) { s.Pack = slices.Sorted(slices.Values(append(s.Pack, i))) })
		}
	}
	for i := len(n.Schedule.Order) - 1; i > 0; i-- {
		v.add(func(s *Schedule) { s.Order[i-1], s.Order[i] = s.Order[i], s.Order[i-1] })
	}
	for i := len(n.Schedule.Blocks) - 1; i > 0; i-- {
		v.add(func(s *Schedule) { s.Blocks[i-1], s.Blocks[i] = s.Blocks[i], s.Blocks[i-1] })
	}
	return v.list
}

// otherDetails changes the unrolling and the prefetches.
func (n *Nest) otherDetails() []Schedule {
	v, p := variations{from: &n.Schedule}, n.Problem
	for _, unroll := range []int{8, 2, 4, 1} {
		if p.reduces() && unroll != n.Schedule.Unroll {
			v.add(func(s *Schedule) { s.Unroll = unroll })
		}
	}
	for i := range n.Schedule.Prefetch {
		v.add(func(s *Schedule) { s.Prefetch = slices.Delete(s.Prefetch, i, i+1) })
		v.add(func(s *Schedule) { s.Prefetch[i].Distance *= 2 })
	}
	for i := range p.Operands {
		o := &p.Operands[i]
		asked := slices.ContainsFunc(n.Schedule.Prefetch, func(ahead Prefetch) bool { return ahead.Operand == i })
		if vector := n.Schedule.Vector; !asked && o.contiguous(vector) && p.footprint(o) > float64(n.Target.L1) {
			v.add(func(s *Schedule) { s.Prefetch = append(s.Prefetch, Prefetch{i, vector, s.Tile[vector]}) })
		}
	}
	return v.list
}

// otherThreads shares each parallel loop among all of the threads or half of them, or uses one.
func (n *Nest) otherThreads() []Schedule {
	v, p := variations{from: &n.Schedule}, n.Problem
	for _, threads := range []int{p.Threads, p.Threads / 2} {
		for loop := 0; loop < p.numParallel() && threads > 1; loop++ {
			v.add(func(s *Schedule) {
				share := max(roundUp(ceilDiv(p.size(loop), int64(threads)), s.Tile[loop]), 1)
				block := Block{loop, min(cmp.Or(s.BlockSize(loop), share), share)}
				s.Blocks = slices.Insert(slices.DeleteFunc(s.Blocks, func(b Block) bool { return b.Loop == loop }), 0, block)
				s.Threads = threads
			})
		}
	}
	if n.Schedule.Threads > 1 {
		v.add(func(s *Schedule) { s.Threads = 0 })
	}
	return v.list
}
