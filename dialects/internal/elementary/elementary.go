// Package elementary expands the math ops that no machine has into arithmetic, with no
// library to call. Importing it gives those ops, and arith.remf, their Lower hooks.
//
// Each function is written once, for f32 and f64 and for scalars and vectors. It reduces its
// argument to a short range, evaluates a polynomial there, and undoes the reduction. Special
// values fall out of the arithmetic or are chosen by selects. f16 and bf16 go through f32.
// docs/numerics.md gives each function's measured error.
package elementary

//go:generate go run ./fit

import (
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/internal/scalar"
	"github.com/kiln/kiln/dialects/math"
	"github.com/kiln/kiln/ir"
)

// format describes f32 or f64. A polynomial's coefficients start with the lowest.
type format struct {
	fractionBits, bias int

	// Each of these constants is the sum of its parts.
	ln2, log10of2, twoThirds, halfPi []float64
	// twoOverPi holds the digits of 2/π in base 2^(fractionBits+1).
	twoOverPi []float64

	exp     []float64 // exp(r) = 1 + r P(r), for |r| <= ln(2)/2
	exp2    []float64 // 2^r = 1 + r P(r), for |r| <= 1/2
	expm1   []float64 // exp(r) - 1 = r + r² P(r), for |r| <= ln(2)/2
	log     []float64 // log((1+s)/(1-s)) = 2s + s³ P(s²), for |s| <= 0.172
	longLog []float64 // the same = 2s + s³ (2/3 + s² P(s²))
	sin     []float64 // sin(r) = r + r³ P(r²), for |r| <= π/4
	cos     []float64 // cos(r) = 1 + r² P(r²), likewise
	asin    []float64 // asin(x) = x + x³ P(x²), for |x| <= 1/2
	atan    []float64 // atan(x) = x + x³ P(x²), for |x| <= 1
	logErfc []float64 // log2(erfc(x)) = x P(x), for 0 <= x <= 4; f32 only
	erf     []float64 // erf(x) = x + x P(x²), for |x| <= 1; f64 only
	erfc    []float64 // erfc(x) exp(x²) (1 + 2x) = 1 + P((x-3)/(x+3)), for x >= 0
}

func init() {
	for _, f := range []struct {
		def   *ir.OpDef
		build func(x num) num
	}{
		{math.Exp, exp}, {math.Exp2, exp2}, {math.ExpM1, expm1},
		{math.Log, log}, {math.Log2, log2}, {math.Log10, log10}, {math.Log1p, log1p},
		{math.Sin, sin}, {math.Cos, cos}, {math.Tan, tan}, {math.Asin, asin}, {math.Acos, acos}, {math.Atan, atan},
		{math.Sinh, sinh}, {math.Cosh, cosh}, {math.Tanh, tanh}, {math.Asinh, asinh}, {math.Acosh, acosh}, {math.Atanh, atanh},
		{math.Erf, erf}, {math.Erfc, erfc}, {math.Cbrt, cbrt}, {math.Rsqrt, rsqrt}, {math.Round, round},
		{math.IsNaN, isNaN}, {math.IsInf, isInf}, {math.IsFinite, isFinite},
	} {
		expand(f.def, func(_ *ir.Op, in []num) num { return f.build(in[0]) })
	}
	expand(math.Atan2, func(_ *ir.Op, in []num) num { return atan2(in[0], in[1]) })
	expand(math.CopySign, func(_ *ir.Op, in []num) num { return in[0].abs().withSignOf(in[1]) })
	expand(math.ClampF, func(_ *ir.Op, in []num) num { return in[0].op(arith.MinimumF, in[2]).op(arith.MaximumF, in[1]) })
	expand(math.IsNormal, func(op *ir.Op, in []num) num { return isNormal(in[0], scalar.In(op)) })
	expand(math.PowF, func(_ *ir.Op, in []num) num { return pow(in[0], in[1]) })
	expand(math.FPowI, func(_ *ir.Op, in []num) num { return powInt(in[0], in[1]) })
	expand(math.IPowI, func(_ *ir.Op, in []num) num { return intPow(in[0], in[1]) })
	expand(arith.RemF, func(_ *ir.Op, in []num) num { return remainder(in[0], in[1]) })
}

// expand gives an op the Lower hook that build describes. The hook declines tensors, which become loops first.
func expand(def *ir.OpDef, build func(op *ir.Op, in []num) num) {
	def.Lower = scalar.Lower(func(b *ir.Builder, op *ir.Op) *ir.Value {
		if op.Result(0).Type().IsTensor() {
			return nil
		}
		in := nums(b, op.Operands())
		for i, x := range in {
			if t := x.Type().Elem(); t == ir.F16 || t == ir.BF16 {
				in[i] = x.to(ir.F32)
			}
		}
		return build(op, in).to(scalar.Out(op)).Value
	})
}
