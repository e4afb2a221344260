package loops

import (
	"cmp"
	"slices"

	"github.com/kiln/kiln/dialects/machine"
	"github.com/kiln/kiln/ir"
)

// A polynomial is a sum of terms plus a constant. All its arithmetic wraps around at 64 bits, as
// that of the ops it stands for does, so two ways to compute one polynomial give the same bits.
type polynomial struct {
	terms    []term // in the order of compareFactors, and never changed
	constant int64
}

// A term is a coefficient times up to three values, such as 4 * row * stride.
type term struct {
	coefficient int64
	factors     [3]*ir.Value // by id, then nil
}

// maxTerms keeps the work for each op constant. A longer sum counts as a value of its own.
const maxTerms = 12

func (t term) degree() int {
	if n := slices.Index(t.factors[:], nil); n >= 0 {
		return n
	}
	return len(t.factors)
}

func compareValues(x, y *ir.Value) int {
	switch {
	case x == y:
		return 0
	case y == nil || x != nil && x.ID() < y.ID():
		return -1
	}
	return 1
}

func compareFactors(a, b *term) int {
	for i, x := range a.factors {
		if x != b.factors[i] {
			return compareValues(x, b.factors[i])
		}
	}
	return 0
}

func variable(v *ir.Value) polynomial { return polynomial{terms: []term{{1, [3]*ir.Value{v}}}} }

func (p polynomial) isConstant() bool { return len(p.terms) == 0 }

func (p polynomial) equal(q polynomial) bool {
	return p.constant == q.constant && slices.Equal(p.terms, q.terms)
}

// plus returns p + scale*q.
func (p polynomial) plus(q polynomial, scale int64) polynomial {
	sum := polynomial{p.terms, p.constant + scale*q.constant}
	switch {
	case q.isConstant():
	case p.isConstant() && scale == 1:
		sum.terms = q.terms
	default:
		sum.terms = appendSum(make([]term, 0, len(p.terms)+len(q.terms)), p.terms, q.terms, scale)
	}
	return sum
}

// appendSum merges the terms of a with those of scale*b.
func appendSum(sum, a, b []term, scale int64) []term {
	for _, t := range b {
		for len(a) > 0 && compareFactors(&a[0], &t) < 0 {
			sum, a = append(sum, a[0]), a[1:]
		}
		if t.coefficient *= scale; len(a) > 0 && a[0].factors == t.factors {
			t.coefficient, a = t.coefficient+a[0].coefficient, a[1:]
		}
		if t.coefficient != 0 {
			sum = append(sum, t)
		}
	}
	return append(sum, a...)
}

func (p polynomial) scaled(scale int64) polynomial { return polynomial{}.plus(p, scale) }

// plusTerm returns p + t. The factors of t may be in any order, and may be none.
func (p polynomial) plusTerm(t term) polynomial {
	if slices.SortFunc(t.factors[:], compareValues); t.factors[0] == nil {
		return polynomial{p.terms, p.constant + t.coefficient}
	}
	return p.plus(polynomial{terms: []term{t}}, 1)
}

// times returns p * q, unless that has too many terms or factors.
func (p polynomial) times(q polynomial) (product polynomial, ok bool) {
	if len(p.terms)*len(q.terms) > maxTerms {
		return product, false
	}
	if q.constant != 0 {
		product = p.scaled(q.constant)
	}
	if p.constant != 0 {
		product = product.plus(polynomial{terms: q.terms}, p.constant)
	}
	for _, a := range p.terms {
		for _, b := range q.terms {
			if a.degree()+b.degree() > len(a.factors) {
				return product, false
			}
			b.coefficient *= a.coefficient
			copy(b.factors[b.degree():], a.factors[:])
			product = product.plusTerm(b)
		}
	}
	return product, true
}

// polynomials remembers the polynomial of each 64-bit value that it is asked about.
type polynomials struct {
	known ir.Table[*ir.Value, *polynomial]
}

func (ps *polynomials) of(v *ir.Value) polynomial {
	if n, ok := ir.ConstantInt(v); ok {
		return polynomial{constant: n}
	}
	if p := ps.known.Get(v); p != nil {
		return *p
	}
	p, ok := ps.expand(v.Op())
	if !ok || len(p.terms) > maxTerms {
		p = variable(v)
	}
	ps.known.Set(v, &p)
	return p
}

// forget drops what is remembered of the results of the ops within root.
func (ps *polynomials) forget(root *ir.Op) {
	root.Walk(func(op *ir.Op) {
		for _, v := range op.Results() {
			ps.known.Set(v, nil)
		}
	})
}

func (ps *polynomials) expand(op *ir.Op) (p polynomial, ok bool) {
	switch machine.Code(op) {
	case machine.AddI:
		return ps.of(op.Operand(0)).plus(ps.of(op.Operand(1)), 1), true
	case machine.SubI:
		return ps.of(op.Operand(0)).plus(ps.of(op.Operand(1)), -1), true
	case machine.MulI:
		return ps.of(op.Operand(0)).times(ps.of(op.Operand(1)))
	case machine.ShLI:
		if amount, known := ir.ConstantInt(op.Operand(1)); known && uint64(amount) < 64 {
			return ps.of(op.Operand(0)).scaled(1 << amount), true
		}
	}
	return p, false
}

// address returns the polynomial of the first byte that an access touches.
func (ps *polynomials) address(op *ir.Op) polynomial {
	access := machine.AccessOf(op)
	p := ps.of(access.Base)
	if p.constant += access.Disp; access.Index != nil {
		return p.plus(ps.of(access.Index), 1)
	}
	return p
}

// summer creates the ops for polynomials at ever later places of one block.
type summer struct {
	recent []builtSum
}

type builtSum struct {
	polynomial
	value *ir.Value
}

// maxRecent is how many sums a summer looks back: enough for the rows of a register tile.
const maxRecent = 16

// build computes p. It starts from a recent sum if that differs by one term, as one row does from the next.
func (s *summer) build(b *ir.Builder, p polynomial) *ir.Value {
	recent := s.recent[max(0, len(s.recent)-maxRecent):]
	if i := slices.IndexFunc(recent, func(r builtSum) bool { return r.equal(p) }); i >= 0 {
		return recent[i].value
	}
	var start *ir.Value
	rest := p
	for _, r := range slices.Backward(recent) {
		var room [2 * maxTerms]term
		if difference := appendSum(room[:0], p.terms, r.terms, -1); len(difference) <= 1 && len(difference)+1 < len(p.terms) {
			start, rest = r.value, polynomial{slices.Clone(difference), p.constant - r.constant}
			break
		}
	}
	value := buildSum(b, start, rest)
	s.recent = append(s.recent, builtSum{p, value})
	return value
}

// buildSum computes p, plus start unless that is nil. It combines the values of outer loops
// first, so that as much as possible is invariant in the inner ones.
func buildSum(b *ir.Builder, start *ir.Value, p polynomial) *ir.Value {
	add := func(v *ir.Value) {
		if start != nil {
			v = machine.Build(b, machine.AddI, start, v)
		}
		start = v
	}
	terms := slices.Clone(p.terms)
	for i := range terms {
		slices.SortStableFunc(terms[i].factors[:terms[i].degree()], compareDepths)
	}
	slices.SortStableFunc(terms, func(x, y term) int { return compareDepths(x.factors[x.degree()-1], y.factors[y.degree()-1]) })
	for _, t := range terms {
		product := scale(b, t.factors[0], t.coefficient)
		for _, factor := range t.factors[1:t.degree()] {
			product = machine.Build(b, machine.MulI, product, factor)
		}
		add(product)
	}
	if p.constant != 0 || start == nil {
		add(machine.Int(b, ir.I64, p.constant))
	}
	return start
}

func scale(b *ir.Builder, v *ir.Value, by int64) *ir.Value {
	if by == 1 {
		return v
	}
	return machine.Build(b, machine.MulI, v, machine.Int(b, v.Type(), by))
}

func compareDepths(x, y *ir.Value) int { return cmp.Compare(depthOf(x), depthOf(y)) }

func depthOf(v *ir.Value) (depth int) {
	for op := v.Block().Parent(); op != nil; op = op.Parent() {
		depth++
	}
	return depth
}
