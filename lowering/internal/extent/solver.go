package extent

import (
	"math"
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
)

// Extent is what is known about an index.
type Extent struct {
	Exact Polynomial
	// Upper is never negative, nor less than the index. It depends on no index argument.
	Upper Polynomial
	// Natural says that the index is not negative.
	Natural bool
}

// Solver finds the extents within one function.
type Solver struct {
	function *ir.Op
	symbols  []kilnattr.Symbol
	atoms    []atom
	values   ir.Table[*ir.Value, *Extent]
	sizes    ir.Table[*ir.Value, []Extent]
}

type atom struct {
	expr    *ir.AffineExpr
	natural bool
}

// NewSolver returns a solver for a function, in terms of its [kilnattr.Symbols].
func NewSolver(function *ir.Op) *Solver {
	return &Solver{function: function, symbols: kilnattr.Symbols(function)}
}

// Map returns the map from the function's symbols to the known polynomials.
func (s *Solver) Map(results ...Polynomial) *ir.AffineMap {
	m := &ir.AffineMap{Symbols: len(s.symbols)}
	for _, p := range results {
		m.Results = append(m.Results, s.expr(p))
	}
	return m
}

// Evaluate computes a map over a function's symbols, for the given arguments.
func Evaluate(b *ir.Builder, m *ir.AffineMap, symbols []kilnattr.Symbol, args []*ir.Value) []ir.Size {
	inputs := make([]ir.Size, len(symbols))
	for i, symbol := range symbols {
		switch {
		case !slices.ContainsFunc(m.Results, func(e *ir.AffineExpr) bool { return e.Uses(ir.AffineSymbol, i) }):
		case symbol.Dim < 0:
			inputs[i] = ir.SizeOf(args[symbol.Arg])
		default:
			inputs[i] = memref.BuildDim(b, args[symbol.Arg], symbol.Dim)
		}
	}
	return affine.BuildMap(b, m, inputs...)
}

// Materialize computes a known polynomial within the function.
func (s *Solver) Materialize(b *ir.Builder, p Polynomial) ir.Size {
	if n, ok := p.AsConstant(); ok {
		return ir.StaticSize(n)
	}
	return Evaluate(b, s.Map(p), s.symbols, s.function.Body().Args())[0]
}

// RoundUp returns the least multiple of n that is no less than an upper bound.
func (s *Solver) RoundUp(upper Polynomial, n int64) Polynomial {
	return s.quotient(ir.AffineCeilDiv, upper, n).Times(Constant(n))
}

func (s *Solver) expr(p Polynomial) *ir.AffineExpr {
	total := ir.ConstExpr(0)
	for _, t := range slices.Backward(p.terms) {
		product := ir.ConstExpr(1)
		for _, a := range []byte(t.atoms) {
			product = ir.BinaryExpr(ir.AffineMul, product, s.atoms[a].expr)
		}
		total = total.Add(product.Times(t.factor))
	}
	return total
}

// maxAtomNodes bounds an atom, which would otherwise double with each quotient of a sum of quotients.
const maxAtomNodes = 128

func nodes(e *ir.AffineExpr) int {
	if e.Left == nil {
		return 1
	}
	return 1 + nodes(e.Left) + nodes(e.Right)
}

func (s *Solver) atom(e *ir.AffineExpr, natural bool) Polynomial {
	i := slices.IndexFunc(s.atoms, func(a atom) bool { return a.expr.Equal(e) })
	if i < 0 {
		if i = len(s.atoms); i > math.MaxUint8 || nodes(e) > maxAtomNodes {
			return Polynomial{}
		}
		s.atoms = append(s.atoms, atom{e, natural})
	}
	return sum([]term{{string([]byte{byte(i)}), 1}})
}

func (s *Solver) hasNaturalAtoms(p Polynomial) bool {
	return p.known && !slices.ContainsFunc(p.terms, func(t term) bool {
		return slices.ContainsFunc([]byte(t.atoms), func(a byte) bool { return !s.atoms[a].natural })
	})
}

// IsNatural reports whether p is provably not negative, whatever the symbols are.
func (s *Solver) IsNatural(p Polynomial) bool {
	return s.hasNaturalAtoms(p) && p.positivePart().Equal(p)
}

// quotient returns p floordiv, ceildiv or mod the positive n.
func (s *Solver) quotient(kind ir.AffineKind, p Polynomial, n int64) Polynomial {
	if whole := p.dividedBy(n); !p.known || whole.known && kind != ir.AffineMod {
		return whole
	}
	e := ir.BinaryExpr(kind, s.expr(p), ir.ConstExpr(n))
	if e.Kind == ir.AffineConst {
		return Constant(e.Value)
	}
	return s.atom(e, s.IsNatural(p))
}

// tighten adds to an extent what its exact value implies.
func (s *Solver) tighten(x Extent) Extent {
	if s.hasNaturalAtoms(x.Exact) {
		x.Upper, x.Natural = x.Exact.positivePart(), x.Natural || s.IsNatural(x.Exact)
	}
	return x
}

func (s *Solver) constant(n int64) Extent { return s.tighten(Extent{Exact: Constant(n)}) }

// combine applies one of the binary operators of affine expressions.
func (s *Solver) combine(kind ir.AffineKind, x, y Extent) (z Extent) {
	n, constant := y.Exact.AsConstant()
	switch z.Natural = x.Natural && y.Natural; {
	case kind == ir.AffineAdd:
		z.Exact, z.Upper = x.Exact.Plus(y.Exact), x.Upper.Plus(y.Upper)
	case kind == ir.AffineMul:
		if z.Exact = x.Exact.Times(y.Exact); x.Natural || y.Natural {
			z.Upper = x.Upper.Times(y.Upper)
		}
	case !constant || n <= 0:
		return Extent{}
	case kind == ir.AffineMod:
		z = Extent{s.quotient(kind, x.Exact, n), loose(n - 1), true}
	default:
		z.Exact, z.Upper = s.quotient(kind, x.Exact, n), s.quotient(kind, x.Upper, n)
	}
	return s.tighten(z)
}

// maxLooseBound is the largest constant that is taken as a bound on an index. A greater one
// is more likely a way to say "no limit" than a size to set memory aside for.
const maxLooseBound = 1 << 16

func loose(n int64) Polynomial {
	if n > maxLooseBound {
		return Polynomial{}
	}
	return Constant(n)
}

// least returns the extent of the minimum.
func least(x, y Extent) Extent {
	z := Extent{Natural: x.Natural && y.Natural}
	if x.Exact.Equal(y.Exact) {
		return x
	}
	for _, upper := range [...]Polynomial{x.Upper, y.Upper} {
		best, bounded := z.Upper.AsConstant()
		if n, ok := upper.AsConstant(); ok && n <= maxLooseBound && (!bounded || n < best) || !ok && !z.Upper.known {
			z.Upper = upper
		}
	}
	return z
}

// either returns the extent of an index that is x or y.
func either(x, y Extent) Extent {
	if x.Exact.Equal(y.Exact) {
		return x
	}
	return Extent{Upper: x.Upper.Envelope(y.Upper), Natural: x.Natural && y.Natural}
}

// greatest returns the extent of the maximum.
func (s *Solver) greatest(x, y Extent) Extent {
	for range 2 {
		if s.IsNatural(x.Exact.Plus(y.Exact.Times(Constant(-1)))) {
			return x
		}
		x, y = y, x
	}
	return Extent{Upper: either(x, y).Upper, Natural: x.Natural || y.Natural}
}
