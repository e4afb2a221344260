package vectorize

import (
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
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

func (t *tile) dot(x, y, sum *ir.Value, group int64) *ir.Value {
	lanes, elem := t.chunk().lanes, ir.IntType(int(32/group))
	fields := func(words *ir.Value) *ir.Value {
		return vector.BuildShapeCast(t.b, ir.VectorType(elem, lanes, group), vector.BuildBitCast(t.b, ir.VectorType(elem, lanes*group), words))
	}
	both := ir.IdentityMap(2)
	return vector.BuildContract(t.b, fields(x), fields(y), sum, [3]*ir.AffineMap{both, both, ir.ProjectionMap(2, 0)})
}
