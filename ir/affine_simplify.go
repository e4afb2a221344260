package ir

import (
	"cmp"
	"slices"
)

// AffineTerm is one summand of an expression: a factor times a dimension, a
// symbol, or something that is not linear.
type AffineTerm struct {
	Factor int64
	Expr   *AffineExpr
}

// Terms writes e as a sum of distinct terms, dimensions first, plus a constant.
func (e *AffineExpr) Terms() (terms []AffineTerm, constant int64) {
	var sum affineSum
	sum.add(e, 1)
	sum.terms = slices.DeleteFunc(sum.terms, func(t AffineTerm) bool { return t.Factor == 0 })
	slices.SortStableFunc(sum.terms, func(a, b AffineTerm) int {
		return cmp.Or(cmp.Compare(a.Expr.Kind, b.Expr.Kind), cmp.Compare(a.Expr.Value, b.Expr.Value))
	})
	return sum.terms, sum.constant
}

// Simplify collects like terms, and takes whole multiples of a divisor out of divisions and remainders.
func (e *AffineExpr) Simplify() *AffineExpr {
	if e.Left == nil {
		return e
	}
	return sumOf(e.Terms())
}

// Linear returns the factor of each of n dimensions, and the constant, if e has no other terms.
func (e *AffineExpr) Linear(n int) (factors []int64, constant int64, ok bool) {
	terms, constant := e.Terms()
	factors = make([]int64, n)
	for _, term := range terms {
		if term.Expr.Kind != AffineDim {
			return nil, 0, false
		}
		factors[term.Expr.Value] = term.Factor
	}
	return factors, constant, true
}

func sumOf(terms []AffineTerm, constant int64) *AffineExpr {
	sum := ConstExpr(0)
	for _, term := range terms {
		sum = sum.Add(term.Expr.Times(term.Factor))
	}
	return sum.Plus(constant)
}

type affineSum struct {
	terms    []AffineTerm
	constant int64
}

// add adds factor * e.
func (s *affineSum) add(e *AffineExpr, factor int64) {
	switch {
	case e.Kind == AffineConst:
		s.constant += factor * e.Value
	case e.Left == nil:
		s.addTerm(e, factor)
	case e.Kind == AffineAdd:
		s.add(e.Left, factor)
		s.add(e.Right, factor)
	case e.Kind == AffineMul && e.Right.Kind == AffineConst:
		s.add(e.Left, factor*e.Right.Value)
	case e.Right.Kind == AffineConst && e.Right.Value > 0:
		s.addDivision(e, factor)
	default:
		s.addTerm(BinaryExpr(e.Kind, e.Left.Simplify(), e.Right.Simplify()), factor)
	}
}

// addDivision uses (q*c + r) div c = q + r div c, and (q*c + r) mod c = r mod c.
func (s *affineSum) addDivision(e *AffineExpr, factor int64) {
	divisor := e.Right.Value
	terms, constant := e.Left.Terms()
	whole := func(expr *AffineExpr, multiple int64) {
		if e.Kind != AffineMod {
			s.addTerm(expr, multiple/divisor*factor)
		}
	}
	rest := terms[:0]
	for _, term := range terms {
		if term.Factor%divisor == 0 {
			whole(term.Expr, term.Factor)
		} else {
			rest = append(rest, term)
		}
	}
	if constant%divisor == 0 {
		whole(ConstExpr(1), constant)
		constant = 0
	}
	s.addTerm(BinaryExpr(e.Kind, sumOf(rest, constant), e.Right), factor)
}

func (s *affineSum) addTerm(e *AffineExpr, factor int64) {
	if e.Kind == AffineConst {
		s.constant += factor * e.Value
		return
	}
	for i := range s.terms {
		if s.terms[i].Expr.Equal(e) {
			s.terms[i].Factor += factor
			return
		}
	}
	s.terms = append(s.terms, AffineTerm{factor, e})
}
