package ir

import "iter"

// Value is an SSA value: a result of an op or an argument of a block.
type Value struct {
	typ   *Type
	op    *Op
	block *Block
	uses  *Use
	id    int32
	index int32
}

// Use is one operand of one op, linked into the list of its value's uses.
type Use struct {
	op    *Op
	next  *Use
	prev  **Use // what points to this use
	index int32
}

func (c *Context) newValue(t *Type, op *Op, block *Block, index int) *Value {
	v := &c.values.take(1)[0]
	*v = Value{typ: t, op: op, block: block, id: c.numValues, index: int32(index)}
	c.numValues++
	return v
}

// Placeholder returns a value that nothing defines, to be replaced once its definition is known.
func (c *Context) Placeholder(t *Type) *Value { return c.newValue(t, nil, nil, 0) }

// ID returns a small number that no other value of the context has.
func (v *Value) ID() int { return int(v.id) }

// Type returns the value's type.
func (v *Value) Type() *Type { return v.typ }

// SetType changes the value's type in place.
func (v *Value) SetType(t *Type) { v.typ = t }

// Op returns the op that defines v, or nil for a block argument.
func (v *Value) Op() *Op { return v.op }

// DefinedBy returns the op that defines v if it is of the given kind, and nil otherwise.
func (v *Value) DefinedBy(def *OpDef) *Op {
	if v.op != nil && v.op.Def == def {
		return v.op
	}
	return nil
}

// Index returns v's position among its op's results or its block's arguments.
func (v *Value) Index() int { return int(v.index) }

// Block returns the block in which v is defined.
func (v *Value) Block() *Block {
	if v.op != nil {
		return v.op.block
	}
	return v.block
}

// IsUsed reports whether any op has v as an operand.
func (v *Value) IsUsed() bool { return v.uses != nil }

// OnlyUse returns v's use if it has exactly one, and nil otherwise.
func (v *Value) OnlyUse() *Use {
	if v.uses != nil && v.uses.next == nil {
		return v.uses
	}
	return nil
}

// Uses visits v's uses in no particular order. The loop may change the use that it is at.
func (v *Value) Uses() iter.Seq[*Use] {
	return func(yield func(*Use) bool) {
		for use := v.uses; use != nil; {
			next := use.next
			if !yield(use) {
				return
			}
			use = next
		}
	}
}

// ReplaceUses makes every user of v use with instead.
func (v *Value) ReplaceUses(with *Value) {
	for v != with && v.uses != nil {
		v.uses.Set(with)
	}
}

// Op returns the op that has the operand.
func (u *Use) Op() *Op { return u.op }

// Index returns the operand's position.
func (u *Use) Index() int { return int(u.index) }

// Value returns the value that is used.
func (u *Use) Value() *Value { return u.op.operands[u.index] }

// Set changes the operand.
func (u *Use) Set(v *Value) {
	if u.Value() != v {
		u.unlink()
		u.link(v)
		u.op.changed()
	}
}

func (u *Use) link(v *Value) {
	u.op.operands[u.index] = v
	u.next, u.prev = v.uses, &v.uses
	if u.next != nil {
		u.next.prev = &u.next
	}
	v.uses = u
}

func (u *Use) unlink() {
	*u.prev = u.next
	if u.next != nil {
		u.next.prev = u.prev
	}
	if def := u.Value().op; def != nil {
		def.changed() // it may be dead now, or down to one use
	}
}

// ConstantOf returns v's value if a constant op defines it, and nil otherwise.
func ConstantOf(v *Value) Attr {
	if v.op == nil || !v.op.Has(ConstantLike) {
		return nil
	}
	return v.op.Attr("value")
}

// ScalarConstantOf is [ConstantOf], but returns the element of a splat.
func ScalarConstantOf(v *Value) Attr {
	constant := ConstantOf(v)
	if dense, ok := constant.(*DenseAttr); ok {
		if !dense.IsSplat() {
			return nil
		}
		return dense.At(0)
	}
	return constant
}

// ConstantInt returns v's value if it is a scalar integer constant.
func ConstantInt(v *Value) (value int64, ok bool) {
	number, ok := ConstantOf(v).(IntAttr)
	return number.Value, ok
}
