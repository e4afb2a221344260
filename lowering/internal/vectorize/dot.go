package vectorize

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
)

const (
	// dotAttr marks the last op of a body built by [BuildDot], and holds its two numbers.
	dotAttr = "kiln.dot"
	// wordAttr is set by [MarkWord].
	wordAttr = "kiln.word"
)

// BuildDot builds a whole body: it adds to sum the products of the fields of the i32 words
// x and y, of which each has group. The fields are signed, but for those of x if unsigned
// is 0, and of y if it is 1. On vectors that becomes one instruction.
func BuildDot(b *ir.Builder, x, y, sum *ir.Value, group int64, unsigned int) *ir.Value {
	bits := 32 / group
	field := func(input int, i int64) *ir.Value {
		down := arith.ShRSI
		if input == unsigned {
			down = arith.ShRUI
		}
		top := b.Value(arith.ShLI, []*ir.Value{x, y}[input], arith.Int(b, ir.I32, 32-bits*(i+1)))
		return b.Value(down, top, arith.Int(b, ir.I32, 32-bits))
	}
	for i := range group {
		sum = b.Op(arith.AddI, sum, b.Value(arith.MulI, field(0, i), field(1, i))).Result(0)
	}
	sum.Op().SetAttr(dotAttr, ir.Ints(group, int64(unsigned)))
	return sum
}

// isDot reports whether op ends a body built by [BuildDot].
func (t *tile) isDot(op *ir.Op) bool {
	mark := op.IntsAttr(dotAttr)
	return len(mark) == 2 && (mark[0] == 2 || mark[0] == 4) && len(t.Maps) == 3 && op.Next() == t.Body.Last() &&
		!slices.ContainsFunc(t.Body.Args(), func(arg *ir.Value) bool { return arg.Type() != ir.I32 })
}

// dot applies a body built by [BuildDot] at the present point.
//
// Without an instruction that also accumulates, the products of the next point are
// computed ahead as well. Additions that alternate with multiplications take their execution ports, which costs a tenth.
func (t *tile) dot(op *ir.Op) *ir.Value {
	sum := t.operand(t.Body.Arg(2), true)
	if target := config.Of(op).Target; target.VNNI || target.SDOT {
		return t.contract(op, sum)
	}
	products := t.productsAhead
	if t.productsAhead = nil; products == nil {
		products = t.contract(op, arith.Zero(t.b, sum.Type()))
		here, inner := slices.Clone(t.point), t.order[len(t.order)-1:]
		if t.advance(inner) {
			t.productsAhead = t.contract(op, arith.Zero(t.b, t.vectorOf(ir.I32)))
		}
		copy(t.point, here)
	}
	return t.b.Value(arith.AddI, sum, products)
}

func (t *tile) contract(op *ir.Op, sum *ir.Value) *ir.Value {
	mark := op.IntsAttr(dotAttr)
	lanes, group, unsigned := t.chunk().lanes, mark[0], int(mark[1])
	fields := func(input int) *ir.Value {
		elem, words := ir.IntType(int(32/group)), t.operand(t.Body.Arg(input), true)
		v := vector.BuildShapeCast(t.b, ir.VectorType(elem, lanes, group), vector.BuildBitcast(t.b, ir.VectorType(elem, lanes*group), words))
		switch unsigned {
		case none:
			return v // a contraction extends by the sign
		case input:
			return t.b.Typed(arith.ExtUI, v.Type().WithElem(ir.I32), v)
		}
		return t.b.Typed(arith.ExtSI, v.Type().WithElem(ir.I32), v)
	}
	both := ir.IdentityMap(2)
	return vector.BuildContract(t.b, fields(0), fields(1), sum, [3]*ir.AffineMap{both, both, ir.ProjectionMap(2, 0)})
}

// MarkWord says of an i32 in a body that its equal fields are the body's inputs, from the
// lowest on, and that these are consecutive elements along one dimension of one buffer.
func MarkWord(word *ir.Value) { word.Op().SetAttr(wordAttr, ir.UnitAttr{}) }

// loadWord loads all the inputs of a body marked by [MarkWord] at once, if they and the lanes follow one
// another in memory. If that gives the word, it returns it. If not, the body has the inputs at hand.
func (t *tile) loadWord() *ir.Value {
	group, elem := int64(len(t.Inputs)), t.Body.Arg(0).Type()
	if group == 0 || !elem.IsInteger() || !t.Inputs[group-1].Type().IsMemRef() {
		return nil
	}
	last := t.buffer(int(group - 1)) // whose view covers the others
	if last.kind != strided || last.step != group || group*int64(elem.Bits()) > 32 {
		return nil
	}
	all := vector.BuildLoad(t.b, ir.VectorType(elem, group*t.chunk().lanes), last.view, t.address(last, 0, 1-group)...)
	joined := vector.BuildBitcast(t.b, t.vectorOf(ir.IntType(int(group)*elem.Bits())), all)
	if joined.Type().Elem() == ir.I32 {
		return joined
	}
	for i := range group {
		field := t.b.Value(arith.ShRSI, joined, arith.Int(t.b, joined.Type(), i*int64(elem.Bits())))
		*t.memo(t.Body.Arg(int(i)), false) = t.b.Typed(arith.TruncI, t.vectorOf(elem), field)
	}
	return nil
}
