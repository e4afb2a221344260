// Package vectorize turns register tiles into straight-line code on native vectors.
package vectorize

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
)

// tileAttr is array<i64: loop, lanes> on a linalg.generic that is a register tile.
const tileAttr = "kiln.tile"

const none = -1

// Mark makes a generic on memrefs a register tile whose given loop, unless it is
// -1, runs along vectors of the given length. Every loop must be of a small
// static size, but for the vector loop, which may instead be shorter than one vector.
func Mark(op *ir.Op, loop int, lanes int64) { op.SetAttr(tileAttr, ir.Ints(int64(loop), lanes)) }

// Tiles unrolls each register tile. For a 2x16x1 tile of a matmul, with 8 lanes:
//
//	%b0 = load %B[0, 0];  %b1 = load %B[0, 8]
//	%a0 = broadcast %A[0, 0];  fma %a0, %b0;  fma %a0, %b1
//	%a1 = broadcast %A[1, 0];  fma %a1, %b0;  fma %a1, %b1
//
// It evaluates the body at each point of the tile, and remembers every value under
// the loops that it depends on. So each is computed once, just before its first use.
// The points of a reduction are visited in order, and all stores come last.
func Tiles(module *ir.Op, _ ir.Options) error {
	var indices indexConstants
	for _, op := range module.Collect(linalg.Generic) {
		mark := op.IntsAttr(tileAttr)
		if len(mark) != 2 {
			continue
		}
		t := newTile(op, int(mark[0]), mark[1], &indices)
		if t == nil {
			return op.Errorf("has the attribute %s, but is not the size of a register tile", tileAttr)
		}
		t.emit()
		op.Erase()
	}
	ir.EraseDead(module)
	return nil
}

// loopSet has bit d set for loop d.
type loopSet uint64

func (s loopSet) has(loop int) bool { return loop != none && s>>loop&1 != 0 }

// chunk is the part of the vector loop that one vector covers.
type chunk struct{ start, lanes int64 }

// tile is one generic in the course of being unrolled.
type tile struct {
	linalg.Structured
	b       *ir.Builder
	indices *indexConstants
	checked bool // the body has checks, which must run before what they guard
	fuses   bool // a multiply and an add may become an FMA

	vector int // the loop along the lanes, or none
	lanes  int64
	chunks []chunk
	mask   *ir.Value // if the one chunk has a run-time length

	extents []int64 // the steps of each loop; for the vector loop, its chunks
	order   []int   // in which the loops are visited, outermost first
	point   []int64
	facts   ir.Table[*ir.Value, fact]
	buffers []buffer // for each operand

	productsAhead *ir.Value // see [tile.dot]
	lastType      *ir.Type  // spares most lookups of a vector type
}

// fact is what is known about one value that the body uses.
type fact struct {
	loops loopSet
	// These are indexed by [tile.slot]. A value that does not depend on the vector loop is a scalar, and is broadcast on demand.
	values, broadcasts []*ir.Value
}

// maxPoints bounds the code of a tile that the user marked by hand.
const maxPoints = 1 << 14

func newTile(op *ir.Op, loop int, lanes int64, indices *indexConstants) *tile {
	view, _ := linalg.View(op)
	t := &tile{Structured: view, b: ir.Before(op), indices: indices, fuses: !config.Of(op).StrictFP, vector: loop, lanes: lanes}
	t.extents, t.point = view.StaticSizes(), make([]int64, view.NumLoops())
	points := int64(1)
	for d, extent := range t.extents {
		if extent != ir.Dynamic {
			points *= min(extent, maxPoints+1)
		}
		if extent == ir.Dynamic && d != loop || points > maxPoints {
			return nil
		}
	}
	if !view.OnMemRefs() || loop < none || loop >= view.NumLoops() || lanes < 1 || lanes > 64 {
		return nil
	}
	indices.enter(op)
	t.divide()
	t.findDependences()
	return t
}

// divide covers the vector loop with chunks.
func (t *tile) divide() {
	if t.vector == none {
		return
	}
	switch size := t.extents[t.vector]; size {
	case 1:
		t.vector = none
		return
	case ir.Dynamic:
		t.chunks = []chunk{{0, t.lanes}}
		t.mask = vector.BuildCreateMask(t.b, t.lanes, arith.ValueOf(t.b, t.Sizes(t.b)[t.vector]))
	default:
		for start := int64(0); start < size; start += t.lanes {
			c := chunk{start, min(t.lanes, size-start)}
			if start > 0 && !t.Reduction[t.vector] {
				// A full vector that ends with the tile needs no mask. The lanes that it shares
				// with the one before compute the same values, since all loads precede all stores.
				lanes := t.lanes
				if c.lanes <= lanes/2 && config.Of(t.Op).Target.HalvesAreCheaper() {
					lanes /= 2
				}
				c = chunk{min(start, size-lanes), lanes}
			}
			t.chunks = append(t.chunks, c)
		}
	}
	t.extents[t.vector] = int64(len(t.chunks))
}

// findDependences gives each value of the body the loops that it changes with.
func (t *tile) findDependences() {
	t.buffers = make([]buffer, len(t.Maps))
	for i, arg := range t.Body.Args() {
		f := t.facts.At(arg)
		for loop := range t.extents {
			// An output changes with the reductions too, as its terms are added.
			if t.Maps[i].UsesDim(loop) || i >= len(t.Inputs) && (loop != t.vector || !t.Reduction[loop]) {
				f.loops |= 1 << loop
			}
		}
		if i >= len(t.Inputs) && !t.IsParallel() {
			f.loops |= accumulated
		}
	}
	for op := range t.Body.Ops() {
		var loops loopSet
		t.checked = t.checked || len(op.Results()) == 0 && op.Next() != nil
		if op.Def == linalg.Index {
			loops = 1 << linalg.IndexLoop(op)
		}
		for _, operand := range op.Operands() {
			loops |= t.facts.Get(operand).loops
		}
		for _, result := range op.Results() {
			t.facts.At(result).loops = loops
		}
	}
}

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
	var parallel, reductions []int
	var results loopSet
	for loop, reduction := range t.Reduction {
		if !reduction {
			parallel, results = append(parallel, loop), results|1<<loop
		} else if loop != t.vector {
			reductions = append(reductions, loop)
		}
	}
	// The values of the innermost loop stay in registers throughout, so it is the shortest.
	slices.SortStableFunc(parallel, func(a, b int) int { return int(t.extents[b] - t.extents[a]) })
	_, count := t.slot(results)
	current := make([][]*ir.Value, count) // each output's value so far, for each result
	alongReduction := t.vector != none && t.Reduction[t.vector]
	if t.order = slices.Concat(reductions, parallel); alongReduction {
		t.order = append(t.order, t.vector)
	}
	t.each(reductions, func() {
		t.each(parallel, func() {
			slot, _ := t.slot(results)
			for i, value := range current[slot] {
				*t.memo(t.OutputArg(i), false) = value
			}
			if alongReduction {
				current[slot] = []*ir.Value{t.reduceLanes()}
			} else {
				current[slot] = t.step()
			}
		})
	})
	for i := range t.Outputs {
		t.storeAll(len(t.Inputs)+i, parallel, func() *ir.Value {
			slot, _ := t.slot(results)
			return current[slot][i]
		})
	}
}

// step evaluates the body at the present point, and returns what it yields.
func (t *tile) step() []*ir.Value {
	t.runChecks()
	yielded := make([]*ir.Value, len(t.Outputs))
	for i, v := range t.Yielded() {
		yielded[i] = t.operand(v, t.vector != none)
	}
	return yielded
}

// reduceLanes combines the terms of all chunks, lane by lane and then across the lanes, with the output.
func (t *tile) reduceLanes() *ir.Value {
	combiner, term := Combination(t.Body, len(t.Inputs))
	full := ir.VectorType(term.Type(), t.chunks[0].lanes)
	identity := func() *ir.Value { return arith.Splat(t.b, full, combiner.Identity(term.Type())) }
	var terms []*ir.Value
	t.each([]int{t.vector}, func() {
		t.runChecks()
		v := t.operand(term, true)
		if lanes := v.Type().Dim(0); t.mask != nil {
			v = t.b.Value(arith.Select, t.mask, v, identity())
		} else if lanes < full.Dim(0) {
			v = t.shuffle(t.resize(v, full.Dim(0)), identity(), full.Dim(0), func(i int64) int64 { return i + min(i/lanes, 1)*full.Dim(0) })
		}
		terms = append(terms, v)
	})
	for len(terms) > 1 {
		terms = append(terms[2:], t.b.Value(combiner.Def, terms[0], terms[1]))
	}
	kind, _ := vector.KindFor(combiner.Def)
	return t.b.Value(combiner.Def, t.value(t.OutputArg(0)), vector.BuildReduction(t.b, kind, terms[0], nil, true))
}

// indexConstants keeps one constant for each small index, at the top of the present function.
type indexConstants struct {
	function *ir.Op
	values   map[int64]*ir.Value
}

func (c *indexConstants) enter(op *ir.Op) {
	for !op.Has(ir.Isolated) {
		op = op.Parent()
	}
	if op != c.function {
		c.function, c.values = op, map[int64]*ir.Value{}
	}
}

func (c *indexConstants) get(n int64) *ir.Value {
	if c.values[n] == nil {
		c.values[n] = arith.Index(ir.AtStart(c.function.Body(), c.function.Loc), n)
	}
	return c.values[n]
}
