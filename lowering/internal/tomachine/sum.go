package tomachine

import (
	"math/bits"
	"slices"

	"github.com/kiln/kiln/dialects/machine"
	"github.com/kiln/kiln/ir"
)

// A sum is a 64-bit integer that is not computed yet: terms plus a constant.
// All of it wraps around, so it may be regrouped freely.
//
// The terms are ordered from the outermost loop inward. Computing them in that
// order gives sums with like beginnings the same ops, and leaves what changes in
// an inner loop for last. Sums share their terms, which are never changed.
type sum struct {
	terms    []term
	constant int64
}

type term struct {
	v      *ir.Value
	factor int64
	order  int64
}

// maxTerms keeps a long chain of additions from being recomputed at each link.
const maxTerms = 12

func fixed(n int64) sum { return sum{constant: n} }

func (s sum) isFixed() bool     { return len(s.terms) == 0 }
func (s sum) is(n int64) bool   { return s.isFixed() && s.constant == n }
func (s sum) plus(n int64) sum  { return sum{s.terms, s.constant + n} }
func (s sum) equals(t sum) bool { return s.constant == t.constant && slices.Equal(s.terms, t.terms) }

// atom returns an i64 as a sum.
func (e *emitter) atom(v *ir.Value) sum {
	if n, ok := machine.IntValue(v); ok {
		return fixed(n)
	}
	terms := e.termSlab.take(1)
	terms[0] = term{v, 1, int64(e.depthOf(v))<<32 | int64(v.ID())}
	return sum{terms: terms}
}

// addScaled returns s + factor*t.
func (e *emitter) addScaled(s, t sum, factor int64) sum {
	if t.isFixed() || factor == 0 {
		return s.plus(factor * t.constant)
	}
	merged, left := e.termSlab.take(len(s.terms) + len(t.terms))[:0], s.terms
	for _, next := range t.terms {
		for len(left) > 0 && left[0].order < next.order {
			merged, left = append(merged, left[0]), left[1:]
		}
		if next.factor *= factor; len(left) > 0 && left[0].v == next.v {
			next.factor, left = next.factor+left[0].factor, left[1:]
		}
		if next.factor != 0 {
			merged = append(merged, next)
		}
	}
	if merged = append(merged, left...); len(merged) > maxTerms {
		return e.atom(e.computeTerms(merged)).plus(s.constant + factor*t.constant)
	}
	return sum{merged, s.constant + factor*t.constant}
}

func (e *emitter) add(s, t sum) sum         { return e.addScaled(s, t, 1) }
func (e *emitter) scale(s sum, n int64) sum { return e.addScaled(sum{}, s, n) }

// multiply returns s*t. It multiplies term by term where one side has a single term, as a stride
// has, so that the part of an index that belongs to an outer loop stays apart.
func (e *emitter) multiply(s, t sum) sum {
	switch {
	case t.isFixed():
		return e.scale(s, t.constant)
	case s.isFixed():
		return e.scale(t, s.constant)
	case len(t.terms) > 1 && len(s.terms) > 1:
		t = e.atom(e.compute(t))
	}
	product := e.addScaled(e.scale(s, t.constant), sum{terms: t.terms}, s.constant)
	for _, x := range s.terms {
		for _, y := range t.terms {
			first, second := x.v, y.v
			if x.order < y.order {
				first, second = second, first
			}
			product = e.addScaled(product, e.atom(e.op(machine.MulI, first, second)), x.factor*y.factor)
		}
	}
	return product
}

// compute returns a sum in a register.
func (e *emitter) compute(s sum) *ir.Value {
	switch {
	case s.isFixed():
		return e.int64(s.constant)
	case s.constant == 0:
		return e.computeTerms(s.terms)
	}
	return e.withConstant(machine.AddI, e.computeTerms(s.terms), s.constant)
}

func (e *emitter) computeTerms(terms []term) *ir.Value {
	total := e.times(terms[0].v, terms[0].factor)
	for _, t := range terms[1:] {
		if t.factor < 0 {
			total = e.op(machine.SubI, total, e.times(t.v, -t.factor))
		} else {
			total = e.op(machine.AddI, total, e.times(t.v, t.factor))
		}
	}
	return total
}

func (e *emitter) times(v *ir.Value, factor int64) *ir.Value {
	if factor == 1 {
		return v
	}
	if isPowerOfTwo(factor) {
		return e.withConstant(machine.ShLI, v, log2(factor))
	}
	return e.withConstant(machine.MulI, v, factor)
}

func isPowerOfTwo(n int64) bool { return n > 0 && n&(n-1) == 0 }

// log2 returns the least k with n <= 2^k.
func log2(n int64) int64 { return int64(bits.Len64(uint64(n - 1))) }

// powerOfTwoAbove returns the least power of two that is at least n.
func powerOfTwoAbove(n int64) int64 { return 1 << log2(max(n, 1)) }

// access returns the operands of a load or store at the given address.
func (e *emitter) access(address sum) machine.Access {
	n := len(address.terms)
	switch {
	case n == 0 || address.constant != int64(int32(address.constant)):
		return machine.Access{Base: e.compute(address)}
	case n == 1:
		return machine.Access{Base: e.computeTerms(address.terms), Disp: address.constant}
	}
	return machine.Access{Base: e.computeTerms(address.terms[:n-1]), Index: e.computeTerms(address.terms[n-1:]), Disp: address.constant}
}

// atLeast returns the greater of s and n.
func (e *emitter) atLeast(s sum, n int64) sum {
	if s.isFixed() {
		return fixed(max(s.constant, n))
	}
	return e.atom(e.withConstant(machine.MaxSI, e.compute(s), n))
}

// choose returns x if the condition holds, and y if not.
func (e *emitter) choose(condition *ir.Value, x, y sum) sum {
	if x.equals(y) {
		return x
	}
	return e.atom(e.op(machine.Select, condition, e.compute(x), e.compute(y)))
}

// affine evaluates an expression that has symbols and no dimensions.
func (c *converter) affine(e *ir.AffineExpr, symbols []sum) sum {
	switch e.Kind {
	case ir.AffineConst:
		return fixed(e.Value)
	case ir.AffineSymbol:
		return symbols[e.Value]
	}
	left, right := c.affine(e.Left, symbols), c.affine(e.Right, symbols)
	switch e.Kind {
	case ir.AffineAdd:
		return c.add(left, right)
	case ir.AffineMul:
		return c.multiply(left, right)
	case ir.AffineCeilDiv:
		return c.atom(c.ceilQuotient(signBits, c.compute(left), c.compute(right)))
	}
	quotient := c.atom(c.floorQuotient(signBits, c.compute(left), c.compute(right)))
	if e.Kind == ir.AffineMod {
		return c.addScaled(left, c.multiply(quotient, right), -1)
	}
	return quotient
}
