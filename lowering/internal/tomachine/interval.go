package tomachine

import (
	"math/bits"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/math"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
)

// An interval bounds every lane of a vector of integers of up to 32 bits, read as signed.
// Unlike the intervals of sizes, it follows arithmetic on data.
type interval struct{ low, high int64 }

func signedRange(bits int) interval   { return interval{-1 << (bits - 1), 1<<(bits-1) - 1} }
func unsignedRange(bits int) interval { return interval{0, 1<<bits - 1} }

func rangeOf(sign upperBits, bits int) interval {
	if sign == signBits {
		return signedRange(bits)
	}
	return unsignedRange(bits)
}

func (r interval) within(outer interval) bool { return outer.low <= r.low && r.high <= outer.high }

func (r interval) clampedTo(limits interval) interval {
	return interval{min(max(r.low, limits.low), limits.high), min(max(r.high, limits.low), limits.high)}
}

func (r interval) or(other interval) interval {
	return interval{min(r.low, other.low), max(r.high, other.high)}
}

// intervalDepth bounds how far back a value is followed.
const intervalDepth = 64

// intervalOf bounds a source value.
func (c *converter) intervalOf(v *ir.Value) interval { return c.intervalWithin(v, intervalDepth) }

func (c *converter) intervalWithin(v *ir.Value, depth int) interval {
	if known := c.intervals.Get(v); known != nil {
		return *known
	}
	r := signedRange(v.Type().Elem().Bits())
	if v.Op() != nil && depth > 0 {
		if exact, ok := c.exactInterval(v.Op(), depth-1); ok && exact.within(r) {
			r = exact
		}
	}
	c.intervals.Set(v, &r)
	return r
}

// exactInterval bounds what an op would give if nothing wrapped around.
func (c *converter) exactInterval(op *ir.Op, depth int) (r interval, ok bool) {
	if n, known := uniformConstant(op.Result(0)); known {
		return interval{n, n}, true
	}
	var in [3]interval
	for i, v := range op.Operands() {
		if elem := v.Type().Elem(); i >= len(in) || !elem.IsInteger() || elem.Bits() > 32 {
			return r, false
		}
		in[i] = c.intervalWithin(v, depth)
	}
	x, y := in[0], in[1]
	natural, isShift := x.low >= 0 && y.low >= 0, y.low == y.high && y.within(interval{0, 31})
	switch def := op.Def; {
	case def == arith.ExtSI, def == arith.TruncI, def == vector.Broadcast, def == arith.ExtUI && natural:
		return x, true
	case def == arith.ExtUI:
		return unsignedRange(op.Operand(0).Type().Elem().Bits()), true
	case def == arith.AddI:
		return interval{x.low + y.low, x.high + y.high}, true
	case def == arith.SubI:
		return interval{x.low - y.high, x.high - y.low}, true
	case def == arith.MulI:
		a, b, c, d := x.low*y.low, x.low*y.high, x.high*y.low, x.high*y.high
		return interval{min(a, b, c, d), max(a, b, c, d)}, true
	case def == arith.MinSI, def == arith.MinUI && natural:
		return interval{min(x.low, y.low), min(x.high, y.high)}, true
	case def == arith.MaxSI, def == arith.MaxUI && natural:
		return interval{max(x.low, y.low), max(x.high, y.high)}, true
	case def == arith.AndI && y.low >= 0:
		return interval{0, y.high}, true
	case (def == arith.OrI || def == arith.XOrI) && natural:
		return unsignedRange(bits.Len64(uint64(x.high | y.high))), true
	case def == arith.ShLI && isShift:
		return interval{x.low << y.low, x.high << y.low}, true
	case def == arith.ShRSI && isShift, def == arith.ShRUI && isShift && natural:
		return interval{x.low >> y.low, x.high >> y.low}, true
	case def == arith.ShRUI && isShift:
		return unsignedRange(max(op.Result(0).Type().Elem().Bits()-int(y.low), 0)), true
	case (def == arith.DivSI || def == arith.DivUI && natural) && y.low == y.high && y.low > 0:
		return interval{x.low / y.low, x.high / y.low}, true
	case def == math.AbsI:
		return interval{0, max(-x.low, x.high)}, true
	case def == arith.Select:
		return y.or(in[2]), true
	}
	return r, false
}

// uniformConstant returns the integer in every lane of a source value, if that is a constant.
func uniformConstant(v *ir.Value) (n int64, ok bool) {
	if broadcast := v.DefinedBy(vector.Broadcast); broadcast != nil {
		v = broadcast.Operand(0)
	}
	if v.DefinedBy(arith.Constant) == nil {
		return 0, false
	}
	attr := v.Op().Attr("value")
	if dense, isDense := attr.(*ir.DenseAttr); isDense && dense.IsSplat() {
		attr = dense.At(0)
	}
	if _, isInt := attr.(ir.IntAttr); !isInt {
		return 0, false
	}
	return int64(heldConstant(attr)), true
}
