// Fit derives the polynomials and constants of package elementary, and writes them to coefficients.go.
package main

import (
	"bytes"
	"fmt"
	"go/format"
	"log"
	"math"
	"os"

	"github.com/kiln/kiln/dialects/internal/elementary/exact"
)

// curve gives the value that a polynomial should have, and the factor from its error to the result's relative error.
type curve func(x exact.Real) (y, scale exact.Real)

// polynomial says what to fit. The fields of elementary's type format say what each is for.
type polynomial struct {
	name      string
	low, high [2]float64 // for f32 and f64, as is terms
	terms     [2]int
	f         curve
}

func both(x float64) [2]float64 { return [2]float64{x, x} }

var polynomials = []polynomial{
	{"exp", both(-0.3467), both(0.3467), [2]int{5, 11}, func(r exact.Real) (_, _ exact.Real) {
		return exact.Exp(r).Plus(-1).Div(r), r.Div(exact.Exp(r))
	}},
	{"exp2", both(-0.5), both(0.5), [2]int{6, 11}, func(r exact.Real) (_, _ exact.Real) {
		y := exact.Exp(r.Mul(exact.Ln2())).Plus(-1).Div(r)
		return y, exact.Of(1).Div(y)
	}},
	{"expm1", both(-0.3467), both(0.3467), [2]int{5, 10}, func(r exact.Real) (_, _ exact.Real) {
		return tail(exact.Exp(r).Plus(-1).Div(r), 1, r)
	}},
	{"log", both(0), both(0.0295), [2]int{3, 7}, func(z exact.Real) (_, _ exact.Real) { return tail(logQuotient(z), 2, z) }},
	{"longLog", both(0), both(0.0295), [2]int{3, 8}, func(z exact.Real) (_, _ exact.Real) {
		y, scale := tail(logQuotient(z), 2, z)
		return y.Sub(exact.Of(2).Over(3)).Div(z), scale.Mul(z)
	}},
	{"sin", both(0), both(0.63), [2]int{3, 6}, odd(exact.Sin)},
	{"cos", both(0), both(0.63), [2]int{4, 7}, func(z exact.Real) (_, _ exact.Real) { return tail(exact.Cos(z.Sqrt()), 1, z) }},
	{"asin", both(0), both(0.25), [2]int{5, 12}, odd(exact.Asin)},
	{"atan", both(0), both(1), [2]int{8, 20}, odd(exact.Atan)},
	{"logErfc", both(0), both(4), [2]int{8, 0}, func(x exact.Real) (_, _ exact.Real) {
		// The small addend keeps erfc roughly right where it hardly counts, so that erf ends at exactly 1.
		return exact.Log(exact.Erfc(x)).Div(exact.Ln2()).Div(x), exact.Erfc(x).Div(exact.Erf(x)).Plus(1e-7).Mul(x).Mul(exact.Ln2())
	}},
	{"erf", both(0), both(1), [2]int{0, 12}, func(z exact.Real) (_, _ exact.Real) {
		y := exact.Erf(z.Sqrt()).Div(z.Sqrt())
		return y.Plus(-1), exact.Of(1).Div(y)
	}},
	{"erfc", both(-1), [2]float64{0.55, 0.81}, [2]int{11, 23}, func(q exact.Real) (_, _ exact.Real) {
		x := q.Plus(1).Times(3).Div(exact.Of(1).Sub(q))
		y := exact.Erfc(x).Mul(exact.Exp(x.Mul(x))).Mul(x.Times(2).Plus(1))
		return y.Plus(-1), exact.Of(1).Div(y)
	}},
}

// tail fits P in y = head + x*P.
func tail(y exact.Real, head float64, x exact.Real) (_, _ exact.Real) {
	return y.Plus(-head).Div(x), x.Div(y)
}

// odd fits P in f(x) = x + x³P(x²).
func odd(f func(exact.Real) exact.Real) curve {
	return func(z exact.Real) (_, _ exact.Real) { return tail(f(z.Sqrt()).Div(z.Sqrt()), 1, z) }
}

// logQuotient returns log((1+s)/(1-s)) / s, where z = s².
func logQuotient(z exact.Real) exact.Real {
	s := z.Sqrt()
	return exact.Log(s.Plus(1).Div(exact.Of(1).Sub(s))).Div(s)
}

// precision is one of the two float types.
type precision struct {
	name         string
	column       int // in a polynomial's fields
	digits, bias int
	round        func(float64) float64
}

var precisions = []precision{
	{"single", 0, 24, 127, func(x float64) float64 { return float64(float32(x)) }},
	{"double", 1, 53, 1023, func(x float64) float64 { return x }},
}

// split returns n floats whose sum is nearest to x.
func (p precision) split(x exact.Real, n int) (parts []float64) {
	for range n {
		part := p.round(x.Float64())
		parts, x = append(parts, part), x.Plus(-part)
	}
	return parts
}

// digitsOf returns 0 < x < 1 in base 2^digits, far enough to leave three digits of any float's product with it.
func (p precision) digitsOf(x exact.Real) (digits []float64) {
	for range (p.bias+1)/p.digits + 4 {
		x = x.Scale(p.digits)
		digits, x = append(digits, x.Trunc().Float64()), x.Sub(x.Trunc())
	}
	return digits
}

func (p precision) source() []byte {
	var text bytes.Buffer
	field := func(name string, values []float64, comment string) {
		fmt.Fprintf(&text, "%s: []float64{%s", name, comment)
		for i, x := range values {
			if i%4 == 0 {
				text.WriteString("\n")
			}
			fmt.Fprintf(&text, "%v, ", x)
		}
		text.WriteString("\n},\n")
	}
	fmt.Fprintf(&text, "\nvar %s = format{\nfractionBits: %d,\nbias: %d,\n", p.name, p.digits-1, p.bias)
	field("ln2", p.split(exact.Ln2(), 2), "")
	field("log10of2", p.split(exact.Ln2().Div(exact.Log(exact.Of(10))), 2), "")
	field("twoThirds", p.split(exact.Of(2).Over(3), 2), "")
	field("halfPi", p.split(exact.Pi().Over(2), 3), "")
	field("twoOverPi", p.digitsOf(exact.Of(2).Div(exact.Pi())), "")
	for _, poly := range polynomials {
		if n := poly.terms[p.column]; n > 0 {
			coefficients, worst := minimax(samplesOf(poly.f, poly.low[p.column], poly.high[p.column]), n, p.round)
			field(poly.name, coefficients, fmt.Sprintf(" // adds at most %.2g ulp", math.Ldexp(worst, p.digits)))
		}
	}
	text.WriteString("}\n")
	return text.Bytes()
}

func main() {
	text := []byte("// Code generated by \"go run ./fit\"; DO NOT EDIT.\n\npackage elementary\n")
	for _, p := range precisions {
		text = append(text, p.source()...)
	}
	text, err := format.Source(text)
	if err == nil {
		err = os.WriteFile("coefficients.go", text, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}
