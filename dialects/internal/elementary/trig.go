package elementary

import (
	gomath "math"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/math"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
)

// reduceAngle writes a >= 0 as n π/2 + r, with |r| about π/4 at most. The low two bits of quadrant are n's.
func reduceAngle(a num) (r pair, quadrant num) {
	f := a.format()
	n, quadrant := nearestMultiple(a, gomath.Pi/2, 0)
	second := product(n, a.k(-f.halfPi[1]))
	r = orderedSum(fma(n, a.k(-f.halfPi[0]), a), second.hi)
	r = orderedSum(r.hi, fma(n, a.k(-f.halfPi[2]), r.lo.add(second.lo)))

	// Beyond this, three parts of π/2 are too few. It is rare enough for a branch.
	huge := a.above(gomath.Ldexp(1, f.fractionBits-6))
	reduced := nums(a.b, scf.BuildIf(a.b, anyLane(huge, a),
		func(b *ir.Builder) []*ir.Value {
			slow, turns := reduceHugeAngle(a.in(b))
			huge := huge.in(b)
			return values(choose(huge, slow.hi, r.hi), choose(huge, slow.lo, r.lo), choose(huge, turns, quadrant))
		},
		func(*ir.Builder) []*ir.Value { return values(r.hi, r.lo, quadrant) },
	).Results())
	return pair{reduced[0], reduced[1]}, reduced[2]
}

// reduceHugeAngle is Payne and Hanek's method. It multiplies a by each digit of 2/π exactly, drops
// whole turns from each product, and adds up what is left with the digits of three floats.
func reduceHugeAngle(a num) (r pair, quadrant num) {
	f, zero := a.format(), a.k(0)
	total := repeat(int64(len(f.twoOverPi)), []num{zero, zero, zero, a}, func(i num, state []num) []num {
		high, middle, low, scaled := state[0], state[1], state[2], state[3].times(gomath.Ldexp(1, -f.fractionBits-1))
		term := product(scaled, lookUp(f.twoOverPi, i, a.Type()))
		for _, part := range [...]num{term.hi, term.lo} {
			first := sum(high, fma(part.times(0.25).apply(math.RoundEven), part.k(-4), part))
			second := sum(middle, first.lo)
			high, middle, low = first.hi, second.hi, low.add(second.lo)
		}
		return []num{high, middle, low, scaled}
	})
	n, quadrant := nearestMultiple(total[0], 1, 0)
	turns := sum(total[0].sub(n), total[1])
	turns = sum(turns.hi, turns.lo.add(total[2]))
	r = product(turns.hi, a.k(f.halfPi[0]))
	return orderedSum(r.hi, fma(turns.hi, a.k(f.halfPi[1]), fma(turns.lo, a.k(f.halfPi[0]), r.lo))), quadrant
}

// lookUp returns table[i] in every lane of type t.
func lookUp(table []float64, i num, t *ir.Type) num {
	encodings := make([]uint64, len(table))
	for k, x := range table {
		encodings[k] = ir.FloatToBits(t.Elem(), x)
	}
	constant := arith.BuildConstant(i.b, ir.DenseFromBits(ir.VectorType(t.Elem(), int64(len(table))), encodings))
	entry := vector.BuildExtract(i.b, constant, ir.SizeOf(i.Value))
	if t.IsVector() {
		entry = vector.BuildBroadcast(i.b, t, entry)
	}
	return num{entry, i.b}
}

// sinCosNear0 takes r as [reduceAngle] gives it.
func sinCosNear0(r pair) (sine, cosine num) {
	f, z := r.hi.format(), r.hi.mul(r.hi)
	return r.hi.add(fma(r.hi.mul(z), z.poly(f.sin), r.lo)), fma(z, z.poly(f.cos), z.k(1))
}

// sineIn returns sin(r + quadrant π/2).
func sineIn(r pair, quadrant num) num {
	sine, cosine := sinCosNear0(r)
	return choose(quadrant.isOdd(), cosine, sine).withSignOf(quadrant.shl(quadrant.Type().Elem().Bits() - 2).float())
}

func sin(x num) num { return sineIn(reduceAngle(x.abs())).withSignOf(x) }

func cos(x num) num {
	r, quadrant := reduceAngle(x.abs())
	return sineIn(r, quadrant.op(arith.AddI, quadrant.ki(1)))
}

func tan(x num) num {
	r, quadrant := reduceAngle(x.abs())
	sine, cosine := sinCosNear0(r)
	odd := quadrant.isOdd()
	return choose(odd, cosine.neg(), sine).div(choose(odd, sine, cosine)).withSignOf(x)
}

// subtractFrom returns quarters * π/2 - angle.
func subtractFrom(quarters float64, angle num) num {
	halfPi := angle.format().halfPi
	return angle.from(quarters * halfPi[0]).plus(quarters * halfPi[1])
}

// asinParts returns asin(a) for a <= 1/2. Beyond that, far is set and the angle is acos(a) / 2.
func asinParts(a num) (angle, far num) {
	far = a.above(0.5)
	z := choose(far, fma(a, a.k(-0.5), a.k(0.5)), a.mul(a))
	s := choose(far, z.sqrt(), a)
	return fma(s.mul(z), z.poly(a.format().asin), s), far
}

func asin(x num) num {
	angle, far := asinParts(x.abs())
	return choose(far, subtractFrom(1, angle.add(angle)), angle).withSignOf(x)
}

func acos(x num) num {
	angle, far := asinParts(x.abs())
	twice := angle.add(angle)
	return choose(far, choose(x.below(0), subtractFrom(2, twice), twice), subtractFrom(1, angle.withSignOf(x)))
}

// angleOf returns the angle of the point (run, rise), neither of which is negative.
func angleOf(rise, run num) num {
	steep := rise.compare(arith.FOGT, run)
	t := choose(steep, run, rise).div(choose(steep, rise, run))
	z := t.mul(t)
	angle := fma(t.mul(z), z.poly(t.format().atan), t)
	return choose(steep, subtractFrom(1, angle), angle)
}

func atan(x num) num { return angleOf(x.abs(), x.k(1)).withSignOf(x) }

func atan2(y, x num) num {
	rise, run := y.abs(), x.abs()
	// Two zeros or two infinities have no quotient.
	diagonal := choose(rise.equals(0), rise, x.k(gomath.Pi/4))
	angle := choose(rise.compare(arith.FOEQ, run), diagonal, angleOf(rise, run))
	return choose(x.k(1).withSignOf(x).below(0), subtractFrom(2, angle), angle).withSignOf(y)
}
