package math

import (
	"math"

	"github.com/kiln/kiln/dialects/internal/scalar"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

// approximate is the meaning of a function that Go's library computes in f64. That is ample for
// narrower types. In f64 itself several of Go's functions stray far beyond 4 ulp, so there the
// op means what its expansion computes.
func approximate(inGo scalar.Meaning) scalar.Meaning {
	return func(op *ir.Op) interp.Kernel {
		if scalar.In(op) == ir.F64 {
			if kernel := interp.LoweredKernel(op); kernel != nil {
				return kernel
			}
		}
		return inGo(op)
	}
}

func absF(op *ir.Op) interp.Kernel {
	sign := scalar.SignBit(scalar.In(op))
	return func(a, _, _ uint64) uint64 { return a &^ sign }
}

func copySign(op *ir.Op) interp.Kernel {
	sign := scalar.SignBit(scalar.In(op))
	return func(a, b, _ uint64) uint64 { return a&^sign | b&sign }
}

func clamp(op *ir.Op) interp.Kernel {
	t := scalar.In(op)
	return func(x, low, high uint64) uint64 {
		return ir.FloatToBits(t, max(min(ir.FloatFromBits(t, x), ir.FloatFromBits(t, high)), ir.FloatFromBits(t, low)))
	}
}

func fma(op *ir.Op) interp.Kernel {
	t := scalar.In(op)
	return func(a, b, c uint64) uint64 {
		x, y, z := ir.FloatFromBits(t, a), ir.FloatFromBits(t, b), ir.FloatFromBits(t, c)
		if t == ir.F64 {
			return math.Float64bits(math.FMA(x, y, z))
		}
		return ir.FloatToBits(t, scalar.SumToOdd(x*y, z)) // f64 holds the product exactly
	}
}

// intPower gives a negative power as 1 / base^-power, rounded toward zero, and as 0 for a base of 0.
func intPower(base, power int64) int64 {
	if power < 0 && base != 1 && base != -1 {
		return 0
	}
	result := int64(1)
	for n := uint64(power); n != 0; n, base = n>>1, base*base {
		if n&1 != 0 {
			result *= base
		}
	}
	return result
}

func floatPower(op *ir.Op) interp.Kernel {
	t, width := scalar.In(op), op.Operand(1).Type().Elem().Bits()
	return func(a, b, _ uint64) uint64 {
		x, n := ir.FloatFromBits(t, a), scalar.SignExtend(b, width)
		result := math.Pow(math.Abs(x), float64(n))
		if n&1 != 0 {
			result = math.Copysign(result, x)
		}
		return ir.FloatToBits(t, result)
	}
}
