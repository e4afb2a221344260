package affine_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/internal/filetest"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

func TestSyntax(t *testing.T) { filetest.RoundTripFiles(t, "testdata/syntax.mlir") }

func TestCanonicalize(t *testing.T) { filetest.Run(t, "testdata/canonicalize.mlir") }

const twoIndices = "func.func @f(%x: index, %y: index) -> index { return %x : index }"

func TestBuildersCreateNoNeedlessOp(t *testing.T) {
	body := filetest.Parse(t, twoIndices).Lookup("f").Body()
	b, x, four := ir.Before(body.Last()), ir.SizeOf(body.Arg(0)), ir.StaticSize(4)
	end, scaled := affine.Add(b, x, four), affine.Mul(b, four, x)
	last := body.Last().Prev()
	require.Equal(t, four, affine.Sub(b, end, x))
	require.Equal(t, x, affine.Least(b, end, x))
	require.Equal(t, x, affine.CeilDiv(b, scaled, four))
	require.Equal(t, ir.StaticSize(0), affine.Mod(b, scaled, four))
	require.Same(t, last, body.Last().Prev())
}

func floorDiv(x, y int64) int64 { return (x - (x%y+y)%y) / y }

// Random chains of builders must agree with Go, both as they are and when lowered, and print as IR that parses.
func TestBuildersAgreeWithGo(t *testing.T) {
	operators := []struct {
		build   func(b *ir.Builder, x, y ir.Size) ir.Size
		compute func(x, y int64) int64
		divides bool
	}{
		{affine.Add, func(x, y int64) int64 { return x + y }, false},
		{affine.Sub, func(x, y int64) int64 { return x - y }, false},
		{affine.Mul, func(x, y int64) int64 { return x * y }, false},
		{affine.FloorDiv, floorDiv, true},
		{affine.CeilDiv, func(x, y int64) int64 { return -floorDiv(-x, y) }, true},
		{affine.Mod, func(x, y int64) int64 { return x - y*floorDiv(x, y) }, true},
		{func(b *ir.Builder, x, y ir.Size) ir.Size { return affine.Least(b, x, y) }, func(x, y int64) int64 { return min(x, y) }, false},
		{func(b *ir.Builder, x, y ir.Size) ir.Size { return affine.Greatest(b, x, y) }, func(x, y int64) int64 { return max(x, y) }, false},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		module := filetest.Parse(t, twoIndices)
		body := module.Lookup("f").Body()
		b := ir.Before(body.Last())
		values := []int64{random.Int64N(41) - 20, random.Int64N(41) - 20, random.Int64N(9), 4}
		sizes := []ir.Size{ir.SizeOf(body.Arg(0)), ir.SizeOf(body.Arg(1)), ir.StaticSize(values[2]), ir.StaticSize(4)}
		for len(values) < 10 {
			operator, i, j := operators[random.IntN(len(operators))], len(values)-1, random.IntN(len(values))
			if random.IntN(2) == 0 {
				i, j = j, random.IntN(len(values))
			}
			if (!operator.divides || values[j] > 0) && max(values[i], -values[i], values[j], -values[j]) < 1<<20 {
				values, sizes = append(values, operator.compute(values[i], values[j])), append(sizes, operator.build(b, sizes[i], sizes[j]))
			}
		}
		body.Last().SetOperand(0, arith.ValueOf(b, sizes[9]))
		for _, passes := range []string{"", "canonicalize", "lower-affine"} {
			function := filetest.Transform(t, module.String(), passes).Lookup("f")
			results, err := new(interp.Interpreter).Call(context.Background(), function, interp.Int(values[0]), interp.Int(values[1]))
			require.NoError(t, err)
			require.Equal(t, values[9], results[0].Int(), "%v %s", values, function)
		}
	}
}

func TestDivisionsAtTheEndsOfTheRange(t *testing.T) {
	for _, test := range []struct {
		expression string
		x, want    int64
	}{
		{"d0 ceildiv 4", math.MaxInt64, 1 << 61},
		{"d0 ceildiv 4", math.MinInt64, -1 << 61},
		{"d0 ceildiv 4", -5, -1},
		{"d0 ceildiv 3", math.MinInt64, math.MinInt64 / 3},
		{"d0 floordiv 3", math.MinInt64, math.MinInt64/3 - 1},
		{"d0 mod 3", math.MinInt64, 1},
	} {
		text := "func.func @f(%x: index) -> index { %y = affine.apply affine_map<(d0) -> (" + test.expression + ")>(%x) return %y : index }"
		for _, passes := range []string{"", "lower-affine"} {
			results, err := new(interp.Interpreter).Call(context.Background(), filetest.Transform(t, text, passes).Lookup("f"), interp.Int(test.x))
			require.NoError(t, err)
			require.Equal(t, test.want, results[0].Int(), "%s at %d, after %q", test.expression, test.x, passes)
		}
	}
}
