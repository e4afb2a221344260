package elementary_test

import (
	"flag"
	gomath "math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/dialects"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/internal/elementary/exact"
	"github.com/kiln/kiln/dialects/internal/scalar"
	"github.com/kiln/kiln/dialects/math"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

var effort = flag.Int("effort", 1, "multiplies the number of samples")

// function is an op of one operand, with two independent references.
type function struct {
	def  *ir.OpDef
	inGo func(float64) float64 // decides f32, and the special values of f64
	// exactly decides f64 for arguments between 2^-100 and limit in size.
	exactly func(exact.Real) exact.Real
	limit   float64
}

var (
	one           = exact.Of(1)
	infinity, nan = gomath.Inf(1), gomath.NaN()
)

func exactCosh(x exact.Real, sign float64) exact.Real {
	return exact.Exp(x).Add(exact.Exp(x.Times(-1)).Times(sign)).Over(2)
}

// oddly extends a function of positive numbers.
func oddly(f func(exact.Real) exact.Real) func(exact.Real) exact.Real {
	return func(x exact.Real) exact.Real {
		sign := gomath.Copysign(1, x.Float64())
		return f(x.Times(sign)).Times(sign)
	}
}

var functions = []function{
	{math.Exp, gomath.Exp, exact.Exp, 800},
	{math.Exp2, gomath.Exp2, func(x exact.Real) exact.Real { return exact.Exp(x.Mul(exact.Ln2())) }, 1100},
	{math.ExpM1, gomath.Expm1, func(x exact.Real) exact.Real { return exact.Exp(x).Plus(-1) }, 800},
	{math.Log, gomath.Log, exact.Log, infinity},
	{math.Log2, gomath.Log2, func(x exact.Real) exact.Real { return exact.Log(x).Div(exact.Ln2()) }, infinity},
	{math.Log10, gomath.Log10, func(x exact.Real) exact.Real { return exact.Log(x).Div(exact.Log(exact.Of(10))) }, infinity},
	{math.Log1p, gomath.Log1p, func(x exact.Real) exact.Real { return exact.Log(x.Plus(1)) }, infinity},
	{math.Sin, gomath.Sin, exact.Sin, infinity},
	{math.Cos, gomath.Cos, exact.Cos, infinity},
	{math.Tan, gomath.Tan, func(x exact.Real) exact.Real { return exact.Sin(x).Div(exact.Cos(x)) }, infinity},
	{math.Asin, gomath.Asin, exact.Asin, 1},
	{math.Acos, gomath.Acos, func(x exact.Real) exact.Real { return exact.Pi().Over(2).Sub(exact.Asin(x)) }, 1},
	{math.Atan, gomath.Atan, exact.Atan, infinity},
	{math.Sinh, gomath.Sinh, func(x exact.Real) exact.Real { return exactCosh(x, -1) }, 800},
	{math.Cosh, gomath.Cosh, func(x exact.Real) exact.Real { return exactCosh(x, 1) }, 800},
	{math.Tanh, gomath.Tanh, func(x exact.Real) exact.Real { return exactCosh(x, -1).Div(exactCosh(x, 1)) }, 30},
	{math.Asinh, gomath.Asinh, oddly(func(x exact.Real) exact.Real { return exact.Log(x.Add(x.Mul(x).Plus(1).Sqrt())) }), infinity},
	{math.Acosh, gomath.Acosh, func(x exact.Real) exact.Real { return exact.Log(x.Add(x.Mul(x).Plus(-1).Sqrt())) }, infinity},
	{math.Atanh, gomath.Atanh, func(x exact.Real) exact.Real { return exact.Log(x.Plus(1).Div(one.Sub(x))).Over(2) }, 1},
	{math.Erf, gomath.Erf, exact.Erf, 7},
	{math.Erfc, gomath.Erfc, exact.Erfc, 28},
	{math.Cbrt, gomath.Cbrt, oddly(func(x exact.Real) exact.Real { return exact.Exp(exact.Log(x).Over(3)) }), infinity},
	{math.Rsqrt, func(x float64) float64 { return 1 / gomath.Sqrt(x) }, func(x exact.Real) exact.Real { return one.Div(x.Sqrt()) }, infinity},
}

// opOn returns an op whose operands have the given types and unknown values.
func opOn(def *ir.OpDef, types ...*ir.Type) *ir.Op {
	block := ir.NewContext(dialects.Registry()).NewBlock(types...)
	return ir.AtEnd(block, ir.Loc{}).Op(def, block.Args()...)
}

// expanded returns the expansion of an op on floats of one type, as a Go function.
func expanded(def *ir.OpDef, typ *ir.Type) func(x, y float64) float64 {
	kernel := interp.LoweredKernel(opOn(def, []*ir.Type{typ, typ}[:len(def.Operands)]...))
	return func(x, y float64) float64 {
		return ir.FloatFromBits(typ, kernel(ir.FloatToBits(typ, x), ir.FloatToBits(typ, y), 0))
	}
}

// specials returns values at which some function changes its formula or leaves the range, with their neighbours.
func specials(typ *ir.Type) (list []float64) {
	for _, x := range []float64{
		0, 1e-310, 1e-40, 0x1p-1022, 0x1p-126, 0.5, 1, 2, 3, gomath.Pi / 2, gomath.Pi, 4.5, 27.2, 88.7228, 89.4159, 103.9, 128, 149.5,
		709.782712893384, 710.4758600739439, 745.1, 1024, 1074.5, 0x1p17, 0x1p46, 0x1p54, gomath.MaxFloat32, gomath.MaxFloat64, infinity,
		16367173 * 0x1p72, 6381956970095103 * 0x1p797, // the f32 and the f64 that lie nearest to a multiple of π/2
	} {
		bits := ir.FloatToBits(typ, x)
		for _, near := range []uint64{max(bits, 1) - 1, bits, bits + 1} {
			list = append(list, ir.FloatFromBits(typ, near), -ir.FloatFromBits(typ, near))
		}
	}
	return list
}

// draw returns a random float: any at all, one of moderate size, one near 1, or one near a multiple of π/2.
func draw(random *rand.Rand, typ *ir.Type) float64 {
	x := 2*random.Float64() - 1
	switch random.IntN(8) {
	case 0:
		return ir.FloatFromBits(typ, random.Uint64()>>(64-typ.Bits()))
	case 1:
		x = 1 + gomath.Ldexp(x, -random.IntN(typ.Bits()))
	case 2:
		x = gomath.Round(gomath.Ldexp(x, random.IntN(typ.Bits()))) * gomath.Pi / 2
	case 3, 4:
		x = gomath.Ldexp(x, random.IntN(22)-10)
	default:
		x = gomath.Ldexp(x, random.IntN(3))
	}
	return ir.RoundFloat(typ, x)
}

// ulps measures an error in units of the last place of want. A wrong NaN or sign of zero is infinitely wrong.
func ulps(typ *ir.Type, got float64, want exact.Real) float64 {
	bias := 1 - gomath.Ilogb(scalar.LeastNormal(typ))
	rounded := ir.RoundFloat(typ, want.Float64())
	if gomath.IsNaN(got) || gomath.Signbit(got) != gomath.Signbit(rounded) {
		return infinity
	}
	if gomath.IsInf(rounded, 0) {
		want = exact.Of(gomath.Copysign(1, rounded)).Scale(bias + 1)
	}
	have := exact.Of(gomath.Copysign(1, got)).Scale(bias + 1)
	if !gomath.IsInf(got, 0) {
		have = exact.Of(got)
	}
	exponent := min(max(gomath.Ilogb(want.Float64()), 1-bias), bias)
	return gomath.Abs(have.Sub(want).Scale(scalar.FractionBits(typ) - exponent).Float64())
}

// ulpsFromGo is ulps for a reference that may be NaN.
func ulpsFromGo(typ *ir.Type, got, want float64) float64 {
	switch {
	case gomath.IsNaN(want) && gomath.IsNaN(got), gomath.Float64bits(want) == gomath.Float64bits(got):
		return 0
	case gomath.IsNaN(want) || gomath.IsInf(want, 0):
		return infinity
	}
	return ulps(typ, got, exact.Of(want))
}

func (f function) errorAt(typ *ir.Type, x, got float64) float64 {
	want, size := f.inGo(x), gomath.Abs(x)
	isPole := gomath.IsInf(want, 0) && size <= 1
	isTiny := size < 0x1p-100 && gomath.Abs(want) <= 2 // the exact formulas would cancel
	if typ == ir.F32 || gomath.IsNaN(want) || isPole || isTiny || size >= f.limit {
		return ulpsFromGo(typ, got, want)
	}
	return ulps(typ, got, f.exactly(exact.Of(x)))
}

func eachType(t *testing.T, def *ir.OpDef, test func(t *testing.T, typ *ir.Type, samples int)) {
	t.Run(def.Name+"/f32", func(t *testing.T) { test(t, ir.F32, 4000**effort) })
	t.Run(def.Name+"/f64", func(t *testing.T) { test(t, ir.F64, 200**effort) })
}

func TestFunctionsAreWithinFourUlp(t *testing.T) {
	for _, f := range functions {
		eachType(t, f.def, func(t *testing.T, typ *ir.Type, samples int) {
			run, random, inputs := expanded(f.def, typ), rand.New(rand.NewPCG(1, 2)), specials(typ)
			for range samples {
				inputs = append(inputs, draw(random, typ))
			}
			var worst, at float64
			for _, x := range inputs {
				if e := f.errorAt(typ, x, run(x, 0)); e > worst {
					worst, at = e, x
				}
			}
			t.Logf("%.2f ulp at %v", worst, at)
			require.LessOrEqual(t, worst, 4.0, "f(%v) = %v", at, run(at, 0))
		})
	}
}

// checkPairs requires an error bound of every pair of special values, and of pairs that pick draws.
func checkPairs(t *testing.T, def *ir.OpDef, bound float64, pick func(*rand.Rand, *ir.Type) (x, y float64), errorAt func(typ *ir.Type, x, y, got float64) float64) {
	eachType(t, def, func(t *testing.T, typ *ir.Type, samples int) {
		run, random := expanded(def, typ), rand.New(rand.NewPCG(3, 4))
		var worst float64
		check := func(x, y float64) {
			if worst = max(worst, errorAt(typ, x, y, run(x, y))); worst > bound {
				t.Fatalf("f(%v, %v) = %v is off by %.2f ulp", x, y, run(x, y), worst)
			}
		}
		least := ir.FloatFromBits(typ, 1)
		edges := []float64{0, least, 7 * least, 0.5, 1, 2, 2.5, 3, 0x1p100, infinity, nan}
		for i := range 4 * len(edges) * len(edges) {
			check(edges[i/4%len(edges)]*float64(1-i&1*2), edges[i/4/len(edges)]*float64(1-i&2))
		}
		for range samples {
			check(pick(random, typ))
		}
		t.Logf("%.2f ulp", worst)
	})
}

func drawTwo(random *rand.Rand, typ *ir.Type) (x, y float64) {
	return draw(random, typ), draw(random, typ)
}

func isOrdinary(x float64) bool { return gomath.Abs(x) > 0 && gomath.Abs(x) < infinity }

func TestPow(t *testing.T) {
	// The error is greatest where the result is nearly out of range.
	pick := func(random *rand.Rand, typ *ir.Type) (x, y float64) {
		x, y = drawTwo(random, typ)
		if x > 0 && x != 1 {
			y = ir.RoundFloat(typ, (2*random.Float64()-1)*map[*ir.Type]float64{ir.F32: 104, ir.F64: 745}[typ]/gomath.Log(x))
		}
		return x, y
	}
	checkPairs(t, math.PowF, 4, pick, func(typ *ir.Type, x, y, got float64) float64 {
		want := gomath.Pow(x, y)
		if !isOrdinary(x) || !isOrdinary(y) || gomath.IsNaN(want) {
			return ulpsFromGo(typ, got, want)
		}
		exponent := exact.Log(exact.Of(gomath.Abs(x))).Times(y)
		if gomath.Abs(exponent.Float64()) > 800 {
			return ulpsFromGo(typ, got, want)
		}
		return ulps(typ, got, exact.Exp(exponent).Times(gomath.Copysign(1, want)))
	})
}

func TestAtan2(t *testing.T) {
	checkPairs(t, math.Atan2, 4, drawTwo, func(typ *ir.Type, y, x, got float64) float64 {
		if !isOrdinary(x) || !isOrdinary(y) {
			return ulpsFromGo(typ, got, gomath.Atan2(y, x))
		}
		want := exact.Atan(exact.Of(y).Over(x))
		if x < 0 {
			want = want.Add(exact.Pi().Times(gomath.Copysign(1, y)))
		}
		return ulps(typ, got, want)
	})
}

func TestExactExpansions(t *testing.T) {
	for def, want := range map[*ir.OpDef]func(x, y float64) float64{
		arith.RemF:    gomath.Mod,
		math.CopySign: gomath.Copysign,
		math.Round:    func(x, _ float64) float64 { return gomath.Round(x) },
	} {
		checkPairs(t, def, 0, drawTwo, func(typ *ir.Type, x, y, got float64) float64 { return ulpsFromGo(typ, got, want(x, y)) })
	}
	require.Zero(t, expanded(math.Round, ir.F64)(gomath.Nextafter(0.5, 0), 0))
}

func TestExpansionsAgreeWithMeanings(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, op := range []*ir.Op{
		opOn(math.IPowI, ir.I1, ir.I1), opOn(math.IPowI, ir.I8, ir.I8), opOn(math.IPowI, ir.I64, ir.I64),
		opOn(math.FPowI, ir.F16, ir.I8), opOn(math.ClampF, ir.F16, ir.F16, ir.F16), opOn(arith.RemF, ir.BF16, ir.BF16),
		opOn(math.IsNaN, ir.F16), opOn(math.IsInf, ir.F16), opOn(math.IsFinite, ir.F16), opOn(math.IsNormal, ir.F16),
	} {
		meaning, expansion, result := interp.KernelOf(op), interp.LoweredKernel(op), op.Result(0).Type()
		for range 3000 {
			var in [3]uint64
			for i, operand := range op.Operands() {
				if typ := operand.Type(); typ.IsFloat() {
					in[i] = ir.FloatToBits(typ, draw(random, typ))
				} else {
					in[i] = uint64(ir.WrapInt(typ, int64(random.Uint64())>>random.IntN(64)))
				}
			}
			want, got := meaning(in[0], in[1], in[2]), expansion(in[0], in[1], in[2])
			if want != got && !(result.IsFloat() && gomath.IsNaN(ir.FloatFromBits(result, want)) && gomath.IsNaN(ir.FloatFromBits(result, got))) {
				t.Fatalf("%s on %s of %#x: means %#x, but expands to %#x", op.Name(), op.Operand(0).Type(), in, want, got)
			}
		}
	}
}

func TestLandmarksAreExact(t *testing.T) {
	for _, c := range []struct {
		def     *ir.OpDef
		x, want float64
	}{
		{math.Exp, 0, 1}, {math.Exp, -infinity, 0}, {math.Exp, -1e9, 0}, {math.Exp2, 10, 1024}, {math.ExpM1, -infinity, -1},
		{math.Log, 1, 0}, {math.Log2, 0.125, -3}, {math.Log10, 1000, 3}, {math.Cbrt, -27, -3}, {math.Cos, 0, 1}, {math.Cosh, 0, 1},
		{math.Tanh, infinity, 1}, {math.Erf, -infinity, -1}, {math.Erf, 0, 0}, {math.Erfc, 0, 1}, {math.Erfc, infinity, 0}, {math.Acos, 1, 0},
	} {
		for _, typ := range []*ir.Type{ir.F16, ir.F32, ir.F64} {
			require.Equal(t, c.want, expanded(c.def, typ)(c.x, 0), "%s(%v) in %s", c.def.Name, c.x, typ)
		}
	}
}
