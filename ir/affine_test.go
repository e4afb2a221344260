package ir

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func randomExpr(r *rand.Rand, depth int) *AffineExpr {
	if depth == 0 {
		return []*AffineExpr{DimExpr(0), DimExpr(1), SymbolExpr(0), ConstExpr(r.Int64N(13) - 6)}[r.IntN(4)]
	}
	// The nodes are made by hand, so that the constructors' own folding is under test too.
	e := &AffineExpr{Kind: AffineAdd + AffineKind(r.IntN(5)), Left: randomExpr(r, depth-1), Right: ConstExpr(1 + r.Int64N(6))}
	if e.Kind == AffineAdd {
		e.Right = randomExpr(r, depth-1)
	} else if e.Kind == AffineMul {
		e.Right = ConstExpr(r.Int64N(13) - 6)
	}
	return e
}

func TestSimplifyKeepsValues(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		e := randomExpr(r, r.IntN(5))
		dims, symbols := []int64{r.Int64N(41) - 20, r.Int64N(41) - 20}, []int64{r.Int64N(41) - 20}
		want, _ := e.Eval(dims, symbols)
		got, ok := e.Simplify().Eval(dims, symbols)
		require.True(t, ok)
		require.Equal(t, want, got, "%s became %s, at %v %v", e, e.Simplify(), dims, symbols)
	}
}

func TestDivisionsRoundAsMLIRSays(t *testing.T) {
	x := ConstExpr(-7)
	require.Equal(t, []int64{-4, -3, 1}, []int64{x.FloorDiv(2).Value, x.CeilDiv(2).Value, x.Mod(2).Value})
	_, ok := BinaryExpr(AffineMod, x, SymbolExpr(0)).Eval(nil, []int64{0})
	require.False(t, ok)
}

func TestSimplifyTakesOutMultiples(t *testing.T) {
	e := DimExpr(0).Times(8).Add(DimExpr(1)).Plus(16)
	require.Equal(t, "d0 * 2 + d1 floordiv 4 + 4", e.FloorDiv(4).Simplify().String())
	require.Equal(t, "d1 mod 4", e.Mod(4).Simplify().String())
	require.Equal(t, "16", e.Sub(DimExpr(1)).Sub(DimExpr(0).Times(8)).Simplify().String())
}

func TestLayoutMapsGiveStrides(t *testing.T) {
	layout := &AffineMap{2, 2, []*AffineExpr{BinaryExpr(AffineMul, DimExpr(0), SymbolExpr(1)).Add(DimExpr(1).Times(2)).Add(SymbolExpr(0))}}
	strides, offset, ok := MemRefType(F32, 3, 4).WithLayout(layout).Strides()
	require.True(t, ok)
	require.Equal(t, []int64{Dynamic, 2, Dynamic}, append(strides, offset))
	_, _, ok = MemRefType(F32, 8).WithLayout(Map(1, DimExpr(0).Mod(4))).Strides()
	require.False(t, ok)
}
