package vectorize

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
)

// accessKind is how the lanes of a vector lie in a buffer.
type accessKind uint8

const (
	scalar     accessKind = iota + 1 // all in one element
	contiguous                       // side by side
	strided                          // every second or fourth element: whole vectors are loaded, and shuffled
	transposed                       // far apart, but side by side along another loop: see transpose.go
	scattered                        // one at a time
)

// buffer is how a tile reaches one operand.
type buffer struct {
	kind   accessKind
	view   *ir.Value // with the dimension that vectors are loaded along last
	index  []*ir.AffineExpr
	step   int64 // between the lanes of a strided access
	across int   // the loop that a transposed access is contiguous in
	masked bool
}

// stepAlong returns the one dimension that a loop moves through, and how many elements of it
// one step takes, if that dimension can be loaded as vectors. Otherwise the step is 0.
func stepAlong(t *ir.Type, m *ir.AffineMap, loop int) (dim int, step int64) {
	uses := func(e *ir.AffineExpr) bool { return e.Uses(ir.AffineDim, loop) }
	dim = slices.IndexFunc(m.Results, uses)
	// Vectors of i1 and the like are packed into bits, unlike the elements of a memref.
	if dim < 0 || slices.ContainsFunc(m.Results[dim+1:], uses) || t.Elem().Bits() != 8*t.Elem().Bytes() {
		return dim, 0
	}
	if strides, _, ok := t.Strides(); !ok || strides[dim] != 1 {
		return dim, 0
	}
	if m.Results[dim].Kind == ir.AffineDim {
		return dim, 1
	}
	if factors, _, ok := m.Results[dim].Linear(m.Dims); ok {
		step = factors[loop]
	}
	return dim, step
}

// IsContiguous reports whether the steps of a loop can be loaded as a vector from a memref of type t with subscripts m.
func IsContiguous(t *ir.Type, m *ir.AffineMap, loop int) bool {
	_, step := stepAlong(t, m, loop)
	return step == 1
}

// buffer returns how operand i is reached, deciding that on first use.
func (t *tile) buffer(i int) *buffer {
	buf := &t.buffers[i]
	if buf.kind != 0 {
		return buf
	}
	*buf = buffer{kind: scalar, view: t.Op.Operand(i), index: t.Maps[i].Results, masked: t.mask != nil}
	if registers := ir.Root(buf.view); isRegisters(registers) {
		buf.view, buf.masked = registers, false // a view of registers starts at their start, and they have room for every lane
	}
	if t.vector == none || !t.Maps[i].UsesDim(t.vector) {
		return buf
	}
	dim, step := stepAlong(buf.view.Type(), t.Maps[i], t.vector)
	switch buf.step = step; {
	case step == 1 || isRegisters(buf.view):
		buf.kind = contiguous
	case (step == 2 || step == 4) && i < len(t.Inputs):
		buf.kind = strided
	default:
		buf.kind = scattered
		for loop, extent := range t.extents {
			if across, step := stepAlong(buf.view.Type(), t.Maps[i], loop); step == 1 && extent >= 3 && t.chunks[0].lanes >= 2 && loop != t.vector && across != dim {
				buf.kind, buf.across, dim = transposed, loop, across
				break
			}
		}
	}
	if buf.kind != scattered && dim != len(buf.index)-1 {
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

// address returns the subscripts of one lane at the present point, with shift added to the last.
func (t *tile) address(buf *buffer, lane, shift int64) []*ir.Value {
	var room [8]int64
	point := append(room[:0], t.point...)
	if t.vector != none {
		point[t.vector] = t.chunk().start + lane
	}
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
	if operand := t.Op.Operand(i); !operand.Type().IsMemRef() {
		return operand
	}
	t.b.Loc = t.Op.Loc
	buf := t.buffer(i)
	if buf.kind == scalar {
		return memref.BuildLoad(t.b, buf.view, t.address(buf, 0, 0)...)
	}
	switch vectorType := t.vectorOf(buf.view.Type().Elem()); {
	case buf.kind == contiguous && buf.masked:
		return vector.BuildMaskedLoad(t.b, t.mask, arith.Zero(t.b, vectorType), buf.view, t.address(buf, 0, 0)...)
	case buf.kind == contiguous:
		return vector.BuildLoad(t.b, vectorType, buf.view, t.address(buf, 0, 0)...)
	case buf.kind == strided:
		return t.loadStrided(buf, vectorType, 0, buf.step)
	case buf.kind == transposed:
		return t.loadTransposed(i)
	}
	lanes := make([]*ir.Value, t.chunk().lanes)
	for lane := range lanes {
		lanes[lane] = memref.BuildLoad(t.b, buf.view, t.address(buf, int64(lane), 0)...)
	}
	return vector.BuildFromElements(t.b, lanes...)
}

// loadStrided returns the vector whose lanes lie step apart, from shift on. It takes every second lane of two
// vectors of half the step. The second of those starts one lane early, so that nothing is read past the last element.
func (t *tile) loadStrided(buf *buffer, vectorType *ir.Type, shift, step int64) *ir.Value {
	if step == 1 {
		return vector.BuildLoad(t.b, vectorType, buf.view, t.address(buf, 0, shift)...)
	}
	lanes := vectorType.Dim(0)
	low := t.loadStrided(buf, vectorType, shift, step/2)
	high := t.loadStrided(buf, vectorType, shift+(lanes-1)*step/2, step/2)
	return t.shuffle(low, high, lanes, func(i int64) int64 { return 2*i + min(2*i/lanes, 1) })
}

// storeAll writes output operand i at every point of the parallel loops.
func (t *tile) storeAll(i int, parallel []int, value func() *ir.Value) {
	t.b.Loc = t.Op.Loc
	buf := t.buffer(i)
	if buf.kind == transposed {
		t.each(slices.DeleteFunc(slices.Clone(parallel), func(loop int) bool { return loop == buf.across }), func() { t.storeTransposed(buf, value) })
		return
	}
	t.each(parallel, func() {
		switch v := value(); {
		case buf.kind == scalar:
			memref.BuildStore(t.b, v, buf.view, t.address(buf, 0, 0)...)
		case buf.kind == contiguous && buf.masked:
			vector.BuildMaskedStore(t.b, t.mask, v, buf.view, t.address(buf, 0, 0)...)
		case buf.kind == contiguous:
			vector.BuildStore(t.b, v, buf.view, t.address(buf, 0, 0)...)
		default:
			for lane := range t.chunk().lanes {
				memref.BuildStore(t.b, vector.BuildExtract(t.b, v, ir.StaticSize(lane)), buf.view, t.address(buf, lane, 0)...)
			}
		}
	})
}
