package arith_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/dialects"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/builtin"
	"github.com/kiln/kiln/dialects/fn"
	mathdialect "github.com/kiln/kiln/dialects/math"
	"github.com/kiln/kiln/internal/filetest"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

var scalarTypes = []*ir.Type{ir.I1, ir.IntType(3), ir.I8, ir.I32, ir.IntType(48), ir.I64, ir.Index, ir.F16, ir.BF16, ir.F32, ir.F64}

func TestSyntax(t *testing.T) { filetest.RoundTripFiles(t, "testdata/syntax.mlir") }

func TestCanonicalize(t *testing.T) { filetest.Run(t, "testdata/canonicalize.mlir") }

// generator builds random ops.
type generator struct{ *rand.Rand }

func pick[T any](g generator, list []T) T { return list[g.IntN(len(list))] }

// number favours the values that folds treat specially.
func (g generator) number(t *ir.Type) ir.Attr {
	switch special := g.IntN(3) > 0; {
	case t.IsFloat() && special:
		return ir.Float(t, pick(g, []float64{0, math.Copysign(0, -1), 1, -1, 4, 1 + 0x1p-8, -1 - 0x1p-11, 1 + 0x1p-24, 0x1p-130, 1e300, math.Inf(1), math.Inf(-1), math.NaN()}))
	case t.IsFloat():
		return ir.Float(t, math.Ldexp(g.NormFloat64(), g.IntN(40)-20))
	case special:
		return ir.Int(t, pick(g, []int64{0, 1, -1, 2, 4, 1 << (t.Bits() - 1), 1<<(t.Bits()-1) - 1, 1<<62 + 1<<38 + 1}))
	}
	return ir.Int(t, int64(g.Uint64()))
}

// op creates a valid op of the given kind on operands that come from a function, or returns nil if its first try is not valid.
func (g generator) op(b *ir.Builder, def *ir.OpDef, t *ir.Type, operand func(*ir.Type) *ir.Value) *ir.Op {
	s := ir.State{Def: def}
	for _, port := range def.Operands {
		if def == arith.Select && s.Operands == nil {
			s.Operands = append(s.Operands, operand(ir.I1))
		} else if port.Is.Holds != nil && !port.Is.Holds(t) {
			return nil
		} else {
			s.Operands = append(s.Operands, operand(t))
		}
	}
	if def.Results[0].Name == "out" {
		s.Types = []*ir.Type{pick(g, scalarTypes)}
	}
	switch def {
	case arith.CmpI:
		s.SetAttr("predicate", ir.Int(ir.I64, g.Int64N(10)))
	case arith.CmpF:
		s.SetAttr("predicate", ir.Int(ir.I64, g.Int64N(16)))
	case arith.TruncF:
		s.SetAttr("roundingmode", ir.Int(ir.I32, g.Int64N(5)))
	}
	op := b.Create(s)
	if ir.Verify(op) != nil {
		op.Erase()
		return nil
	}
	return op
}

// newFunction returns a builder within a function that takes one argument of each scalar type.
func newFunction() (*ir.Op, *ir.Builder) {
	module := builtin.NewModule(ir.NewContext(dialects.Registry()), ir.Loc{})
	function := fn.BuildFunc(ir.AtEnd(module.Body(), ir.Loc{}), "f", ir.FuncType(scalarTypes, nil))
	return function, ir.AtEnd(function.Body(), ir.Loc{})
}

func finish(function *ir.Op, b *ir.Builder, results []*ir.Value) {
	b.Op(fn.Return, results...)
	fn.SetType(function, ir.FuncType(scalarTypes, ir.TypesOf(results)))
}

// call returns a function's results, with one encoding for every NaN.
func call(t *testing.T, function *ir.Op, args []interp.Value) ([]interp.Value, error) {
	results, err := new(interp.Interpreter).Call(t.Context(), function, args...)
	for i, v := range results {
		if typ := fn.Type(function).Results()[i]; typ.IsFloat() && math.IsNaN(v.Float(typ)) {
			results[i] = interp.Int(-1)
		}
	}
	return results, err
}

// checkRewrite applies a pattern to random chains of ops, which must then give the same bits.
func checkRewrite(t *testing.T, defs []*ir.OpDef, pattern ir.Pattern) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	for range 4000 {
		function, b := newFunction()
		values := slices.Clone(function.Body().Args())
		operand := func(t *ir.Type) *ir.Value {
			for _, v := range slices.Backward(values) {
				if v.Type() == t && g.IntN(3) > 0 {
					return v
				}
			}
			return arith.BuildConstant(b, g.number(t))
		}
		// Few kinds of op in one chain make it likely that they meet a rule.
		kinds, typ := []*ir.OpDef{pick(g, defs), pick(g, defs), pick(g, defs)}, pick(g, scalarTypes)
		for range 8 {
			if op := g.op(b, pick(g, kinds), typ, operand); op != nil {
				values, typ = append(values, op.Results()...), op.Result(0).Type()
			}
		}
		finish(function, b, values[len(scalarTypes):])
		rewritten := ir.Before(function).Clone(function, new(ir.Mapping))
		require.NoError(t, ir.Rewrite(rewritten, pattern))
		require.NoError(t, ir.Verify(rewritten))
		for range 4 {
			var args []interp.Value
			for _, typ := range scalarTypes {
				args = append(args, interp.Constant(g.number(typ)))
			}
			if want, err := call(t, function, args); err == nil {
				if got, err := call(t, rewritten, args); err != nil || !slices.Equal(want, got) {
					t.Fatalf("%s\nbecame\n%s\nOn %x, results %x became %x (%v)", function, rewritten, interp.Ints(args), interp.Ints(want), interp.Ints(got), err)
				}
			}
		}
	}
}

// opsWithout returns arith's ops, but for the constant and those given.
func opsWithout(omitted ...*ir.OpDef) []*ir.OpDef {
	return slices.DeleteFunc(slices.Clone(arith.Dialect.Ops()), func(def *ir.OpDef) bool {
		return def == arith.Constant || slices.Contains(omitted, def)
	})
}

func TestSimplifyingKeepsEveryBit(t *testing.T) {
	checkRewrite(t, opsWithout(arith.Bitcast), ir.Simplify) // a bitcast would show which NaN it is
}

func TestExpansionsKeepEveryBit(t *testing.T) {
	checkRewrite(t, slices.DeleteFunc(opsWithout(), func(def *ir.OpDef) bool { return def.Lower == nil }), ir.Expand)
}

// MLIR's constant folder is an independent statement of each op's meaning.
func TestMeaningsAgreeWithMLIR(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 4))}
	defs := append(opsWithout(arith.ScalingExtF, arith.ScalingTruncF),
		mathdialect.AbsI, mathdialect.AbsF, mathdialect.CopySign, mathdialect.Ctlz, mathdialect.Cttz, mathdialect.Ctpop, mathdialect.IPowI,
		mathdialect.Round, mathdialect.RoundEven, mathdialect.Floor, mathdialect.Ceil, mathdialect.IsNormal, mathdialect.IsFinite)
	function, b := newFunction()
	var results []*ir.Value
	for range 12000 {
		op := g.op(b, pick(g, defs), pick(g, scalarTypes), func(t *ir.Type) *ir.Value { return arith.BuildConstant(b, g.number(t)) })
		if op != nil && (len(op.Results()) > 1 || interp.Fold(op) != nil) {
			results = append(results, op.Results()...)
		}
	}
	finish(function, b, results)
	ir.EraseDead(function)
	ours, err := call(t, function, make([]interp.Value, len(scalarTypes)))
	require.NoError(t, err)
	folded := filetest.Parse(t, filetest.MLIROpt(t, function.Module().String(), "--canonicalize")).Lookup("f")
	compared := 0
	for i, v := range fn.Returns(folded)[0].Operands() {
		constant := ir.ConstantOf(v)
		if constant == nil {
			continue
		}
		theirs := interp.Constant(constant)
		if compared++; theirs != ours[i] && !(v.Type().IsFloat() && math.IsNaN(theirs.Float(v.Type())) && ours[i] == interp.Int(-1)) {
			op := results[i].Op()
			t.Errorf("%s on %s and %s gives %#x, but %s in MLIR", op, ir.AttrString(ir.ConstantOf(op.Operand(0))),
				ir.AttrString(ir.ConstantOf(op.Operand(len(op.Operands())-1))), ours[i].Bits, ir.AttrString(constant))
		}
	}
	require.Greater(t, compared, len(results)*3/4)
}

func TestCombinersHaveIdentities(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(5, 6))}
	_, b := newFunction()
	for _, def := range arith.Dialect.Ops() {
		c := arith.CombinerOf(def)
		require.Equal(t, def.Traits&ir.Associative != 0, c != nil, def.Name)
		for _, typ := range scalarTypes {
			if c == nil || arith.CombinerByKind(c.Kind, typ) != c {
				continue
			}
			for range 20 {
				x := g.number(typ)
				got := interp.Fold(b.Op(def, arith.BuildConstant(b, c.Identity(typ)), arith.BuildConstant(b, x)))
				require.Equal(t, x, got, def.Name)
			}
		}
	}
}

func TestSizesCreateOpsOnlyWhenUnknown(t *testing.T) {
	function, b := newFunction()
	n, static := ir.SizeOf(function.Body().Arg(slices.Index(scalarTypes, ir.Index))), ir.StaticSize
	require.Equal(t, static(4), arith.CeilDiv(b, static(10), static(3)))
	require.Equal(t, n, arith.Add(b, arith.Sub(b, n, n), arith.Product(b, static(1), n)))
	require.Nil(t, function.Body().First())

	finish(function, b, arith.ValuesOf(b, []ir.Size{arith.CeilDiv(b, n, static(4)), arith.Rem(b, n, static(4)), arith.Min(b, n, static(4))}))
	got, err := call(t, function, slices.Repeat([]interp.Value{interp.Int(9)}, len(scalarTypes)))
	require.NoError(t, err)
	require.Equal(t, []int64{3, 1, 4}, interp.Ints(got))
}
