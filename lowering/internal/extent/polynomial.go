// Package extent expresses the sizes within a function, or bounds on them, in
// terms of the sizes of its arguments, so that a caller can work them out beforehand.
package extent

import (
	"slices"
	"strings"
)

// Polynomial is a sum of products of atoms: the symbols of a function, and quotients and
// remainders of other polynomials. The zero Polynomial is unknown, as is anything computed from it.
type Polynomial struct {
	terms []term // sorted by their atoms; none is zero
	known bool
}

// term is a multiple of a product.
type term struct {
	atoms  string // sorted, one byte each; empty for the constant term
	factor int64
}

// A polynomial beyond these limits is unknown. They keep it cheap, and its factors from overflowing.
const maxTerms, maxDegree, maxFactor = 64, 8, 1 << 56

// Constant returns the polynomial n.
func Constant(n int64) Polynomial { return sum([]term{{"", n}}) }

// sum sorts the terms and adds up those with the same atoms.
func sum(terms []term) Polynomial {
	slices.SortFunc(terms, func(s, t term) int { return strings.Compare(s.atoms, t.atoms) })
	var merged []term
	for _, t := range terms {
		if last := len(merged) - 1; last >= 0 && merged[last].atoms == t.atoms {
			t.factor, merged = t.factor+merged[last].factor, merged[:last]
		}
		if t.factor > maxFactor || t.factor < -maxFactor || len(t.atoms) > maxDegree || len(merged) == maxTerms {
			return Polynomial{}
		}
		if t.factor != 0 {
			merged = append(merged, t)
		}
	}
	return Polynomial{merged, true}
}

// IsKnown reports whether p stands for a number.
func (p Polynomial) IsKnown() bool { return p.known }

// AsConstant returns p's value if it has no atoms.
func (p Polynomial) AsConstant() (n int64, ok bool) {
	if len(p.terms) == 1 && p.terms[0].atoms == "" {
		return p.terms[0].factor, true
	}
	return 0, p.known && len(p.terms) == 0
}

// Equal reports whether both are known, and the same.
func (p Polynomial) Equal(q Polynomial) bool {
	return p.known && q.known && slices.Equal(p.terms, q.terms)
}

// Plus returns p + q.
func (p Polynomial) Plus(q Polynomial) Polynomial {
	if !p.known || !q.known {
		return Polynomial{}
	}
	return sum(slices.Concat(p.terms, q.terms))
}

// Times returns p * q.
func (p Polynomial) Times(q Polynomial) Polynomial {
	if !p.known || !q.known {
		return Polynomial{}
	}
	var terms []term
	for _, s := range p.terms {
		for _, t := range q.terms {
			if max(s.factor, -s.factor) > maxFactor/max(t.factor, -t.factor) {
				return Polynomial{}
			}
			atoms := []byte(s.atoms + t.atoms)
			slices.Sort(atoms)
			terms = append(terms, term{string(atoms), s.factor * t.factor})
		}
	}
	return sum(terms)
}

// Envelope returns a polynomial that is no less than p or q, neither of which has a negative atom or factor.
func (p Polynomial) Envelope(q Polynomial) Polynomial {
	return p.Plus(q.Plus(p.Times(Constant(-1))).positivePart())
}

// Resembles reports whether two polynomials differ only in their factors.
func (p Polynomial) Resembles(q Polynomial) bool {
	return slices.EqualFunc(p.terms, q.terms, func(s, t term) bool { return s.atoms == t.atoms })
}

func (p Polynomial) positivePart() Polynomial {
	return Polynomial{slices.DeleteFunc(slices.Clone(p.terms), func(t term) bool { return t.factor < 0 }), p.known}
}

// dividedBy returns p / n if n divides every factor, and otherwise an unknown polynomial.
func (p Polynomial) dividedBy(n int64) Polynomial {
	terms := slices.Clone(p.terms)
	for i := range terms {
		if terms[i].factor%n != 0 {
			return Polynomial{}
		}
		terms[i].factor /= n
	}
	return Polynomial{terms, p.known}
}
