package elementary

import (
	gomath "math"

	"github.com/kiln/kiln/dialects/arith"
)

// shifter returns a number so large that its last digit counts ones. Adding it to a small
// number rounds that to a whole n, and leaves n + offset in the low bits of the encoding.
func (f *format) shifter(offset int) float64 {
	return gomath.Ldexp(1.5, f.fractionBits) + float64(offset)
}

// nearestMultiple rounds x / unit. It returns the whole number n, and an integer with n + offset in its low bits.
func nearestMultiple(x num, unit float64, offset int) (n, bits num) {
	shifter := x.k(x.format().shifter(offset))
	shifted := fma(x, x.k(1/unit), shifter)
	return shifted.sub(shifter), shifted.bits()
}

// reduceByLn2 writes x as n ln(2) + r, with |r| <= ln(2)/2. It returns n as [nearestMultiple] does.
func reduceByLn2(x num, offset int) (r, bits num) {
	n, bits := nearestMultiple(x, gomath.Ln2, offset)
	ln2 := x.format().ln2
	return fma(n, x.k(-ln2[1]), fma(n, x.k(-ln2[0]), x)), bits
}

// powerOfTwo returns the float whose exponent field is the low bits of an integer.
func powerOfTwo(bits num) num { return bits.shl(bits.format().fractionBits).float() }

// scale returns x * 2^n, given n + 2*bias in the low bits of an integer. It
// takes two steps, so that the result can be denormal, and overflows only when it should.
func scale(x, bits num) num {
	half := bits.shr(1)
	return x.mul(powerOfTwo(half)).mul(powerOfTwo(bits.op(arith.SubI, half)))
}

// clampExponent limits x / unit to what [scale] takes. At the lower limit its factors are
// zero, so that the huge negative scores that mask a softmax raise no slow underflow.
func clampExponent(x num, unit float64) num {
	bias := float64(x.format().bias)
	return x.atLeast(-2 * bias * unit).atMost((bias + 2) * unit)
}

// expm1Near0 returns exp(r) - 1 for |r| <= ln(2)/2.
func expm1Near0(r num) num { return fma(r.mul(r), r.poly(r.format().expm1), r) }

func exp(x num) num {
	f := x.format()
	r, bits := reduceByLn2(clampExponent(x, gomath.Ln2), 2*f.bias)
	return scale(fma(r.poly(f.exp), r, x.k(1)), bits)
}

// timesExp returns factor * exp(x), more exactly than the product would be.
func timesExp(factor num, x pair) num {
	clamped := clampExponent(x.hi, gomath.Ln2)
	r, bits := reduceByLn2(clamped, 2*factor.format().bias)
	r = choose(clamped.compare(arith.FOEQ, x.hi), r.add(x.lo), r)
	return scale(fma(factor, expm1Near0(r), factor), bits)
}

func exp2(x num) num {
	x = clampExponent(x, 1)
	n, bits := nearestMultiple(x, 1, 2*x.format().bias)
	r := x.sub(n)
	return scale(fma(r.poly(x.format().exp2), r, x.k(1)), bits)
}

// expm1 is 2^n (exp(r) - 1) + (2^n - 1). It is computed at half its size, since 2^n may overflow.
func expm1(x num) num {
	bias := x.format().bias
	r, bits := reduceByLn2(x.atLeast(-40).atMost((float64(bias)+1.2)*gomath.Ln2), bias-1)
	near0, half := expm1Near0(r), powerOfTwo(bits)
	far := fma(half, near0, half.plus(-0.5)).times(2)
	return choose(half.equals(0.5), near0, far).abs().withSignOf(x)
}

// tanh is h / (h + 1) with h = (exp(2|x|) - 1) / 2. The quotient damps h's error
// where that is large, so one part of ln(2) is enough for the reduction.
func tanh(x num) num {
	f := x.format()
	a := x.abs().atMost(20)
	n, bits := nearestMultiple(a, gomath.Ln2/2, f.bias)
	r := fma(n, x.k(-gomath.Ln2/2), a)
	doubled := make([]float64, len(f.expm1)) // for (exp(2r) - 1) / 2
	for i, c := range f.expm1 {
		doubled[i] = gomath.Ldexp(c, i+1)
	}
	power := powerOfTwo(bits)
	h := fma(power, fma(r.mul(r), r.poly(doubled), r), fma(power, x.k(0.5), x.k(-0.5)))
	return h.div(h.plus(1)).withSignOf(x)
}

// hyperbolic returns (exp(a) + sign*exp(-a)) / 2 for a >= 0. It is computed at half its size, as in [expm1].
func hyperbolic(a num, sign float64) num {
	bias := a.format().bias
	r, bits := reduceByLn2(a.atMost((float64(bias)+2.2)*gomath.Ln2), bias-2)
	up := powerOfTwo(bits)
	down := a.k(sign / 16).div(up.atMost(0x1p60))
	return up.add(down).add(fma(up, expm1Near0(r), down.mul(expm1Near0(r.neg())))).times(2)
}

// negligible is so small that its square vanishes beside 1.
const negligible = 0x1p-30

func sinh(x num) num {
	a := x.abs()
	return choose(a.below(negligible), a, hyperbolic(a, -1)).withSignOf(x)
}

func cosh(x num) num { return hyperbolic(x.abs(), 1) }
