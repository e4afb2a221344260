package checks

import (
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

// dim returns one size of a ranked tensor or memref, or of a vector.
func (a *analysis) dim(v *ir.Value, d int) number {
	if n := v.Type().Dim(d); n != ir.Dynamic {
		return constant(n)
	}
	return a.shape(v)[d]
}

// shape returns all the sizes. Values that are known to have the same size share its symbol.
func (a *analysis) shape(v *ir.Value) []number {
	if known := a.numbers.Get(v); known != nil {
		return known
	}
	steps := likenessSteps
	shape, like := make([]number, v.Type().Rank()), shapedLike(v, &steps)
	for d, n := range v.Type().Shape() {
		switch {
		case n != ir.Dynamic:
			shape[d] = constant(n)
		case like != nil:
			shape[d] = a.dim(like, d)
		default:
			shape[d] = a.dynamicSize(v, d)
		}
	}
	a.numbers.Set(v, shape)
	return shape
}

// likenessSteps bounds the ops that are followed to show that a loop keeps the shape of what it carries.
const likenessSteps = 64

// shapedLike returns an earlier value that has v's shape, or nil.
func shapedLike(v *ir.Value, steps *int) (like *ir.Value) {
	op := v.Op()
	if op == nil {
		op = v.Block().Parent()
	}
	switch start, end := op.Destinations(); {
	case op.Def == scf.For && v.Op() == nil:
		like = keptShape(scf.ForOp{Op: op}, v.Index()-1, steps)
	case op.Def == scf.For:
		like = keptShape(scf.ForOp{Op: op}, v.Index(), steps)
	case op.Def == scf.Forall && v.Op() == nil:
		like = op.Operand(end - len(op.Body().Args()) + v.Index())
	case v.Op() == nil:
	case v.Type().IsTensor() && end-start == len(op.Results()):
		like = op.Operand(start + v.Index())
	case op.Def == tensor.Cast, op.Def == memref.Cast, hasOneShape(op):
		like = op.Operand(len(op.Operands()) - 1)
	}
	if like == nil || like.Type().Rank() != v.Type().Rank() {
		return nil
	}
	return like
}

// keptShape returns the initial value of what a loop carries at position i, if every iteration yields the shape that it got.
func keptShape(l scf.ForOp, i int, steps *int) *ir.Value {
	for v := l.Yielded()[i]; v != nil && *steps > 0; v = shapedLike(v, steps) {
		if *steps--; v == l.Carried()[i] {
			return l.Inits()[i]
		}
	}
	return nil
}

func (a *analysis) dynamicSize(v *ir.Value, d int) number {
	s := symbol{interval: anySize, shared: true, build: func(b *ir.Builder) ir.Size { return linalg.DimSize(b, v, d) }}
	known := tensor.KnownSize
	if v.Type().IsMemRef() {
		known = memref.KnownSize
	}
	if size, ok := known(v, d); ok {
		x := a.size(size)
		if anySize.contains(x.interval()) {
			return x
		}
		// The op that made v was checked, so its operand is a valid size after all.
		s.atLeast, s.atMost = []number{x}, []number{x}
	}
	return a.fresh(s)
}
