// Package memlayout decides how a new memref with a layout is stored, for the interpreter and for generated code alike.
package memlayout

import "github.com/kiln/kiln/ir"

// Allocated returns the offset and then the strides of a newly allocated
// memref whose type t is strided and has a layout, in terms of the allocation's symbols.
func Allocated(t *ir.Type) []*ir.AffineExpr {
	if layout, ok := t.Layout().(ir.StridedAttr); ok {
		exprs, symbols := make([]*ir.AffineExpr, 0, 1+t.Rank()), 0
		for _, n := range append([]int64{layout.Offset}, layout.Strides...) {
			e := ir.ConstExpr(n)
			if n == ir.Dynamic {
				e = ir.SymbolExpr(symbols)
				symbols++
			}
			exprs = append(exprs, e)
		}
		return exprs
	}
	m := t.Layout().(*ir.AffineMap)
	step := func(along int) *ir.AffineExpr {
		point := make([]*ir.AffineExpr, m.Dims)
		for d := range point {
			point[d] = ir.ConstExpr(0)
		}
		if along >= 0 {
			point[along] = ir.ConstExpr(1)
		}
		return m.Results[0].Replace(point, nil)
	}
	exprs := []*ir.AffineExpr{step(-1)}
	for d := range m.Dims {
		exprs = append(exprs, step(d).Sub(exprs[0]).Simplify())
	}
	return exprs
}

// maxProvenElements bounds the work of [MayBeRowMajor].
const maxProvenElements = 1 << 22

// MayBeRowMajor reports whether a memref whose layout map is not strided may be
// stored row-major instead. No view takes such a memref, so a program can tell the
// difference only if the map gives two elements the same place.
func MayBeRowMajor(t *ir.Type) bool {
	m := t.Layout().(*ir.AffineMap)
	if m.IsPermutation() || isTiling(m) {
		return true
	}
	if m.Symbols > 0 || !t.IsStatic() || t.NumElements() > maxProvenElements || len(m.Results) > 8 {
		return false
	}
	taken, point := map[[8]int64]bool{}, make([]int64, t.Rank())
	for n := range t.NumElements() {
		for d := range point {
			point[d], n = n%t.Dim(d), n/t.Dim(d)
		}
		var place [8]int64
		for i, e := range m.Results {
			place[i], _ = e.Eval(point, nil)
		}
		if taken[place] {
			return false
		}
		taken[place] = true
	}
	return true
}

// isTiling reports whether m gives each dimension whole, or as a quotient and its remainder.
func isTiling(m *ir.AffineMap) bool {
	gives := func(e *ir.AffineExpr) bool {
		for _, result := range m.Results {
			if result.Equal(e) {
				return true
			}
		}
		return false
	}
	for d := range m.Dims {
		found := gives(ir.DimExpr(d))
		for _, e := range m.Results {
			if e.Kind == ir.AffineFloorDiv && e.Left.Equal(ir.DimExpr(d)) {
				found = found || gives(ir.BinaryExpr(ir.AffineMod, e.Left, e.Right))
			}
		}
		if !found {
			return false
		}
	}
	return true
}
