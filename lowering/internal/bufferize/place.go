package bufferize

import (
	"slices"

	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

// place says which part of a buffer a value occupies: a path of slices and reshapes from a root.
// Two different roots say nothing about each other.
type place struct {
	parent *place
	depth  int
	shape  []int64
	// repeats says that one element of the buffer may stand for several, through a stride of zero.
	repeats bool

	sliced  bool // otherwise it is all of the parent, in another shape
	slice   memref.Slice
	dropped memref.Dims
}

// maxPlaceDepth bounds the cost of comparing places. A deeper one becomes a new root.
const maxPlaceDepth = 16

func rootPlace(t *ir.Type) *place { return &place{shape: t.Shape()} }

func (p *place) child(c place) *place {
	if c.repeats = c.repeats || p.repeats; p.depth == maxPlaceDepth {
		return &place{shape: c.shape, repeats: c.repeats}
	}
	c.parent, c.depth = p, p.depth+1
	return &c
}

// part returns the place of a slice, which has the type t.
func (p *place) part(s memref.Slice, dropped memref.Dims, t *ir.Type) *place {
	return p.child(place{shape: t.Shape(), repeats: mayRepeat(s), sliced: true, slice: s, dropped: dropped})
}

func mayRepeat(s memref.Slice) bool {
	for d, stride := range s.Strides {
		if (stride.Is(0) || !stride.IsStatic()) && !s.Sizes[d].Is(1) {
			return true
		}
	}
	return false
}

// reshaped returns the place of the same elements as type t.
func (p *place) reshaped(t *ir.Type) *place {
	if p = p.unshaped(); t.IsStatic() && slices.Equal(p.shape, t.Shape()) {
		return p
	}
	return p.child(place{shape: t.Shape()})
}

// unshaped returns the place that p is a reshape of, or else p.
func (p *place) unshaped() *place {
	if p.parent != nil && !p.sliced {
		return p.parent
	}
	return p
}

// viewedBy returns the place of the result of a view of p.
func (p *place) viewedBy(op *ir.Op) *place {
	switch t := op.Result(0).Type(); op.Def {
	case tensor.Cast, memref.Cast:
		return p
	case tensor.ExtractSlice:
		return p.part(tensor.SliceOf(op), tensor.DroppedDims(op), t)
	case memref.SubView:
		return p.part(memref.SliceOf(op), memref.DroppedDims(op), t)
	case tensor.ExpandShape, tensor.CollapseShape, tensor.Reshape, memref.ExpandShape, memref.CollapseShape:
		return p.reshaped(t)
	default:
		return rootPlace(t)
	}
}

// equal reports whether two places provably hold the same elements, in the same order.
func (p *place) equal(q *place) bool {
	switch {
	case p == q:
		return true
	case p.depth != q.depth || p.parent == nil || p.sliced != q.sliced:
		return false
	case p.sliced:
		return p.dropped == q.dropped && p.slice.Equal(q.slice) && p.parent.equal(q.parent)
	}
	return slices.Equal(p.shape, q.shape) && !slices.Contains(p.shape, ir.Dynamic) && p.parent.equal(q.parent)
}

func (p *place) ancestor(depth int) *place {
	for p.depth > depth {
		p = p.parent
	}
	return p
}

// within reports whether p is provably a part of q.
func (p *place) within(q *place) bool { return p.ancestor(q.depth).equal(q) }

// avoids reports whether two places provably share no element.
func (p *place) avoids(q *place) bool {
	for p, q = p.ancestor(q.depth), q.ancestor(p.depth); p.parent != nil; p, q = p.parent, q.parent {
		if p.sliced && q.sliced && slicesApart(p.slice, q.slice) && p.parent.equal(q.parent) {
			return true
		}
	}
	return false
}

func slicesApart(s, t memref.Slice) bool {
	for d := range min(len(s.Sizes), len(t.Sizes)) {
		if endsBefore(s, t, d) || endsBefore(t, s, d) {
			return true
		}
	}
	return false
}

// endsBefore reports whether, by their constants alone, s ends in dimension d before t begins.
func endsBefore(s, t memref.Slice, d int) bool {
	offset, size, stride := s.Offsets[d].Static(), s.Sizes[d].Static(), s.Strides[d].Static()
	return min(offset, size, stride, t.Strides[d].Static()) >= 0 && offset+(size-1)*stride < t.Offsets[d].Static()
}
