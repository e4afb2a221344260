package elementary

import (
	gomath "math"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/math"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
)

// num is a scalar or vector whose methods build ops, so that formulas read as formulas.
type num struct {
	*ir.Value
	b *ir.Builder
}

var (
	infinity = gomath.Inf(1)
	nan      = gomath.Float64frombits(0x7FF8 << 48)
)

func nums(b *ir.Builder, values []*ir.Value) []num {
	list := make([]num, len(values))
	for i, v := range values {
		list[i] = num{v, b}
	}
	return list
}

func values(list ...num) []*ir.Value {
	values := make([]*ir.Value, len(list))
	for i, x := range list {
		values[i] = x.Value
	}
	return values
}

// in returns x for use within a region that b builds.
func (x num) in(b *ir.Builder) num { return num{x.Value, b} }

func (x num) format() *format {
	if x.Type().Elem().Bits() == 32 {
		return &single
	}
	return &double
}

// k returns a constant of x's type.
func (x num) k(c float64) num { return num{arith.Float(x.b, x.Type(), c), x.b} }

// ki is k for integers.
func (x num) ki(n int64) num { return num{arith.Int(x.b, x.Type(), n), x.b} }

func (x num) op(def *ir.OpDef, y num) num { return num{x.b.Value(def, x.Value, y.Value), x.b} }
func (x num) apply(def *ir.OpDef) num     { return num{x.b.Value(def, x.Value), x.b} }
func (x num) to(elem *ir.Type) num        { return num{arith.Convert(x.b, x.Value, elem, false), x.b} }

func (x num) add(y num) num       { return x.op(arith.AddF, y) }
func (x num) sub(y num) num       { return x.op(arith.SubF, y) }
func (x num) mul(y num) num       { return x.op(arith.MulF, y) }
func (x num) div(y num) num       { return x.op(arith.DivF, y) }
func (x num) plus(c float64) num  { return x.add(x.k(c)) }
func (x num) times(c float64) num { return x.mul(x.k(c)) }
func (x num) from(c float64) num  { return x.k(c).sub(x) }
func (x num) neg() num            { return x.apply(arith.NegF) }
func (x num) abs() num            { return x.apply(math.AbsF) }
func (x num) sqrt() num           { return x.apply(math.Sqrt) }
func (x num) and(y num) num       { return x.op(arith.AndI, y) }
func (x num) or(y num) num        { return x.op(arith.OrI, y) }
func (x num) shl(n int) num       { return x.op(arith.ShLI, x.ki(int64(n))) }
func (x num) shr(n int) num       { return x.op(arith.ShRUI, x.ki(int64(n))) }

// fma returns x*y + z.
func fma(x, y, z num) num { return num{x.b.Value(math.FMA, x.Value, y.Value, z.Value), x.b} }

// poly evaluates a polynomial by Horner's rule.
func (x num) poly(coefficients []float64) num {
	y := x.k(coefficients[len(coefficients)-1])
	for i := len(coefficients) - 2; i >= 0; i-- {
		y = fma(y, x, x.k(coefficients[i]))
	}
	return y
}

func (x num) compare(p arith.Predicate, y num) num {
	return num{arith.Compare(x.b, p, x.Value, y.Value), x.b}
}

func (x num) below(c float64) num  { return x.compare(arith.FOLT, x.k(c)) }
func (x num) above(c float64) num  { return x.compare(arith.FOGT, x.k(c)) }
func (x num) equals(c float64) num { return x.compare(arith.FOEQ, x.k(c)) }

// choose returns x where the condition holds, and y elsewhere.
func choose(condition, x, y num) num {
	return num{condition.b.Value(arith.Select, condition.Value, x.Value, y.Value), condition.b}
}

// atMost and atLeast let NaN through, in the form that is one instruction on x86.
func (x num) atMost(c float64) num  { return x.limit(arith.FOLT, x.k(c)) }
func (x num) atLeast(c float64) num { return x.limit(arith.FOGT, x.k(c)) }

func (x num) limit(p arith.Predicate, bound num) num { return choose(bound.compare(p, x), bound, x) }

// bits returns a float's encoding, and float is its inverse.
func (x num) bits() num { return x.bitcast(ir.IntType(x.Type().Elem().Bits())) }

func (x num) float() num {
	if x.format() == &single {
		return x.bitcast(ir.F32)
	}
	return x.bitcast(ir.F64)
}

func (x num) bitcast(elem *ir.Type) num {
	return num{x.b.Typed(arith.Bitcast, x.Type().WithElem(elem), x.Value), x.b}
}

// sign returns the sign bit of an encoding, in place.
func (x num) sign() num { return x.and(x.ki(-1 << (x.Type().Elem().Bits() - 1))) }

// withSignOf negates x where y has its sign bit set.
func (x num) withSignOf(y num) num { return x.bits().op(arith.XOrI, y.bits().sign()).float() }

// isOdd tests an integer's lowest bit.
func (x num) isOdd() num { return x.and(x.ki(1)).compare(arith.EQ, x.ki(1)) }

// anyLane returns the scalar that tells whether a condition holds in some lane. It has like's shape.
func anyLane(condition, like num) *ir.Value {
	t := like.Type()
	if !t.IsVector() {
		return condition.Value
	}
	b := condition.b
	flags := vector.BuildShapeCast(b, t.WithShape(t.NumElements()), choose(condition, like.k(1), like.k(0)).Value)
	return num{vector.BuildReduction(b, vector.Add, flags, nil, true), b}.above(0).Value
}

// pair is the number hi + lo, with about twice the digits of one float.
type pair struct{ hi, lo num }

// product returns x*y exactly.
func product(x, y num) pair {
	hi := x.mul(y)
	return pair{hi, fma(x, y, hi.neg())}
}

// orderedSum returns x + y exactly, provided that x is a multiple of y's last digit, as it is if |x| >= |y|.
func orderedSum(x, y num) pair {
	hi := x.add(y)
	return pair{hi, y.sub(hi.sub(x))}
}

// sum returns x + y exactly.
func sum(x, y num) pair {
	hi := x.add(y)
	fromY := hi.sub(x)
	return pair{hi, x.sub(hi.sub(fromY)).add(y.sub(fromY))}
}
