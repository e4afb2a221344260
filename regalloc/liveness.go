package regalloc

import (
	"math/bits"
	"slices"

	"github.com/kiln/kiln/asm"
)

// Range is a stretch of positions over which a value is live: it is needed
// after each position from From up to, but not including, To.
type Range struct {
	From, To int32
}

// searchLimit bounds the blocks that are visited to find one value's holes. A
// value that is live in more is taken to have none, which is safe, and keeps
// many long-lived values in many blocks from taking quadratic time.
const searchLimit = 200

// liveAfter reports whether the value is needed after a position.
func (a *allocator) liveAfter(v *value, p position) bool {
	return v.def <= p && p < v.end && (v.ranges.to == v.ranges.from+1 || covers(a.rangesOf(v), p))
}

func covers(ranges []Range, p position) bool {
	for len(ranges) > 1 {
		if half := len(ranges) / 2; p < ranges[half].From {
			ranges = ranges[:half]
		} else {
			ranges = ranges[half:]
		}
	}
	return p < ranges[0].To
}

// liveInto reports whether the value passes into a block other than as a parameter.
func (a *allocator) liveInto(v *value, b *block) bool {
	return v.def < b.start && a.liveAfter(v, b.start)
}

// liveSearch finds the blocks in which one value is live, by walking back from
// its uses to its definition.
type liveSearch struct {
	blockAt []int32    // by position
	mark    []int32    // by block: the last value that was live in it
	until   []position // by block: where that value dies
	found   []int32
}

func (a *allocator) buildIntervals() {
	s := liveSearch{
		blockAt: make([]int32, len(a.pressure)),
		mark:    make([]int32, len(a.blocks)),
		until:   make([]position, len(a.blocks)),
	}
	for i := range a.blocks {
		for p := a.blocks[i].start; p < a.blocks[i].end; p++ {
			s.blockAt[p] = int32(i)
		}
	}
	ranges := make([]Range, 0, len(a.values)+len(a.values)/2)
	for i := range a.values {
		v, first := &a.values[i], len(ranges)
		switch {
		case !v.isUsed():
			if v.defined && v.same == asm.NoReg && !v.isConstant() && v.def != a.blocks[v.block].start {
				a.addPressure(v.Class, Range{v.def, v.def + 1}, 1)
			}
			continue
		case a.lastUse(v) < a.blocks[v.block].end:
			ranges = append(ranges, Range{v.def, a.blocks[v.block].endOfUse(a.lastUse(v))})
		case a.searchBack(&s, v, int32(i+1)):
			ranges = a.appendRanges(ranges, &s, v)
		default:
			ranges = append(ranges, a.hull(v, &a.blocks[s.blockAt[a.lastUse(v)]]))
		}
		v.ranges, v.end = span{int32(first), int32(len(ranges))}, ranges[len(ranges)-1].To
		for _, r := range ranges[first:] {
			a.addPressure(v.Class, r, 1)
		}
	}
	a.ranges = ranges
}

func (a *allocator) lastUse(v *value) position { return a.uses[v.uses.to-1] }

// endOfUse returns how long a use keeps its value alive. What the last
// instruction reads lasts to the block's end, where the edges read their arguments.
func (b *block) endOfUse(p position) position {
	if p == b.end-1 {
		return b.end
	}
	return p
}

// searchBack fills s for one value, and reports whether it kept to the limit.
func (a *allocator) searchBack(s *liveSearch, v *value, mark int32) bool {
	s.found = s.found[:0]
	reach := func(b int32, until position) {
		if s.mark[b] != mark {
			s.mark[b], s.until[b], s.found = mark, 0, append(s.found, b)
		}
		s.until[b] = max(s.until[b], until)
	}
	for _, p := range a.usesOf(v) {
		reach(s.blockAt[p], a.blocks[s.blockAt[p]].endOfUse(p))
	}
	budget := a.searchLimit + len(a.usesOf(v))
	for i := 0; i < len(s.found); i++ {
		if s.found[i] == v.block {
			continue
		}
		preds := a.blocks[s.found[i]].preds
		if budget -= len(preds); budget < 0 {
			return false
		}
		if len(preds) == 0 {
			a.fail("the definition of %v does not dominate its uses", asm.FirstVirtual+asm.Reg(mark-1))
		}
		for _, p := range preds {
			reach(p.from, a.blocks[p.from].end)
		}
	}
	return true
}

// appendRanges turns the blocks that were found into ranges, joining neighbours.
func (a *allocator) appendRanges(ranges []Range, s *liveSearch, v *value) []Range {
	slices.Sort(s.found)
	for i, b := range s.found {
		from := max(a.blocks[b].start, v.def)
		if i > 0 && ranges[len(ranges)-1].To == from {
			ranges[len(ranges)-1].To = s.until[b]
		} else {
			ranges = append(ranges, Range{from, s.until[b]})
		}
	}
	return ranges
}

// hull returns one range that covers every place where the value may be live:
// up to its last use, and round every loop that holds the use but not the definition.
func (a *allocator) hull(v *value, last *block) Range {
	if a.irreducible {
		return Range{v.def, a.blocks[len(a.blocks)-1].end}
	}
	to := last.endOfUse(a.lastUse(v))
	for l := last.loop; l != nil && !l.contains(v.def); l = l.parent {
		to = l.end
	}
	return Range{v.def, to}
}

// demand counts registers by class.
type demand [asm.NumClasses]int32

func (d *demand) raiseTo(e demand) {
	for c := range d {
		d[c] = max(d[c], e[c])
	}
}

// addPressure counts n registers as taken over a range. Until measureLoops sums
// it, pressure holds the change at each position.
func (a *allocator) addPressure(c asm.Class, r Range, n int32) {
	a.pressure[r.From][c] += n
	a.pressure[r.To][c] -= n
}

func (a *allocator) noteClobbers(form *asm.Form) {
	for c, set := range form.Clobbers.Intersect(a.arch.Allocatable) {
		a.addPressure(asm.Class(c), Range{a.now, a.now + 1}, int32(bits.OnesCount32(set)))
	}
	if form.Is(asm.IsCall) {
		a.calls = append(a.calls, a.now)
		a.callClobber = a.callClobber.Union(form.Clobbers)
	}
}

// measureLoops finds each loop's own demand for registers. A value from outside
// is live either all through a loop or nowhere in it, so the loop's own share of
// its peak is what remains after taking away the values that enter it.
func (a *allocator) measureLoops() {
	for p := 1; p < len(a.pressure); p++ {
		for c, n := range a.pressure[p-1] {
			a.pressure[p][c] += n
		}
	}
	for i := len(a.blocks) - 1; i >= 0; i-- {
		b := &a.blocks[i]
		l := b.loop
		if l == nil {
			continue
		}
		for _, d := range a.pressure[b.start:b.end] {
			l.demand.raiseTo(d)
		}
		if l.head != b.Block {
			continue
		}
		if l.parent != nil {
			l.parent.demand.raiseTo(l.demand)
		}
		for c, n := range a.pressure[b.start] {
			l.demand[c] -= n
		}
		for _, p := range b.Params {
			if v := a.value(p); v.isUsed() {
				l.demand[v.Class]++
			}
		}
	}
}
