package structured

import (
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/math"
	"github.com/kiln/kiln/ir"
)

// dropRoundTrips keeps wide an integer that was narrowed only to be stored, now that its reader has been fused in:
//
//	extui(trunci(fptosi(clamp(x, -3, 252)) + 3))   =>   fptosi(clamp(x, -3, 252)) + 3
func dropRoundTrips(s linalg.Structured) {
	for op := range s.Body.Ops() {
		if op.Def != arith.ExtUI && op.Def != arith.ExtSI || op.Operand(0).DefinedBy(arith.TruncI) == nil {
			continue
		}
		wide, count, least := op.Operand(0).Op().Operand(0), int64(1)<<op.Operand(0).Type().Elem().Bits(), int64(0)
		if op.Def == arith.ExtSI {
			least = -count / 2
		}
		if low, high, ok := convertedRange(wide); ok && low >= least && high < least+count && op.Result(0).Type() == wide.Type() {
			op.ReplaceWith(wide)
		}
	}
}

// convertedRange bounds an i32 that is a clamped float, rounded, plus a constant.
func convertedRange(v *ir.Value) (low, high int64, ok bool) {
	var offset ir.IntAttr
	if sum := v.DefinedBy(arith.AddI); sum != nil {
		if offset, ok = ir.ScalarConstantOf(sum.Operand(1)).(ir.IntAttr); !ok {
			return 0, 0, false
		}
		v = sum.Operand(0)
	}
	if v.Type() != ir.I32 || v.DefinedBy(arith.FPToSI) == nil {
		return 0, 0, false
	}
	if v = v.Op().Operand(0); v.DefinedBy(math.RoundEven) != nil {
		v = v.Op().Operand(0)
	}
	v, high, hasHigh := limitedBy(v, arith.FOLT)
	_, low, hasLow := limitedBy(v, arith.FOGT)
	return low + offset.Value, high + offset.Value, hasLow && hasHigh && low <= high
}

// limitedBy matches select(x ⋄ limit, x, limit) for a small whole number, which NaN also gives.
func limitedBy(v *ir.Value, order arith.Predicate) (x *ir.Value, limit int64, ok bool) {
	choice := v.DefinedBy(arith.Select)
	if choice == nil {
		return v, 0, false
	}
	test, x := choice.Operand(0).DefinedBy(arith.CmpF), choice.Operand(1)
	bound, ok := ir.ScalarConstantOf(choice.Operand(2)).(ir.FloatAttr)
	if !ok || test == nil || arith.PredicateOf(test) != order || test.Operand(0) != x || test.Operand(1) != choice.Operand(2) {
		return v, 0, false
	}
	return x, int64(bound.Value()), float64(int16(bound.Value())) == bound.Value()
}
