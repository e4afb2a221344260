package vectorize

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
)

// dotAttr marks the last op of a body built by [BuildDot], and holds its group.
const dotAttr = "kiln.dot"

// BuildDot builds a whole body: it adds to sum the products of the signed fields of the
// i32 words x and y, of which each has group. On vectors that becomes one instruction.
func BuildDot(b *ir.Builder, x, y, sum *ir.Value, group int64) *ir.Value {
	bits := 32 / group
	field := func(word *ir.Value, i int64) *ir.Value {
		top := b.Value(arith.ShLI, word, arith.Int(b, ir.I32, 32-bits*(i+1)))
		return b.Value(arith.ShRSI, top, arith.Int(b, ir.I32, 32-bits))
	}
	for i := range group {
		sum = b.Op(arith.AddI, sum, b.Value(arith.MulI, field(x, i), field(y, i))).Result(0)
	}
	sum.Op().SetAttr(dotAttr, ir.Int(ir.I64, group))
	return sum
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
	x, y, group := t.operand(t.Body.Arg(0), true), t.operand(t.Body.Arg(1), true), op.IntAttr(dotAttr)
	lanes, elem := t.chunk().lanes, ir.IntType(int(32/group))
	fields := func(words *ir.Value) *ir.Value {
		return vector.BuildShapeCast(t.b, ir.VectorType(elem, lanes, group), vector.BuildBitcast(t.b, ir.VectorType(elem, lanes*group), words))
	}
	both := ir.IdentityMap(2)
	return vector.BuildContract(t.b, fields(x), fields(y), sum, [3]*ir.AffineMap{both, both, ir.ProjectionMap(2, 0)})
}
