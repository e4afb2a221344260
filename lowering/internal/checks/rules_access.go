package checks

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
)

var outOfBuffer = because("out of bounds of its buffer")

func outOfBounds(d int) cause { return because("out of bounds in dimension #", d) }

// checkElement is for an op whose last operands are an array and its indices.
func checkElement(c *checker, op *ir.Op) {
	start, _ := op.GroupRange(len(op.Def.Operands) - 1)
	for d, index := range op.Operands()[start:] {
		c.below(c.of(index), c.dim(op.Operand(start-1), d), outOfBounds(d))
	}
}

func checkLane(c *checker, op *ir.Op) {
	whole := op.Group(len(op.Def.Operands) - 2)[0]
	for d, position := range vector.Position(op) {
		if !position.IsStatic() {
			c.below(c.size(position), c.dim(whole, d), outOfBounds(d))
		}
	}
}

func checkSelection(c *checker, op *ir.Op) {
	s := tensor.SelectionOf(op)
	batch := c.shape(s.Indices)[:s.Batch()]
	// The parts of a gather are its result, whose dynamic sizes follow from the operands.
	agree := func(d int, size number) {
		if op.Def == tensor.Scatter || s.Parts.Type().Dim(d) != ir.Dynamic {
			c.equal(c.dim(s.Parts, d), size, sizesDiffer(d))
		}
	}
	for d, size := range batch {
		agree(d, size)
	}
	for d, size := range c.shape(s.Whole) {
		if part := s.PartDim(d); part >= 0 {
			agree(part, size)
		}
	}
	c.forEach(batch, func(at []*ir.Value) {
		for i, d := range s.Dims {
			coordinate := tensor.BuildExtract(c.b, s.Indices, append(slices.Clip(at), arith.Index(c.b, int64(i)))...)
			c.below(c.of(coordinate), c.dim(s.Whole, int(d)), outOfBounds(int(d)))
		}
	})
}

// span is what a vector access touches along one dimension: count elements from start on.
type span struct {
	start, count, size number
	// lane is the dimension of the mask that runs along this one, or -1.
	lane int
	// clipped says that the access leaves out the lanes past the end.
	clipped bool
	why     cause
}

// spans describes an access of a vector of the given shape along the last dimensions of base.
func (c *checker) spans(base *ir.Value, starts []number, shape []int64) []span {
	if base.Type().Elem().IsVector() {
		shape = nil
	}
	if len(shape) > len(starts) { // a memref of rank 0 has one element
		return []span{{count: constant(shape[0]), size: constant(1), why: outOfBuffer}}
	}
	spans := make([]span, len(starts))
	for d, start := range starts {
		spans[d] = span{start: start, count: constant(1), size: c.dim(base, d), lane: max(d-len(starts)+len(shape), -1), why: outOfBounds(d)}
		if spans[d].lane >= 0 {
			spans[d].count = constant(shape[spans[d].lane])
		}
	}
	return spans
}

func checkAffineAccess(c *checker, op *ir.Op) {
	base, inputs := affine.Accessed(op)
	var shape []int64
	switch op.Def {
	case affine.VectorLoad:
		shape = op.Result(0).Type().Shape()
	case affine.VectorStore:
		shape = op.Operand(0).Type().Shape()
	}
	c.divisors(affine.MapOf(op), inputs)
	c.box(c.spans(base, c.results(affine.MapOf(op), inputs), shape))
}

func checkVectorAccess(c *checker, op *ir.Op) {
	a, _ := vector.AccessOf(op)
	starts, mask := c.all(a.Indices), a.Mask
	if around := vector.MaskAround(op); around != nil && mask != nil {
		mask = c.b.Value(arith.AndI, mask, around)
	}
	switch {
	case a.Offsets != nil:
		c.lanes(c.row(a.Base, c.spans(a.Base, starts, []int64{1})), mask, a.Offsets)
	case a.Packed:
		spans := c.row(a.Base, c.spans(a.Base, starts, []int64{mask.Type().NumElements()}))
		if last := &spans[len(spans)-1]; !c.isInside(spans) {
			on := c.b.Typed(arith.ExtUI, ir.VectorType(ir.I32, mask.Type().NumElements()), c.flatten(mask))
			last.count = c.opaque(vector.BuildReduction(c.b, vector.Add, on, nil, true), symbol{interval: interval{0, last.count.constant}})
			c.box(spans)
		}
	default:
		spans := c.spans(a.Base, starts, a.Vector.Type().Shape())
		if a.Vector.Type().Rank() == 1 && !a.Base.Type().Elem().IsVector() && !c.isProven(func() { c.masked(slices.Clone(spans), mask) }) {
			spans = c.row(a.Base, spans)
		}
		c.masked(spans, mask)
	}
}

// row joins the spans of an access along the last dimension of a dense memref, which may run on into the next row.
func (c *checker) row(base *ir.Value, spans []span) []span {
	if len(spans) < 2 || !base.Type().IsMemRef() || base.Type().Layout() != nil {
		return spans
	}
	flat := spans[0]
	for _, s := range spans[1:] {
		flat = span{start: c.sum(c.product(flat.start, s.size), s.start), count: s.count, size: c.product(flat.size, s.size), why: outOfBuffer}
	}
	return []span{flat}
}

func checkTransfer(c *checker, op *ir.Op) {
	t := vector.TransferOf(op)
	spans, lane := c.spans(t.Base, c.all(t.Indices), nil), 0
	for d := range spans {
		if i := t.Map.Position(d); i >= 0 {
			spans[d].count, spans[d].lane, spans[d].clipped = constant(t.Vector.Type().Dim(i)), lane, !t.InBounds[i]
			lane++
		}
	}
	if t.Mask == nil {
		t.Mask = vector.MaskAround(op)
	}
	c.masked(spans, t.Mask)
}

func (c *checker) isInside(spans []span) bool {
	return !slices.ContainsFunc(spans, func(s span) bool {
		return !atMost(number{}, s.start, 0) || !s.clipped && !atMost(c.sum(s.start, s.count), s.size, 0)
	})
}

// box requires that an access lies within bounds, unless it touches nothing. Counts beyond the spans' own may say that it does not.
func (c *checker) box(spans []span, counts ...number) {
	if c.isInside(spans) {
		return
	}
	for _, s := range spans {
		if counts = append(counts, s.count); s.clipped {
			counts = append(counts, c.difference(s.size, c.greatest(s.start, constant(-1))))
		}
	}
	c.ifPositive(counts, func() {
		for _, s := range spans {
			if s.clipped {
				c.atLeast(s.start, 0, s.why)
				continue
			}
			c.below(s.start, s.size, s.why)
			if end := c.sum(s.start, s.count); !atMost(s.count, constant(1), 0) && !atMost(end, s.size, 0) {
				c.require(arith.SLE, end, s.size, s.why)
			}
		}
	})
}

// masked checks the lanes that a mask turns on. A mask that selects a box needs no look at each lane.
func (c *checker) masked(spans []span, mask *ir.Value) {
	var bounds []number
	switch {
	case mask == nil:
		c.box(spans)
		return
	case mask.DefinedBy(vector.CreateMask) != nil:
		bounds = c.all(mask.Op().Operands())
	case mask.DefinedBy(vector.ConstantMask) != nil:
		for _, n := range mask.Op().IntsAttr(vector.ConstantMask.Attrs[0].Name) {
			bounds = append(bounds, constant(n))
		}
	default:
		if !c.isInside(spans) {
			c.lanes(spans, mask, nil)
		}
		return
	}
	for d, s := range spans {
		if s.lane >= 0 {
			spans[d].count = c.least(s.count, bounds[s.lane])
		}
	}
	c.box(spans, bounds...)
}

// lanes checks each lane that a mask turns on. Offsets, unless nil, place the lanes along the last dimension.
func (c *checker) lanes(spans []span, mask, offsets *ir.Value) {
	t, on := ir.VectorType(ir.Index, mask.Type().NumElements()), c.flatten(mask)
	splat := func(x number) *ir.Value { return vector.BuildBroadcast(c.b, t, c.value(x)) }
	inside := make([]*ir.Value, len(spans))
	for d, s := range spans {
		at := splat(s.start)
		if s.lane >= 0 && offsets != nil {
			at = c.b.Value(arith.AddI, at, arith.Convert(c.b, c.flatten(offsets), ir.Index, false))
		} else if s.lane >= 0 {
			at = c.b.Value(arith.AddI, at, arith.BuildConstant(c.b, coordinates(t, mask.Type().Shape(), s.lane)))
		}
		if s.clipped {
			on = c.b.Value(arith.AndI, on, arith.Compare(c.b, arith.SLT, at, splat(s.size)))
		}
		inside[d] = arith.Compare(c.b, arith.ULT, at, splat(s.size))
	}
	off := arith.Not(c.b, on)
	for d, s := range spans {
		c.assert(c.allLanes(c.b.Value(arith.OrI, off, inside[d])), s.why)
	}
}

// coordinates returns, as the flat type t, coordinate d of each lane of a shape.
func coordinates(t *ir.Type, shape []int64, d int) *ir.DenseAttr {
	lanes, stride := make([]uint64, t.NumElements()), ir.RowMajorStrides(shape)[d]
	for i := range lanes {
		lanes[i] = uint64(int64(i) / stride % shape[d])
	}
	return ir.DenseFromBits(t, lanes)
}
