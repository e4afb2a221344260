package scf_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/internal/filetest"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

func TestSyntax(t *testing.T) { filetest.RoundTripFiles(t, "testdata/syntax.mlir") }

func TestCanonicalize(t *testing.T) { filetest.Run(t, "testdata/canonicalize.mlir") }

// evaluate runs what build creates as the body of a function from index to index.
func evaluate(t *testing.T, n int64, build func(b *ir.Builder, n *ir.Value) *ir.Value) int64 {
	module := filetest.Parse(t, "func.func @f(%n: index) -> index { return %n : index }")
	body := module.Lookup("f").Body()
	body.Last().SetOperand(0, build(ir.Before(body.Last()), body.Arg(0)))
	require.NoError(t, ir.Verify(module))
	results, err := new(interp.Interpreter).Call(context.Background(), module.Lookup("f"), interp.Int(n))
	require.NoError(t, err)
	return results[0].Int()
}

func TestBuildNestAndIf(t *testing.T) {
	got := evaluate(t, 9, func(b *ir.Builder, n *ir.Value) *ir.Value {
		ranges := append(scf.UpTo(ir.SizeOf(n)), scf.Range{Lower: ir.StaticSize(-3), Upper: ir.StaticSize(8), Step: ir.StaticSize(4)})
		return scf.BuildNest(b, ranges, []*ir.Value{n}, func(b *ir.Builder, ivs, sum []*ir.Value) []*ir.Value {
			return scf.BuildIf(b, arith.Compare(b, arith.SLT, ivs[1], ivs[0]),
				func(b *ir.Builder) []*ir.Value { return []*ir.Value{b.Value(arith.AddI, sum[0], ivs[1])} },
				func(*ir.Builder) []*ir.Value { return sum },
			).Results()
		})[0]
	})
	want := int64(9)
	for i := range int64(9) {
		for j := int64(-3); j < min(8, i); j += 4 {
			want += j
		}
	}
	require.Equal(t, want, got)
}

func TestBuildWhile(t *testing.T) {
	require.EqualValues(t, 128, evaluate(t, 100, func(b *ir.Builder, n *ir.Value) *ir.Value {
		return scf.BuildWhile(b, []*ir.Value{arith.Index(b, 1)},
			func(b *ir.Builder, x []*ir.Value) (*ir.Value, []*ir.Value) {
				return arith.Compare(b, arith.SLT, x[0], n), x
			},
			func(b *ir.Builder, x []*ir.Value) []*ir.Value { return []*ir.Value{b.Value(arith.AddI, x[0], x[0])} },
		).Result(0)
	}))
}

func TestCarry(t *testing.T) {
	require.EqualValues(t, 10+45, evaluate(t, 10, func(b *ir.Builder, n *ir.Value) *ir.Value {
		var iv *ir.Value
		loop := scf.BuildLoop(b, ir.StaticSize(0), ir.SizeOf(n), ir.StaticSize(1), func(_ *ir.Builder, i *ir.Value) { iv = i })
		return loop.Carry([]*ir.Value{n}, func(b *ir.Builder, sum []*ir.Value) []*ir.Value {
			return []*ir.Value{b.Value(arith.AddI, sum[0], iv)}
		}).Result(0)
	}))
}
