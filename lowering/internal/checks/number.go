package checks

import (
	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/ir"
)

// A number is a constant plus multiples of symbols. Its arithmetic is that of the true integers:
// an op that might wrap around gives a symbol of its own instead.
type number struct {
	terms    []term // oldest symbol first, and never changed
	constant int64
	// value, if set, is an index that holds the number.
	value *ir.Value
}

type term struct {
	factor int64
	*symbol
}

// A symbol is an integer that is known only at run time. Its bounds mention only older symbols.
type symbol struct {
	age int
	interval
	atLeast, atMost []number
	// cases, if any, are numbers that the symbol equals one of.
	cases []number
	build func(b *ir.Builder) ir.Size
	// shared says that the number of some value mentions the symbol, so build must work wherever that is visible.
	shared bool
}

// holdIn says that v holds the symbol.
func (s *symbol) holdIn(v *ir.Value) {
	s.build = func(b *ir.Builder) ir.Size {
		if v.Type() == ir.Index {
			return ir.Size{Value: v}
		}
		return ir.SizeOf(b.Typed(arith.IndexCast, ir.Index, v))
	}
}

// maxTerms keeps the work for each op constant.
const maxTerms = 8

func constant(n int64) number { return number{constant: n} }

func (x number) isConstant() bool { return len(x.terms) == 0 }

// combine returns x + scale*y. It fails if a factor overflows, or there are too many terms.
func (x number) combine(y number, scale int64) (sum number, ok bool) {
	ok = true
	accumulate := func(a, b int64) int64 {
		product, productOK := multiply(b, scale)
		total, totalOK := add(a, product)
		ok = ok && productOK && totalOK
		return total
	}
	if sum.constant = accumulate(x.constant, y.constant); y.isConstant() {
		sum.terms = x.terms
		return sum, ok
	}
	rest := x.terms
	sum.terms = make([]term, 0, len(rest)+len(y.terms))
	for _, t := range y.terms {
		for len(rest) > 0 && rest[0].age < t.age {
			sum.terms, rest = append(sum.terms, rest[0]), rest[1:]
		}
		own := int64(0)
		if len(rest) > 0 && rest[0].symbol == t.symbol {
			own, rest = rest[0].factor, rest[1:]
		}
		if t.factor = accumulate(own, t.factor); t.factor != 0 {
			sum.terms = append(sum.terms, t)
		}
	}
	sum.terms = append(sum.terms, rest...)
	return sum, ok && len(sum.terms) <= maxTerms
}

// exactInterval returns the values that x may have. It fails if they might not fit 64 bits.
func (x number) exactInterval() (r interval, ok bool) {
	r = interval{x.constant, x.constant}
	for _, t := range x.terms {
		scaled, scaledOK := t.times(interval{t.factor, t.factor})
		if r, ok = r.plus(scaled); !ok || !scaledOK {
			return anyInteger, false
		}
	}
	return r, true
}

func (x number) interval() interval {
	r, _ := x.exactInterval()
	return r
}

// build creates the ops that compute x.
func (x number) build(b *ir.Builder) ir.Size {
	if x.value != nil && !x.isConstant() {
		return ir.Size{Value: x.value}
	}
	var sum ir.Size
	for _, t := range x.terms {
		sum = arith.Add(b, sum, arith.Mul(b, t.build(b), ir.StaticSize(t.factor)))
	}
	return arith.Add(b, sum, ir.StaticSize(x.constant))
}

// symbols hands out symbols, and computes with numbers as index ops do.
type symbols struct{ count int }

func (ss *symbols) fresh(s symbol) number {
	if s.low == s.high {
		return constant(s.low)
	}
	ss.count++
	s.age = ss.count
	return number{terms: []term{{1, &s}}}
}

// applied returns a builder of an op on two numbers.
func applied(build func(b *ir.Builder, x, y ir.Size) ir.Size, x, y number) func(*ir.Builder) ir.Size {
	return func(b *ir.Builder) ir.Size { return build(b, x.build(b), y.build(b)) }
}

func (ss *symbols) linear(x, y number, scale int64) number {
	sum, ok := x.combine(y, scale)
	if _, fits := sum.exactInterval(); ok && fits {
		return sum
	}
	return ss.fresh(symbol{interval: anyInteger, build: applied(func(b *ir.Builder, x, y ir.Size) ir.Size {
		return arith.Add(b, x, arith.Mul(b, y, ir.StaticSize(scale)))
	}, x, y)})
}

func (ss *symbols) sum(x, y number) number { return ss.linear(x, y, 1) }

func (ss *symbols) difference(x, y number) number { return ss.linear(x, y, -1) }

func (ss *symbols) pred(x number) number { return ss.sum(x, constant(-1)) }

func (ss *symbols) product(x, y number) number {
	switch {
	case y.isConstant():
		return ss.linear(number{}, x, y.constant)
	case x.isConstant():
		return ss.linear(number{}, y, x.constant)
	}
	r, _ := x.interval().times(y.interval())
	return ss.fresh(symbol{interval: r, build: applied(arith.Mul, x, y)})
}

func (ss *symbols) least(x, y number) number {
	r, s, both := x.interval(), y.interval(), []number{x, y}
	return ss.fresh(symbol{interval: interval{min(r.low, s.low), min(r.high, s.high)}, atMost: both, cases: both, build: applied(arith.Min, x, y)})
}

func (ss *symbols) greatest(x, y number) number {
	r, s, both := x.interval(), y.interval(), []number{x, y}
	return ss.fresh(symbol{interval: interval{max(r.low, s.low), max(r.high, s.high)}, atLeast: both, cases: both, build: applied(arith.Max, x, y)})
}

// divided returns x floordiv y, x ceildiv y or x mod y, for a y that has been checked to be positive.
func (ss *symbols) divided(kind ir.AffineKind, x, y number) number {
	r, s := x.interval(), symbol{interval: anyInteger, build: applied(func(b *ir.Builder, x, y ir.Size) ir.Size {
		return affine.BuildApply(b, ir.BinaryExpr(kind, ir.DimExpr(0), ir.DimExpr(1)), x, y)
	}, x, y)}
	apply := func(n int64) int64 { return ir.BinaryExpr(kind, ir.ConstExpr(n), ir.ConstExpr(y.constant)).Value }
	switch {
	case y.interval().high <= 0:
	case x.isConstant() && y.isConstant():
		return constant(apply(x.constant))
	case kind == ir.AffineMod:
		s.interval, s.atMost = interval{0, y.interval().high - 1}, []number{ss.pred(y)}
	case y.isConstant() && r.low > anyInteger.low:
		s.interval = interval{apply(r.low), apply(r.high)}
	case r.low >= 0:
		s.interval = interval{0, r.high}
	}
	if r.low >= 0 {
		s.atMost = append(s.atMost, x)
	}
	return ss.fresh(s)
}
