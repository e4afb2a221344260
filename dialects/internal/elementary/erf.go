package elementary

func erf(x num) num {
	f := x.format()
	if f.erfOdds != nil {
		return erfByOdds(x)
	}
	a := x.abs()
	return choose(a.below(1), fma(a, a.mul(a).poly(f.erf), a), erfcOfPositive(a).from(1)).withSignOf(x)
}

// erfByOdds is w / (1 + |w|) with w = erf(x) / erfc(|x|). The odds w grow fast, but the quotient
// damps their error just as fast, so that in f32 one polynomial serves, with no exponential.
// At the limit the odds are above 2^25, and the quotient is exactly 1.
func erfByOdds(x num) num {
	const limit = 4.5
	x = x.atLeast(-limit).atMost(limit)
	a := x.abs()
	p := a.poly(x.format().erfOdds)
	return x.mul(p).div(fma(a, p, x.k(1)))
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
	p := a.plus(-3).div(a.plus(3)).poly(f.erfc)
	// The quotient is corrected by its remainder, which hides the rounding of both sums.
	reciprocal := a.k(1).div(fma(a, a.k(2), a.k(1)))
	quotient := fma(p, reciprocal, reciprocal)
	remainder := fma(quotient, a.times(-2), a.k(1)).sub(quotient).add(p)
	return timesExp(fma(remainder, reciprocal, quotient), product(a, a.neg()))
}
