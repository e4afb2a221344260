package vectorize

import (
	"slices"

	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
)

// unroll builds one stage of a tile as straight-line code. For a 2x16x1 tile of a matmul, with 8 lanes:
//
//	%b0 = load %B[0, 0];  %b1 = load %B[0, 8]
//	%a0 = broadcast %A[0, 0];  fma %a0, %b0;  fma %a0, %b1
//	%a1 = broadcast %A[1, 0];  fma %a1, %b0;  fma %a1, %b1
//
// It evaluates the body at each point of the tile, and remembers every value under
// the loops that it depends on. So each is computed once, just before its first use.
// The points of a reduction are visited in order.
//
// Held, unless it is nil, gives for each operand the registers that stand in for it, or nil.
func (v *vectorizer) unroll(b *ir.Builder, n *nest.Nest, s nest.Stage, held []registers) {
	t := &tile{vectorizer: v, Stage: s, b: b, parallel: n.Parallel(), vector: n.Schedule.Vector, lanes: n.Schedule.Lanes}
	t.sizes, _ = ir.SplitSizes(n.Sizes[:s.Loops()])
	t.extents = slices.Clone(t.sizes)
	t.point, t.buffers = make([]int64, s.Loops()), make([]buffer, len(s.Operands))
	for i, r := range held {
		if r != nil {
			t.buffers[i] = buffer{kind: inRegisters, held: r}
		}
	}
	if t.vector >= s.Loops() {
		t.vector = nest.None
	}
	if t.vector != nest.None {
		t.divide(n)
	}
	t.findDependences()
	t.emit()
}

// loopSet has bit d set for loop d.
type loopSet uint64

func (s loopSet) has(loop int) bool { return loop != nest.None && s>>loop&1 != 0 }

// chunk is the part of the vector loop that one vector covers.
type chunk struct{ start, lanes int64 }

// tile is one stage in the course of being unrolled.
type tile struct {
	*vectorizer
	nest.Stage
	b       *ir.Builder
	checked bool // the body has checks, which must run before what they guard

	vector int // the loop along the lanes, or none
	lanes  int64
	chunks []chunk
	mask   *ir.Value // if the one chunk has a run-time length

	parallel int     // the number of parallel loops
	sizes    []int64 // the steps of each loop
	extents  []int64 // the same, but the vector loop has its chunks, and a folded loop 1
	order    []int   // in which the loops are visited, outermost first
	point    []int64
	facts    ir.Table[*ir.Value, fact]
	buffers  []buffer // for each operand

	productsAhead *ir.Value // see [tile.dot]
	lastType      *ir.Type  // saves most lookups of a vector type
}

// fact is what is known about one value that the body uses.
type fact struct {
	loops loopSet
	// These are indexed by [tile.slot]. A value that does not depend on the vector loop is a scalar, and is broadcast on demand.
	values, broadcasts []*ir.Value
	words              []*ir.Value // see [tile.word]
}

// divide covers the vector loop with chunks.
func (t *tile) divide(n *nest.Nest) {
	for _, loop := range t.folded {
		t.extents[loop] = 1
	}
	switch size := n.Sizes[t.vector]; {
	case size.Is(1):
		t.vector = nest.None
		return
	case !size.IsStatic():
		t.chunks = []chunk{{0, t.lanes}}
		t.mask = vector.BuildCreateMask(t.b, t.lanes, size.Value)
	default:
		t.chunks = t.chunksOf(t.width(n), t.lanes, t.vector < t.parallel && !crossesPanels(n))
	}
	t.extents[t.vector] = int64(len(t.chunks))
}

// crossesPanels reports whether a tile reads several panels of an operand. No vector may then start within one.
func crossesPanels(n *nest.Nest) bool {
	return slices.ContainsFunc(n.Core.Operands, func(o nest.Operand) bool { return o.PanelWidth(n.Schedule.Vector) != 0 })
}

// chunksOf covers so many steps with vectors. If they may overlap, the last is a full one that ends with the steps, and needs no
// mask. The lanes that it shares with the one before compute the same values, since all loads precede all stores.
func (v *vectorizer) chunksOf(size, lanes int64, mayOverlap bool) (chunks []chunk) {
	for start := int64(0); start < size; start += lanes {
		c := chunk{start, min(lanes, size-start)}
		if start > 0 && mayOverlap {
			whole := lanes
			if c.lanes <= lanes/2 && v.Target.HalvesAreCheaper() {
				whole /= 2
			}
			c = chunk{min(start, size-whole), whole}
		}
		chunks = append(chunks, c)
	}
	return chunks
}

// findDependences gives each value of the body the loops that it changes with.
func (t *tile) findDependences() {
	for i, arg := range t.Body.Args() {
		f := t.facts.At(arg)
		for loop := range t.extents {
			// An output changes with the reductions too, as its terms are added.
			if t.Operands[i].Moves(loop) || i >= t.Inputs {
				f.loops |= 1 << t.visited(loop)
			}
		}
		if i >= t.Inputs && t.parallel < len(t.extents) {
			f.loops |= accumulated
		}
	}
	for op := range t.Body.Ops() {
		var loops loopSet
		t.checked = t.checked || len(op.Results()) == 0 && op.Next() != nil
		if op.Def == linalg.Index && t.indexOf(op).Loop != nest.None {
			loops = 1 << t.visited(t.indexOf(op).Loop)
		}
		for _, operand := range op.Operands() {
			loops |= t.facts.Get(operand).loops
		}
		for _, result := range op.Results() {
			t.facts.At(result).loops = loops
		}
	}
}

func (t *tile) indexOf(op *ir.Op) nest.Index { return t.Indices[linalg.IndexLoop(op)] }

// slot numbers the present point among those that differ in the given loops, and counts those.
func (t *tile) slot(loops loopSet) (slot, count int64) {
	count = 1
	for loop, extent := range t.extents {
		if loops.has(loop) {
			slot, count = slot*extent+t.point[loop], count*extent
		}
	}
	return slot, count
}

// each visits every point of the given loops, the last fastest.
func (t *tile) each(loops []int, visit func()) {
	if len(loops) == 0 {
		visit()
		return
	}
	for i := range t.extents[loops[0]] {
		t.point[loops[0]] = i
		t.each(loops[1:], visit)
	}
	t.point[loops[0]] = 0
}

func (t *tile) emit() {
	// Each step of a parallel loop has a result of its own, and so has each lane of a reduction.
	var apart, inOrder []int
	var results loopSet
	for loop := range t.extents {
		if loop < t.parallel || loop == t.vector {
			apart, results = append(apart, loop), results|1<<loop
		} else {
			inOrder = append(inOrder, loop)
		}
	}
	// The values of the innermost loop stay in registers throughout, so it is the shortest.
	slices.SortStableFunc(apart, func(a, b int) int { return int(t.extents[b] - t.extents[a]) })
	if t.streams() {
		t.emitStreaming(apart)
		return
	}
	t.order = slices.Concat(inOrder, apart)
	_, count := t.slot(results)
	current := make([][]*ir.Value, count) // each output's value so far, for each result
	t.each(t.order, func() {
		slot, _ := t.slot(results)
		for i, value := range current[slot] {
			*t.memo(t.Body.Arg(t.Inputs+i), false) = value
		}
		current[slot] = t.step()
	})
	for i := range t.Outputs() {
		t.storeAll(t.Inputs+i, apart, func() *ir.Value {
			slot, _ := t.slot(results)
			return current[slot][i]
		})
	}
}

// streams reports whether each result may be stored as soon as it is known, which frees its register.
// It may not if a later chunk overlaps it, since an op that works in place would then read it again.
func (t *tile) streams() bool {
	if t.vector == nest.None || t.parallel < len(t.extents) {
		return false
	}
	if last := len(t.chunks) - 1; t.chunks[last].start != int64(last)*t.lanes {
		return false
	}
	for i := range t.Operands {
		if kind := t.buffers[i].kind; kind == inRegisters || i >= t.Inputs && t.buffer(i).kind != contiguous {
			return false
		}
	}
	return true
}

func (t *tile) emitStreaming(order []int) {
	t.order = order
	for i := range t.Inputs {
		// All the vectors of a square are made at once, so they are used before those of the next chunk.
		if t.Touches(i) && t.buffer(i).kind == transposed && t.buffer(i).run.length*int64(len(t.chunks)) > longestSide {
			t.order = slices.Insert(slices.DeleteFunc(t.order, func(loop int) bool { return loop == t.vector }), 0, t.vector)
		}
	}
	t.each(t.order, func() {
		for i, value := range t.step() {
			t.b.Loc = t.Loc
			t.store(t.buffer(t.Inputs+i), value)
		}
	})
}

// step evaluates the body at the present point, and returns what it yields.
func (t *tile) step() []*ir.Value {
	t.runChecks()
	yielded := slices.Clone(t.Body.Last().Operands())
	for i, v := range yielded {
		yielded[i] = t.operand(v, t.vector != nest.None)
	}
	return yielded
}
