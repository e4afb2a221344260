// Package counted transforms scf.for loops, whatever their bodies hold, and finds such loops in plain branches.
package counted

import (
	"errors"
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/symbolic"
)

// bounds are those of a loop that counts in indices.
type bounds struct {
	lower, upper ir.Size
	step         int64
}

func boundsOf(l scf.ForOp) (bounds, error) {
	step, isConstant := ir.ConstantInt(l.Step())
	if l.IV().Type() != ir.Index || l.IsUnsigned() || !isConstant || step <= 0 || step > ir.MaxElements {
		return bounds{}, errors.New("it must count in signed indices, by a constant step")
	}
	return bounds{ir.SizeOf(l.Lower()), ir.SizeOf(l.Upper()), step}, nil
}

// after returns where a loop stands once it has run the steps that a function makes of its length.
func (r bounds) after(b *ir.Builder, steps func(length *ir.AffineExpr) *ir.AffineExpr) ir.Size {
	length := affine.Greatest(b, affine.Sub(b, r.upper, r.lower), ir.StaticSize(0))
	return affine.BuildApply(b, steps(ir.DimExpr(0)).Times(r.step).Add(ir.DimExpr(1)), length, r.lower)
}

// cut ends a loop early, and returns a copy that goes on from there.
func cut(l scf.ForOp, at ir.Size) scf.ForOp {
	middle := arith.ValueOf(ir.Before(l.Op), at)
	rest := scf.ForOp{Op: ir.After(l.Op).Clone(l.Op, nil)}
	for i, result := range l.Results() {
		result.ReplaceUses(rest.Result(i))
		rest.SetOperand(3+i, result)
	}
	l.SetOperand(1, middle)
	rest.SetOperand(0, middle)
	return rest
}

// Peel leaves a loop the steps that are whole, and returns a loop for the last one. That is nil if there is sure to be none.
//
//	for %i = 0 to %n step 8 { min(8, %n - %i) }   =>   for %i = 0 to %m step 8 { 8 };  for %i = %m to %n step 8 { %n - %i }
func Peel(l scf.ForOp) (*ir.Op, error) {
	r, err := boundsOf(l)
	if err != nil {
		return nil, err
	}
	end := r.after(ir.Before(l.Op), func(length *ir.AffineExpr) *ir.AffineExpr { return length.FloorDiv(r.step) })
	if end == r.upper || r.step == 1 {
		return nil, nil
	}
	rest := cut(l, end)
	resolveMinima(l, r, true)
	resolveMinima(rest, r, false)
	return rest.Op, nil
}

// PeelFirst leaves a loop its first step, and returns a loop for the others.
func PeelFirst(l scf.ForOp) (*ir.Op, error) {
	r, err := boundsOf(l)
	if err != nil {
		return nil, err
	}
	b := ir.Before(l.Op)
	return cut(l, affine.Least(b, affine.Add(b, r.lower, ir.StaticSize(r.step)), r.upper)).Op, nil
}

// resolveMinima decides each affine.min of a step and of what is left of the old loop, given whether the step is whole.
func resolveMinima(l scf.ForOp, old bounds, isWhole bool) {
	numbers := symbolic.Exact()
	left := numbers.Sub(numbers.Size(old.upper), numbers.Of(l.IV()))
	for _, op := range l.Collect(affine.Min) {
		m := affine.MapOf(op)
		cases := numbers.Results(m, numbers.All(op.Operands()))
		whole, partial := slices.IndexFunc(cases, symbolic.Constant(old.step).Equal), slices.IndexFunc(cases, left.Equal)
		if len(cases) != 2 || whole < 0 || partial < 0 {
			continue
		}
		least := whole
		if !isWhole {
			least = partial
		}
		var inputs []ir.Size
		for _, v := range op.Operands() {
			inputs = append(inputs, ir.SizeOf(v))
		}
		b := ir.Before(op)
		op.ReplaceWith(arith.ValueOf(b, affine.BuildMap(b, m, inputs...)[least]))
	}
}

// Unroll repeats a loop's body so many times in each step. The steps that are left over get a loop of their own.
func Unroll(l scf.ForOp, factor int64) error {
	r, err := boundsOf(l)
	if err != nil {
		return err
	} else if factor < 1 || factor > ir.MaxElements/r.step {
		return errors.New("the factor must be positive, and of a sensible size")
	}
	b := ir.Before(l.Op)
	trips, isKnown := l.TripCount()
	if isKnown && trips < factor {
		return nil
	} else if !isKnown || trips%factor != 0 {
		Promote(cut(l, r.after(b, func(length *ir.AffineExpr) *ir.AffineExpr {
			return length.CeilDiv(r.step).FloorDiv(factor).Times(factor)
		})))
	}
	unrolled := scf.BuildFor(b, l.Lower(), l.Upper(), arith.Index(b, r.step*factor), l.Inits(), func(b *ir.Builder, iv *ir.Value, carried []*ir.Value) []*ir.Value {
		for i := range factor {
			index := affine.Add(b, ir.Size{Value: iv}, ir.StaticSize(i*r.step))
			carried = b.CloneBody(l.Body(), append([]*ir.Value{arith.ValueOf(b, index)}, carried...)...)
		}
		return carried
	})
	l.ReplaceWith(unrolled.Results()...)
	Promote(unrolled)
	return nil
}

// Promote replaces a loop that runs once by its body.
func Promote(l scf.ForOp) {
	if trips, _ := l.TripCount(); trips == 1 {
		l.ReplaceWith(ir.Before(l.Op).Inline(l.Body(), append([]*ir.Value{l.Lower()}, l.Inits()...)...)...)
	}
}
