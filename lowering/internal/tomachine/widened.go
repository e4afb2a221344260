package tomachine

import (
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/ir"
)

// Narrow integers that are about to become floats are computed in lanes of 32 bits, and must be extended there at the
// end. Intervals show where that is not needed: (w & 15) - 8 is a mask and a sum, and nothing more.

// withinRange converts a mask or an offset of such integers whose result needs no extending. For any other op it returns nil.
func (c *converter) withinRange(op *ir.Op) *value {
	if op.Def != arith.AndI && op.Def != arith.AddI && op.Def != arith.SubI {
		return nil
	}
	x, y, elem := op.Operand(0), op.Operand(1), op.Result(0).Type().Elem()
	n, isConstant := uniformConstant(y)
	if !isConstant || !x.Type().IsVector() || !isPackable(elem) || c.staysPacked(c.of(x), c.of(y)) {
		return nil
	}
	apply := func(upper upperBits) *value {
		return c.apply(packedOps[op.Def], elem, upper, c.numbers(c.of(x)), c.extended(signBits, c.of(y)))
	}
	upper, reach := c.of(x).upper, c.intervalOf(x)
	isExtended := c.of(x).regs != nil && !c.liesPacked(c.of(x)) && (upper&signBits != 0 || upper&zeroBits != 0 && reach.low >= 0)
	switch exact, _ := c.exactInterval(op, intervalDepth); {
	case op.Def != arith.AndI && isExtended && exact.within(signedRange(elem.Bits())):
		return apply(signBits)
	case op.Def != arith.AndI || n < 0:
		return nil
	case isExtended && n&(n+1) == 0 && reach.within(interval{0, n}):
		return c.of(x)
	}
	return apply(signBits | zeroBits)
}
