package elementary

import (
	gomath "math"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/internal/scalar"
)

// decompose writes a positive finite x as 2^n m, with √½ <= m < √2.
func decompose(x num) (n, m num) {
	f := x.format()
	unit := gomath.Ldexp(1, f.fractionBits)
	denormal := x.below(scalar.LeastNormal(x.Type().Elem()))
	bits := choose(denormal, x.times(unit), x).bits()
	// Moving √½ to 1 makes the exponent field step up where m wraps around.
	lowest := x.k(gomath.Sqrt2 / 2).bits()
	bits = bits.op(arith.AddI, x.k(1).bits().op(arith.SubI, lowest))
	m = bits.and(bits.ki(1<<f.fractionBits-1)).op(arith.AddI, lowest).float()
	// Placing the field in the low bits of a large float converts it, on every target.
	field, zero := bits.shr(f.fractionBits).or(x.k(unit).bits()).float(), unit+float64(f.bias)
	return field.sub(choose(denormal, x.k(zero+float64(f.fractionBits)), x.k(zero))), m
}

// logParts writes log(x) as n ln(2) + rest. With f = m - 1 and s = f / (m + 1), the
// series starts with 2s = f - s*f, so that only a small term carries the error of s.
func logParts(x num) (n, rest num) {
	n, m := decompose(x)
	f := m.plus(-1)
	s := f.div(m.plus(1))
	z := s.mul(s)
	return n, fma(s, fma(z, z.poly(x.format().log), f.neg()), f)
}

// logOr returns y if x is positive and finite, and otherwise the logarithm of x.
func logOr(x, y num) num {
	y = choose(x.below(infinity), y, x)
	return choose(x.equals(0), x.k(-infinity), choose(x.below(0), x.k(nan), y))
}

func log(x num) num {
	n, rest := logParts(x)
	return logOr(x, fma(n, x.k(gomath.Ln2), rest))
}

func log2(x num) num {
	n, rest := logParts(x)
	return logOr(x, fma(rest, x.k(gomath.Log2E), n))
}

func log10(x num) num {
	n, rest := logParts(x)
	log10of2 := x.format().log10of2
	return logOr(x, fma(n, x.k(log10of2[0]), fma(rest, x.k(gomath.Log10E), n.times(log10of2[1]))))
}

// log1p is log(u) for the rounded u = 1 + x, plus the slope 1/u times what the rounding lost.
func log1p(x num) num {
	u := x.plus(1)
	n, rest := logParts(u)
	y := fma(n, x.k(gomath.Ln2), rest.add(x.sub(u.plus(-1)).div(u)))
	return choose(x.equals(0), x, logOr(u, y))
}

// inverseHyperbolic returns log(1 + excess), or log(2a) where a is so large that the excess may have overflowed.
func inverseHyperbolic(a, excess num) num {
	huge := a.above(0x1p54)
	return log1p(choose(huge, a, excess)).add(choose(huge, a.k(gomath.Ln2), a.k(0)))
}

func asinh(x num) num {
	a := x.abs()
	return inverseHyperbolic(a, fma(a, a.div(fma(a, a, x.k(1)).sqrt().plus(1)), a)).withSignOf(x)
}

func acosh(x num) num {
	t := x.plus(-1)
	return choose(x.below(1), x.k(nan), inverseHyperbolic(x, t.add(fma(t, t, t.add(t)).sqrt())))
}

func atanh(x num) num {
	a := x.abs()
	twice := a.add(a)
	y := log1p(fma(twice, a.div(a.from(1)), twice)).times(0.5)
	return choose(a.above(1), x.k(nan), y).withSignOf(x)
}

// longLog returns log(x) for x >= 0 with about eleven more bits than a float has. Only terms from s⁵ on are plain floats.
func longLog(x num) pair {
	f := x.format()
	n, m := decompose(x)
	top, bottom := m.plus(-1), orderedSum(x.k(1), m)
	s := top.div(bottom.hi)
	sLow := fma(s.neg(), bottom.lo, fma(s.neg(), bottom.hi, top)).div(bottom.hi)

	z := product(s, s)
	cube := product(s, z.hi)
	cube.lo = fma(s, z.lo, cube.lo)
	tail, twoThirds := z.hi.poly(f.longLog), x.k(f.twoThirds[0])
	factor := fma(z.hi, tail, twoThirds)
	factorLow := fma(z.hi, tail, twoThirds.sub(factor)).plus(f.twoThirds[1])
	higher := product(cube.hi, factor)
	low := fma(cube.hi, factorLow, fma(cube.lo, factor, higher.lo))
	low = fma(sLow, z.hi.poly([]float64{2, 2, 2}), low) // the series' slope is 2/(1-z)

	series, whole := orderedSum(s.add(s), higher.hi), product(n, x.k(f.ln2[0]))
	total := orderedSum(whole.hi, series.hi)
	total = orderedSum(total.hi, fma(n, x.k(f.ln2[1]), whole.lo).add(total.lo).add(series.lo.add(low)))
	return pair{logOr(x, total.hi), total.lo}
}
