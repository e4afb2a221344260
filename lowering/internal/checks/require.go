package checks

import (
	"strconv"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/cf"
	"github.com/kiln/kiln/ir"
)

// A cause says what is wrong. It is spelled out only if a check is needed: each # stands for the next of its numbers.
type cause struct {
	text    string
	numbers [2]int
}

func because(text string, numbers ...int) cause {
	why := cause{text: text}
	copy(why.numbers[:], numbers)
	return why
}

func (c *checker) message(why cause) string {
	text, numbers := []byte("'"+c.op.Name()+"'"), why.numbers[:]
	if c.op.Loc.Line > 0 {
		text = strconv.AppendInt(append(text, " at line "...), int64(c.op.Loc.Line), 10)
	}
	text = append(text, ": "...)
	for _, char := range []byte(why.text) {
		if char == '#' {
			text, numbers = strconv.AppendInt(text, int64(numbers[0]), 10), numbers[1:]
		} else {
			text = append(text, char)
		}
	}
	return string(text)
}

// assert makes the run fail unless the condition holds, or a waiver excuses it.
func (c *checker) assert(condition *ir.Value, why cause) {
	for _, waiver := range c.waivers {
		condition = c.b.Value(arith.OrI, condition, c.compare(arith.SLE, waiver, number{}))
	}
	cf.BuildAssert(c.b, condition, c.message(why))
}

func (c *checker) value(x number) *ir.Value { return arith.ValueOf(c.b, x.build(c.b)) }

func (c *checker) compare(p arith.Predicate, x, y number) *ir.Value {
	return arith.CompareSizes(c.b, p, x.build(c.b), y.build(c.b))
}

// require asserts a relation that is not proven, and knows it from then on.
func (c *checker) require(p arith.Predicate, x, y number, why cause) {
	c.assert(c.compare(p, x, y), why)
	c.learnRelation(relations[p], x, y)
}

// below requires 0 <= x < limit, for a limit that is not negative.
func (c *checker) below(x, limit number, why cause) {
	if !atMost(number{}, x, 0) || !atMost(x, limit, -1) {
		c.require(arith.ULT, x, limit, why)
	}
}

// upTo requires 0 <= x <= limit, for a limit that is not negative.
func (c *checker) upTo(x, limit number, why cause) {
	if !atMost(number{}, x, 0) || !atMost(x, limit, 0) {
		c.require(arith.ULE, x, limit, why)
	}
}

func (c *checker) atLeast(x number, least int64, why cause) {
	if !atMost(constant(least), x, 0) {
		c.require(arith.SGE, x, constant(least), why)
	}
}

func (c *checker) equal(x, y number, why cause) {
	if !atMost(x, y, 0) || !atMost(y, x, 0) {
		c.require(arith.EQ, x, y, why)
	}
}

// ifPositive states requirements that need hold only if all the counts are positive.
func (c *checker) ifPositive(counts []number, requirements func()) {
	waivers, mark := len(c.waivers), c.mark()
	defer func() {
		if len(c.waivers) > waivers {
			c.forget(mark)
		}
		c.waivers = c.waivers[:waivers]
	}()
	for _, count := range counts {
		if atMost(count, number{}, 0) {
			return
		}
		if !atMost(constant(1), count, 0) {
			c.waivers = append(c.waivers, count)
			c.learn(constant(1), count, 0)
		}
	}
	requirements()
}

// anyProduct leaves room to add one product for each dimension, and to turn elements into bytes.
var anyProduct = interval{-1 << 56, 1 << 56}

// checkedProduct returns x * y, and requires that it is far from overflowing.
func (c *checker) checkedProduct(x, y number) number {
	if r, ok := x.interval().times(y.interval()); ok && anyProduct.contains(r) {
		return c.product(x, y)
	}
	halves := c.b.Op(arith.MulSIExtended, c.value(x), c.value(y))
	low, high := halves.Result(0), halves.Result(1)
	shifted := func(bits int64) *ir.Value { return c.b.Value(arith.ShRSI, low, arith.Index(c.b, bits)) }
	fits := c.b.Value(arith.AndI, arith.Compare(c.b, arith.EQ, high, shifted(56)), arith.Compare(c.b, arith.EQ, high, shifted(63)))
	c.assert(fits, because("a product of sizes overflows"))
	return c.opaque(low, symbol{interval: anyProduct})
}

// elements returns the product of the sizes.
func (c *checker) elements(sizes []number) number {
	total := constant(1)
	for _, size := range sizes {
		if total.isConstant() && total.constant == 1 {
			total = size
		} else {
			total = c.checkedProduct(total, size)
		}
	}
	return total
}

// inside runs requirements with the builder that body is given.
func (c *checker) inside(b *ir.Builder, requirements func()) {
	outer, mark := c.b, c.mark()
	c.b = b
	requirements()
	c.b = outer
	c.forget(mark)
}

// isProven reports whether requirements need no check. It adds none, and learns nothing.
func (c *checker) isProven(requirements func()) bool {
	scratch := c.op.Context().NewBlock()
	c.inside(ir.AtEnd(scratch, c.op.Loc), requirements)
	proven := scratch.First() == nil
	ir.NewRegion(scratch).EraseBlocks(func(*ir.Block) bool { return true })
	return proven
}
