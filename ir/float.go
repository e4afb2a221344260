package ir

import (
	"math"
	"strconv"
)

// FloatToBits rounds x to the float type t, to nearest with ties to even, and returns its encoding.
func FloatToBits(t *Type, x float64) uint64 {
	switch t {
	case F64:
		return math.Float64bits(x)
	case F32:
		return uint64(math.Float32bits(float32(x)))
	case F16:
		return encodeHalf(x, 10, 15)
	}
	return encodeHalf(x, 7, 127)
}

// FloatFromBits returns the number that bits encode in the float type t.
func FloatFromBits(t *Type, bits uint64) float64 {
	switch t {
	case F64:
		return math.Float64frombits(bits)
	case F32:
		return float64(math.Float32frombits(uint32(bits)))
	case BF16:
		return float64(math.Float32frombits(uint32(bits) << 16))
	}
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	var x float64
	switch {
	case exponent == 0:
		x = math.Ldexp(fraction, -24)
	case exponent < 31:
		x = math.Ldexp(1024+fraction, exponent-25)
	default:
		x = math.Float64frombits(0x7FF<<52 | bits&1023<<42)
	}
	return math.Copysign(x, 1-float64(bits>>14&2))
}

// RoundFloat returns the number of the float type t that is nearest to x.
func RoundFloat(t *Type, x float64) float64 { return FloatFromBits(t, FloatToBits(t, x)) }

// encodeHalf rounds x once, to a 16-bit format with the given fraction width and exponent bias.
func encodeHalf(x float64, fractionBits, bias int) uint64 {
	sign := math.Float64bits(x) >> 48 & 0x8000
	infinity := uint64(2*bias+1) << fractionBits
	switch {
	case math.IsNaN(x):
		payload := math.Float64bits(x) << 12 >> (64 - fractionBits)
		return sign | infinity | 1<<(fractionBits-1) | payload
	case math.IsInf(x, 0):
		return sign | infinity
	case x == 0:
		return sign
	}
	exponent := max(math.Ilogb(x), 1-bias)
	// The leading one of a normal number, or a carry out of the rounding, adds to the exponent field.
	significand := uint64(math.RoundToEven(math.Ldexp(math.Abs(x), fractionBits-exponent)))
	return sign | min(uint64(exponent+bias-1)<<fractionBits+significand, infinity)
}

// appendFloat spells a float so that reading it gives the same bits.
func appendFloat(text []byte, t *Type, bits uint64) []byte {
	x := FloatFromBits(t, bits)
	if math.IsNaN(x) || math.IsInf(x, 0) {
		text = append(text, "0x"...)
		for shift := t.width - 4; shift >= 0; shift -= 4 {
			text = append(text, hexDigits[bits>>shift&15])
		}
		return text
	}
	// MLIR prints six decimals when they are exact, and reads every literal as an f64 first.
	start := len(text)
	for decimals := 6; ; decimals++ {
		text = strconv.AppendFloat(text[:start], x, 'e', decimals, 64)
		if back, err := strconv.ParseFloat(string(text[start:]), 64); err == nil && FloatToBits(t, back) == bits {
			return text
		}
	}
}

const hexDigits = "0123456789ABCDEF"
