package elementary

import (
	gomath "math"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/internal/scalar"
	"github.com/kiln/kiln/dialects/math"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
)

// round adds the float just under a half: a half itself would carry that very float up to 1.
func round(x num) num {
	underHalf := 0.5 - gomath.Ldexp(1, -x.format().fractionBits-2)
	return x.add(x.k(underHalf).withSignOf(x)).apply(math.Trunc)
}

func isNaN(x num) num    { return x.compare(arith.FUNO, x) }
func isInf(x num) num    { return x.abs().equals(infinity) }
func isFinite(x num) num { return x.abs().below(infinity) }

// isNormal judges x as the type t that it had before any widening.
func isNormal(x num, t *ir.Type) num {
	return isFinite(x).and(x.abs().compare(arith.FOGE, x.k(scalar.LeastNormal(t))))
}

// remainder is long division, with a float's worth of the quotient's digits in each step. Usually one is enough.
func remainder(x, y num) num {
	divisor := y.abs()
	start := choose(isFinite(x).and(divisor.above(0)), x.abs(), x.k(nan))
	loop := scf.BuildWhile(x.b, values(start),
		func(b *ir.Builder, state []*ir.Value) (*ir.Value, []*ir.Value) {
			rest := num{state[0], b}
			return anyLane(rest.compare(arith.FOGE, divisor), rest), state
		},
		func(b *ir.Builder, state []*ir.Value) []*ir.Value {
			return values(divisionStep(num{state[0], b}, divisor.in(b)))
		})
	return num{loop.Result(0), x.b}.withSignOf(x)
}

// divisionStep reduces rest by the divisor times a power of two, which is so
// large that the quotient is a whole float. What is left is then exact.
func divisionStep(rest, divisor num) num {
	f, least := rest.format(), scalar.LeastNormal(rest.Type().Elem())
	unit := gomath.Ldexp(1, f.fractionBits)
	digits := choose(divisor.below(least), divisor.times(unit), divisor).bits()
	aligned := rest.atLeast(least).bits().and(rest.k(infinity).bits()).or(digits.and(digits.ki(1<<f.fractionBits - 1)))
	step := aligned.float().times(1/unit).limit(arith.FOGT, divisor)
	left := fma(rest.div(step).apply(math.Trunc).neg(), step, rest)
	left = choose(left.below(0), left.add(step), left) // the quotient was rounded up
	return choose(rest.compare(arith.FOGE, divisor), left, rest)
}
