// Package exact computes elementary functions slowly, to hundreds of bits. The
// polynomials of package elementary are fitted to it, and tested against it.
package exact

import (
	"math"
	"math/big"
	"sync"
)

// Real is an immutable finite number. A result has the precision of the more precise operand.
type Real struct{ f *big.Float }

const (
	ordinaryBits = 320
	// longBits leaves enough after cancellation in sin(1e308) and erfc(27).
	longBits = 1400
)

// Of returns x.
func Of(x float64) Real { return Real{new(big.Float).SetPrec(ordinaryBits).SetFloat64(x)} }

func (x Real) withBits(bits uint) Real { return Real{new(big.Float).SetPrec(bits).Set(x.f)} }

// Float64 returns the f64 nearest to x.
func (x Real) Float64() float64 {
	nearest, _ := x.f.Float64()
	return nearest
}

// Add returns x + y.
func (x Real) Add(y Real) Real { return Real{new(big.Float).Add(x.f, y.f)} }

// Sub returns x - y.
func (x Real) Sub(y Real) Real { return Real{new(big.Float).Sub(x.f, y.f)} }

// Mul returns x * y.
func (x Real) Mul(y Real) Real { return Real{new(big.Float).Mul(x.f, y.f)} }

// Div returns x / y.
func (x Real) Div(y Real) Real { return Real{new(big.Float).Quo(x.f, y.f)} }

// Plus returns x + c.
func (x Real) Plus(c float64) Real { return x.Add(Real{big.NewFloat(c)}) }

// Times returns x * c.
func (x Real) Times(c float64) Real { return x.Mul(Real{big.NewFloat(c)}) }

// Over returns x / c.
func (x Real) Over(c float64) Real { return x.Div(Real{big.NewFloat(c)}) }

// Scale returns x * 2^n.
func (x Real) Scale(n int) Real { return Real{new(big.Float).SetMantExp(x.f, n)} }

// Sqrt returns the square root of x.
func (x Real) Sqrt() Real { return Real{new(big.Float).Sqrt(x.f)} }

// Trunc rounds x toward zero to a whole number.
func (x Real) Trunc() Real {
	whole, _ := x.f.Int(nil)
	return Real{new(big.Float).SetPrec(x.f.Prec()).SetInt(whole)}
}

// sum adds up a series, given how to get term k from the one before.
func sum(first Real, next func(term Real, k float64) Real) Real {
	total := first
	for term, k := first, 1.0; term.f.Sign() != 0 && term.f.MantExp(nil) > total.f.MantExp(nil)-int(total.f.Prec()); k++ {
		term = next(term, k)
		total = total.Add(term)
	}
	return total
}

// oddPowers returns x + x*z/3 + x*z²/5 + …
func oddPowers(x, z Real) Real {
	return sum(x, func(term Real, k float64) Real { return term.Mul(z).Times(2*k - 1).Over(2*k + 1) })
}

// Pi returns π.
var Pi = sync.OnceValue(func() Real { return Atan(Of(1).withBits(longBits)).Times(4) })

// Ln2 returns the natural logarithm of 2.
var Ln2 = sync.OnceValue(func() Real { return logNearOne(Of(2)) })

// Exp returns e to the power x.
func Exp(x Real) Real {
	halvings := max(x.f.MantExp(nil)+6, 0)
	small := x.Scale(-halvings)
	y := sum(Of(1).withBits(x.f.Prec()), func(term Real, k float64) Real { return term.Mul(small).Over(k) })
	for range halvings {
		y = y.Mul(y)
	}
	return y
}

// Log returns the natural logarithm of x > 0.
func Log(x Real) Real {
	n := x.Times(math.Sqrt2).f.MantExp(nil) - 1
	return logNearOne(x.Scale(-n)).Add(Ln2().Times(float64(n)))
}

func logNearOne(x Real) Real {
	s := x.Plus(-1).Div(x.Plus(1))
	return oddPowers(s, s.Mul(s)).Times(2)
}

// Atan returns the inverse tangent of x.
func Atan(x Real) Real {
	const halvings = 4
	for range halvings {
		x = x.Div(x.Mul(x).Plus(1).Sqrt().Plus(1))
	}
	return oddPowers(x, x.Mul(x).Times(-1)).Scale(halvings)
}

// Asin returns the inverse sine of x.
func Asin(x Real) Real { return Atan(x.Div(Of(1).Sub(x.Mul(x)).Sqrt().Plus(1))).Times(2) }

// Sin returns the sine of x.
func Sin(x Real) Real {
	turn := Pi().Times(2)
	x = x.Sub(x.Div(turn).Trunc().Mul(turn)).withBits(ordinaryBits)
	z := x.Mul(x)
	return sum(x, func(term Real, k float64) Real { return term.Mul(z).Over(-2 * k * (2*k + 1)) })
}

// Cos returns the cosine of x.
func Cos(x Real) Real { return Sin(x.Add(Pi().Scale(-1))) }

// Erf returns the error function of x, for |x| < 30.
func Erf(x Real) Real {
	z := x.Mul(x)
	series := sum(x, func(term Real, k float64) Real { return term.Mul(z).Over(k + 0.5) })
	return series.Times(2).Div(Exp(z)).Div(Pi().withBits(x.f.Prec()).Sqrt())
}

// Erfc returns 1 - Erf(x).
func Erfc(x Real) Real {
	lost := uint(math.Log2E * x.Float64() * x.Float64())
	return Of(1).Sub(Erf(x.withBits(ordinaryBits + lost))).withBits(ordinaryBits)
}
