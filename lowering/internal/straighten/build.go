package straighten

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/transform"
)

// build creates the generic of a form whose outputs have views. An input that has none is loaded by the body.
// Known gives constants to put in the place of values of the body, or other such values.
func (f *form) build(b *ir.Builder, known map[*ir.Value]choice) (op *ir.Op) {
	unlessEmpty(b, f.sizes(), func(b *ir.Builder) { op = f.buildRunning(b, known) })
	return op
}

// buildRunning is [form.build] where each loop is known to have a step.
func (f *form) buildRunning(b *ir.Builder, known map[*ir.Value]choice) *ir.Op {
	var from []operand
	var views []nest.Operand
	for i, o := range f.operands {
		if i < f.inputs && (!o.element.IsUsed() || !f.hasView(o)) {
			continue
		}
		// Operands that were the same stay so, since an op may work in place.
		if same := slices.IndexFunc(from, o.same); same >= 0 {
			views = append(views, views[same])
		} else {
			views = append(views, f.view(b, o))
		}
		from = append(from, o)
	}
	stage := nest.NewStage(b, views, func(b *ir.Builder, elements []*ir.Value) []*ir.Value {
		var m ir.Mapping
		for i, o := range from {
			m.Set(o.element, elements[i])
		}
		return f.buildBody(b, &m, known)
	})
	op := transform.Sized(b, stage, f.sizes()).Build(b)
	linalg.CopyNotes(f.op, op)
	ir.EraseDead(op)
	return op
}

func (o operand) same(other operand) bool {
	return o.value == other.value && slices.EqualFunc(o.subscripts, other.subscripts, (*ir.AffineExpr).Equal)
}

func (f *form) sizes() (sizes []ir.Size) {
	for _, l := range f.loops {
		sizes = append(sizes, l.size)
	}
	return sizes
}

// unlessEmpty builds what must run only if loops of these sizes have a step. The subscripts of loops that have none may lie anywhere.
func unlessEmpty(b *ir.Builder, sizes []ir.Size, build func(b *ir.Builder)) {
	var runs *ir.Value
	for _, size := range sizes {
		if size.IsStatic() {
			continue
		}
		positive := arith.CompareSizes(b, arith.SGT, size, ir.StaticSize(0))
		if runs != nil {
			positive = b.Value(arith.AndI, runs, positive)
		}
		runs = positive
	}
	if runs == nil {
		build(b)
		return
	}
	scf.BuildIf(b, runs, func(b *ir.Builder) []*ir.Value {
		build(b)
		return nil
	}, nil)
}

// hasView reports whether some view of an operand has rising subscripts.
func (f *form) hasView(o operand) bool {
	return !slices.ContainsFunc(o.subscripts, func(e *ir.AffineExpr) bool {
		terms, _, ok := linearTerms(e)
		return !ok || !haveOneSign(terms) && !f.areDigits(terms)
	})
}

// view returns the part of an operand that the form touches. Subscripts that count like digits get a dimension for each loop:
//
//	%x[70 - 4*d0 - d1]   =>   (expand_shape (subview %x[70] [4*n] [-1]) into n x 4)[d0, d1]
func (f *form) view(b *ir.Builder, o operand) nest.Operand {
	rank := len(o.subscripts)
	slice := memref.Box(make([]ir.Size, rank), make([]ir.Size, rank))
	var subscripts []*ir.AffineExpr
	var groups memref.Reassociation
	var shape []ir.Size
	var backwards []int // the digits that run against the last
	isWhole := true
	for dim, e := range o.subscripts {
		terms, start, _ := linearTerms(e)
		first := len(shape)
		step, extent := int64(1), ir.StaticSize(1)
		switch {
		case len(terms) == 0:
			subscripts, shape = append(subscripts, ir.ConstExpr(0)), append(shape, extent)
		case f.areDigits(terms):
			step = terms[len(terms)-1].factor
			for _, t := range terms {
				if t.factor < 0 != (step < 0) {
					start = start.Add(f.expr(f.loops[t.loop].size).Plus(-1).Times(t.factor))
					backwards = append(backwards, len(shape))
				}
				subscripts, shape = append(subscripts, ir.DimExpr(t.loop)), append(shape, f.loops[t.loop].size)
				extent = affine.Mul(b, f.loops[t.loop].size, extent)
			}
		default:
			step = terms[0].factor / abs(terms[0].factor)
			window, last := ir.ConstExpr(0), ir.ConstExpr(0)
			for _, t := range terms {
				window = window.Add(ir.DimExpr(t.loop).Times(abs(t.factor)))
				last = last.Add(ir.DimExpr(t.loop).Plus(-1).Times(abs(t.factor)))
			}
			extent = affine.BuildApply(b, last.Plus(1).Simplify(), f.sizes()...)
			subscripts, shape = append(subscripts, window.Simplify()), append(shape, extent)
		}
		if len(terms) == 1 {
			extent = shape[first]
		}
		slice.Offsets[dim], slice.Sizes[dim], slice.Strides[dim] = f.invariant(b, start), extent, ir.StaticSize(step)
		isWhole = isWhole && slice.Offsets[dim].Is(0) && step == 1 && extent == o.extents[dim]
		groups = append(groups, nil)
		for d := first; d < len(shape); d++ {
			groups[dim] = append(groups[dim], int64(d))
		}
	}
	view := o.value
	if !isWhole {
		view = subView(b, view, slice)
	}
	if len(shape) > rank {
		view = transform.Expanded(b, view, groups, shape)
	}
	return nest.Operand{Value: flipped(b, view, shape, backwards), Map: ir.Map(len(f.loops), subscripts...)}
}

// flipped returns the view of a buffer in which some dimensions run backwards.
func flipped(b *ir.Builder, buffer *ir.Value, shape []ir.Size, dims []int) *ir.Value {
	if len(dims) == 0 {
		return buffer
	}
	slice := memref.Box(make([]ir.Size, len(shape)), shape)
	for _, dim := range dims {
		slice.Offsets[dim], slice.Strides[dim] = affine.Sub(b, shape[dim], ir.StaticSize(1)), ir.StaticSize(-1)
	}
	return subView(b, buffer, slice)
}

// subView builds a slice even if it is sure to be out of bounds, as it may be behind a check that is sure to fail.
func subView(b *ir.Builder, buffer *ir.Value, slice memref.Slice) *ir.Value {
	for dim := slice.OutOfBounds(buffer.Type().Shape()); dim >= 0; dim = slice.OutOfBounds(buffer.Type().Shape()) {
		slice.Offsets[dim] = ir.Size{Value: arith.Index(b, slice.Offsets[dim].Const)}
	}
	return transform.Sliced(b, buffer, slice)
}

// invariant computes an expression that has no loop.
func (f *form) invariant(b *ir.Builder, e *ir.AffineExpr) ir.Size {
	return affine.BuildMap(b, &ir.AffineMap{Symbols: len(f.symbols), Results: []*ir.AffineExpr{e}}, f.symbols...)[0]
}

// buildBody copies the op's body, and returns what it yields. The mapping has the elements of the operands that have views.
func (f *form) buildBody(b *ir.Builder, m *ir.Mapping, known map[*ir.Value]choice) []*ir.Value {
	body := f.op.Body()
	for _, o := range f.operands[:f.inputs] {
		// A load of the body's own stays where it is, behind whatever checks it has.
		if o.element.Op() == nil && o.element.IsUsed() && !f.hasView(o) {
			indices := make([]*ir.Value, len(o.subscripts))
			for dim, e := range o.subscripts {
				indices[dim] = f.compute(b, e)
			}
			m.Set(o.element, memref.BuildLoad(b, o.value, indices...))
		}
	}
	f.op.Walk(func(op *ir.Op) {
		if op.Def == linalg.Index {
			m.Set(op.Result(0), f.compute(b, f.integers[op.Result(0)]))
		}
	})
	for op := body.First(); op != body.Last(); op = op.Next() {
		if len(op.Results()) != 1 {
			f.clone(b, op, m, known)
			continue
		}
		switch v := op.Result(0); {
		case m.Value(v) != v:
		case f.integers[v] != nil && transform.InnerDivision(f.integers[v]) == nil:
			m.Set(v, arith.Convert(b, f.compute(b, f.integers[v]), v.Type(), false))
		default:
			f.clone(b, op, m, known)
		}
	}
	return m.Values(body.Last().Operands())
}

// clone copies an op of the body, and puts what is known in the place of its values and of those within it.
func (f *form) clone(b *ir.Builder, op *ir.Op, m *ir.Mapping, known map[*ir.Value]choice) {
	indices := map[*ir.Value]*ir.Value{}
	for _, index := range op.Collect(linalg.Index) {
		indices[index.Result(0)] = m.Value(index.Result(0))
	}
	b.Clone(op, m)
	op.Walk(func(inner *ir.Op) {
		if len(inner.Results()) != 1 {
			return
		}
		v := inner.Result(0)
		copied, with := m.Value(v), indices[v]
		if choose := known[v]; choose != nil {
			with = choose(ir.Before(copied.Op()), copied.Op())
		}
		if with != nil {
			copied.Op().ReplaceWith(with)
			m.Set(v, with)
		}
	})
}

// A choice returns what to put in the place of an op's result.
type choice func(b *ir.Builder, op *ir.Op) *ir.Value

// compute builds an expression within a body.
func (f *form) compute(b *ir.Builder, e *ir.AffineExpr) *ir.Value {
	switch e.Kind {
	case ir.AffineConst:
		return arith.Index(b, e.Value)
	case ir.AffineDim:
		return linalg.BuildIndex(b, int(e.Value))
	case ir.AffineSymbol:
		return f.symbols[e.Value].Value
	}
	x, y := f.compute(b, e.Left), f.compute(b, e.Right)
	switch e.Kind {
	case ir.AffineAdd:
		return b.Value(arith.AddI, x, y)
	case ir.AffineMul:
		return b.Value(arith.MulI, x, y)
	case ir.AffineCeilDiv:
		return b.Value(arith.CeilDivSI, x, y)
	case ir.AffineFloorDiv:
		return b.Value(arith.FloorDivSI, x, y)
	}
	return b.Value(arith.SubI, x, b.Value(arith.MulI, b.Value(arith.FloorDivSI, x, y), y))
}
