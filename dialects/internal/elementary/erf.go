package elementary

func erf(x num) num {
	f := x.format()
	if f.logErfc != nil {
		return erfByExponent(x)
	}
	a := x.abs()
	return choose(a.below(1), fma(a, a.mul(a).poly(f.erf), a), erfcOfPositive(a).from(1)).withSignOf(x)
}

// erfByExponent is 1 - 2^u, with u = log2(erfc(|x|)). In f32 one short polynomial gives
// u over the whole range. With u = n + r the result is (1 - 2^n) - 2^n (2^r - 1), which
// loses nothing near zero, so no second formula is needed there.
func erfByExponent(x num) num {
	f, a := x.format(), x.abs().atMost(4)
	slope, shifter := a.poly(f.logErfc), x.k(f.shifter(f.bias))
	shifted := fma(a, slope, shifter)
	r, power := fma(a, slope, shifter.sub(shifted)), powerOfTwo(shifted.bits())
	negated := make([]float64, len(f.exp2))
	for i, c := range f.exp2 {
		negated[i] = -c
	}
	return fma(power.mul(r), r.poly(negated), power.from(1)).withSignOf(x)
}

func erfc(x num) num {
	y := erfcOfPositive(x.abs())
	return choose(x.below(0), y.from(2), y)
}

// erfcOfPositive is exp(-a²) (1 + p) / (1 + 2a), where p is small and smooth in (a-3)/(a+3).
func erfcOfPositive(a num) num {
	f := a.format()
	if f == &single {
		a = a.atMost(10.25) // the result is zero from here on
	} else {
		a = a.atMost(27.5)
	}
	p := fma(a, a.k(2).div(a.plus(3)), a.k(-1)).poly(f.erfc)
	// The quotient is corrected by its remainder, which hides the rounding of both sums.
	reciprocal := a.k(1).div(fma(a, a.k(2), a.k(1)))
	quotient := fma(p, reciprocal, reciprocal)
	remainder := fma(quotient, a.times(-2), a.k(1)).sub(quotient).add(p)
	return timesExp(fma(remainder, reciprocal, quotient), product(a, a.neg()))
}
