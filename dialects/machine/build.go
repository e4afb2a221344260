package machine

import (
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/ir"
)

// The builders fold what they can, so the value that they return may be an
// operand or a constant.

// Build creates an op whose result has the type of its last operand: any of the
// arithmetic ops, or a select.
func Build(b *ir.Builder, code Opcode, operands ...*ir.Value) *ir.Value {
	return create(b, code, operands[len(operands)-1].Type(), ir.NamedAttr{}, operands...)
}

// Convert creates an op whose result type must be given: a conversion, a
// broadcast or a mask_from_count.
func Convert(b *ir.Builder, code Opcode, to *ir.Type, operands ...*ir.Value) *ir.Value {
	return create(b, code, to, ir.NamedAttr{}, operands...)
}

// WidenHigh creates an extsi, extui or extf of the high half of a vector's lanes.
func WidenHigh(b *ir.Builder, code Opcode, to *ir.Type, v *ir.Value) *ir.Value {
	return create(b, code, to, ir.NamedAttr{Name: "high", Value: ir.UnitAttr{}}, v)
}

// Compare creates a cmpi or a cmpf, whichever the predicate belongs to.
func Compare(b *ir.Builder, p arith.Predicate, x, y *ir.Value) *ir.Value {
	code := CmpI
	if p >= arith.FFalse {
		code, p = CmpF, p-arith.FFalse
	}
	return create(b, code, ConditionType(x.Type()), intAttr("predicate", int64(p)), x, y)
}

// Not negates an i1 or a mask, or flips the bits of an integer.
func Not(b *ir.Builder, v *ir.Value) *ir.Value { return Build(b, XOrI, v, Int(b, v.Type(), -1)) }

// BuildExtract creates an extract.
func BuildExtract(b *ir.Builder, vector *ir.Value, lane int) *ir.Value {
	return create(b, Extract, vector.Type().Elem(), intAttr("lane", int64(lane)), vector)
}

// BuildInsert creates an insert.
func BuildInsert(b *ir.Builder, scalar, vector *ir.Value, lane int) *ir.Value {
	return create(b, Insert, vector.Type(), intAttr("lane", int64(lane)), scalar, vector)
}

// BuildShuffle creates a shuffle, whose result has as many lanes as are listed. It keeps the slice.
func BuildShuffle(b *ir.Builder, x, y *ir.Value, lanes []int64) *ir.Value {
	t := x.Type()
	if n := int64(len(lanes)); n != t.Dim(0) {
		t = t.WithShape(n)
	}
	return create(b, Shuffle, t, ir.NamedAttr{Name: "lanes", Value: ir.Ints(lanes...)}, x, y)
}

func intAttr(name string, value int64) ir.NamedAttr {
	return ir.NamedAttr{Name: name, Value: ir.Int(ir.I64, value)}
}

// optionalInt is intAttr for an attribute that is left out when it is zero.
func optionalInt(name string, value int64) ir.NamedAttr {
	if value == 0 {
		return ir.NamedAttr{}
	}
	return intAttr(name, value)
}

func create(b *ir.Builder, code Opcode, t *ir.Type, attr ir.NamedAttr, operands ...*ir.Value) *ir.Value {
	attrs := []ir.NamedAttr{attr}
	if attr.Value == nil {
		attrs = nil
	}
	op := b.Create(ir.State{Def: defs[code], Operands: operands, Types: []*ir.Type{t}, Attrs: attrs})
	if constant := foldConstants(b, op); constant != nil {
		op.Erase()
		return constant
	}
	return b.Fold(op)
}
