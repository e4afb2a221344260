package vectorize

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
)

// accessKind is how the lanes of a vector lie in a buffer.
type accessKind uint8

const (
	scalar      accessKind = iota + 1 // all in one element
	contiguous                        // side by side
	interleaved                       // a few elements apart, or backwards: see interleave.go
	transposed                        // far apart, but side by side along other loops: see transpose.go
	picked                            // in a few windows, in any order: see fold.go
	scattered                         // one at a time
	inRegisters                       // not in memory at all: see registers.go
)

// buffer is how a tile reaches one operand.
type buffer struct {
	kind  accessKind
	view  *ir.Value // with the dimension that vectors are loaded along last
	index []*ir.AffineExpr
	step  int64 // between the lanes of an interleaved access
	run   run   // of an interleaved or transposed access
	held  registers

	// A picked access keeps the windows that it has loaded. They lie in rows, which these loops step through.
	windows map[window]*ir.Value
	rows    loopSet
}

// buffer returns how operand i is reached, deciding that on first use.
func (t *tile) buffer(i int) *buffer {
	buf := &t.buffers[i]
	if buf.kind == 0 {
		*buf = t.reach(t.Operands[i], i >= t.Inputs)
	}
	return buf
}

func (t *tile) reach(o nest.Operand, written bool) buffer {
	if !o.Moves(t.vector) && !slices.ContainsFunc(t.folded, o.Moves) {
		return buffer{kind: scalar, view: o.Value, index: o.Map.Results}
	}
	if t.folded != nil {
		return t.reachFolded(o, written)
	}
	if dim, step := o.Step(t.vector); step == 1 {
		return t.along(o, dim)
	}
	if panel := o.PanelWidth(t.vector); panel != 0 && panel%t.lanes == 0 {
		return t.along(o, len(o.Map.Results)-1) // each vector lies in a panel of its own
	}
	if flat, ok := t.layoutOf(o); ok {
		step, run := flat.steps[t.vector], t.runIn(flat)
		apart := max(step, -step)
		// The elements between those of an output belong to someone else, so they cannot be stored.
		interleaves := apart != 0 && apart <= mostInterleaved && !flat.unknown.has(t.vector) && (!written || run.length == apart)
		if interleaves && !t.prefersSquares(o.Elem(), run) {
			return t.flatten(flat, buffer{kind: interleaved, step: step, run: run})
		}
		if run.length >= fewestTransposed {
			return t.flatten(flat, buffer{kind: transposed, run: run})
		}
	}
	return buffer{kind: scattered, view: o.Value, index: o.Map.Results}
}

// along returns the contiguous access to a dimension whose stride is one.
func (t *tile) along(o nest.Operand, dim int) buffer {
	buf := buffer{kind: contiguous, view: o.Value, index: o.Map.Results}
	if dim != len(buf.index)-1 {
		order := make([]int, 0, len(buf.index))
		for d := range buf.index {
			if d != dim {
				order = append(order, d)
			}
		}
		buf.view = memref.BuildTranspose(t.b, buf.view, append(order, dim)...)
		buf.index = append(slices.Delete(slices.Clone(buf.index), dim, dim+1), buf.index[dim])
	}
	return buf
}

// pointOf gives each loop the step that one lane of the present point has. It writes over room.
func (t *tile) pointOf(lane int64, room []int64) []int64 {
	point := append(room[:0], t.point...)
	if t.vector == nest.None {
		return point
	}
	point[t.vector] = t.chunk().start + lane
	inner := t.vector
	for _, loop := range t.folded {
		point[loop], point[inner] = point[inner]/t.sizes[inner], point[inner]%t.sizes[inner]
		inner = loop
	}
	return point
}

// address returns the subscripts of one lane at the present point, with shift added to the last.
func (t *tile) address(buf *buffer, lane, shift int64) []*ir.Value {
	var room [8]int64
	point := t.pointOf(lane, room[:])
	indices := make([]*ir.Value, len(buf.index))
	for dim, e := range buf.index {
		subscript, _ := e.Eval(point, nil)
		if dim == len(indices)-1 {
			subscript += shift
		}
		indices[dim] = t.indices.get(subscript)
	}
	return indices
}

// load reads operand i at the present point.
func (t *tile) load(i int) *ir.Value {
	if o := t.Operands[i]; !o.IsBuffer() {
		return o.Value
	}
	t.b.Loc = t.Loc
	buf := t.buffer(i)
	switch buf.kind {
	case inRegisters:
		return t.loadRegister(buf.held)
	case scalar:
		return memref.BuildLoad(t.b, buf.view, t.address(buf, 0, 0)...)
	}
	switch vectorType := t.vectorOf(buf.view.Type().Elem()); {
	case buf.kind == contiguous && t.mask != nil:
		return vector.BuildMaskedLoad(t.b, t.mask, arith.Zero(t.b, vectorType), buf.view, t.address(buf, 0, 0)...)
	case buf.kind == contiguous:
		return vector.BuildLoad(t.b, vectorType, buf.view, t.address(buf, 0, 0)...)
	case buf.kind == interleaved:
		return t.loadInterleaved(i)
	case buf.kind == transposed:
		return t.loadTransposed(i)
	case buf.kind == picked:
		return t.loadPicked(buf)
	}
	lanes := make([]*ir.Value, t.chunk().lanes)
	for lane := range lanes {
		lanes[lane] = memref.BuildLoad(t.b, buf.view, t.address(buf, int64(lane), 0)...)
	}
	return vector.BuildFromElements(t.b, lanes...)
}

// storeAll writes output operand i at every point of the parallel loops.
func (t *tile) storeAll(i int, parallel []int, value func() *ir.Value) {
	t.b.Loc = t.Loc
	buf := t.buffer(i)
	if buf.kind == transposed || buf.kind == interleaved {
		t.each(slices.DeleteFunc(slices.Clone(parallel), buf.run.has), func() { t.storeRun(buf, value) })
		return
	}
	t.each(parallel, func() { t.store(buf, value()) })
}

// store writes one output at the present point.
func (t *tile) store(buf *buffer, v *ir.Value) {
	switch {
	case buf.kind == inRegisters:
		t.storeRegister(buf.held, v)
	case buf.kind == scalar:
		memref.BuildStore(t.b, v, buf.view, t.address(buf, 0, 0)...)
	case buf.kind == contiguous && t.mask != nil:
		vector.BuildMaskedStore(t.b, t.mask, v, buf.view, t.address(buf, 0, 0)...)
	case buf.kind == contiguous:
		vector.BuildStore(t.b, v, buf.view, t.address(buf, 0, 0)...)
	default:
		for lane := range t.chunk().lanes {
			memref.BuildStore(t.b, vector.BuildExtract(t.b, v, ir.StaticSize(lane)), buf.view, t.address(buf, lane, 0)...)
		}
	}
}
