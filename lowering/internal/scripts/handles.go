package scripts

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/dialects/script"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

// A handle is a list of the payload's ops or values, or of attributes.
type handle struct {
	items []item
	// consumer is the step that has replaced some of its ops, after which it may not be used. Lost is one of those.
	consumer, lost *ir.Op
}

// An item has one of its fields set.
type item struct {
	op    *ir.Op
	value *ir.Value
	param ir.Attr
}

func opsHandle(ops ...*ir.Op) *handle {
	h := new(handle)
	h.add(ops...)
	return h
}

// add leaves out nil.
func (h *handle) add(ops ...*ir.Op) {
	for _, op := range ops {
		if op != nil {
			h.items = append(h.items, item{op: op})
		}
	}
}

func (h *handle) ops() (ops []*ir.Op) {
	for _, it := range h.items {
		ops = append(ops, it.op)
	}
	return ops
}

// place returns the op that an item is, or is defined by or in. It is nil for an attribute.
func (it item) place() *ir.Op {
	switch {
	case it.value == nil:
		return it.op
	case it.value.Op() != nil:
		return it.value.Op()
	}
	return it.value.Block().Parent()
}

func (h *handle) deduplicate() {
	var kept []item
	for _, it := range h.items {
		isSame := func(other item) bool {
			return other.op == it.op && other.value == it.value && ir.AttrEqual(other.param, it.param)
		}
		if !slices.ContainsFunc(kept, isSame) {
			kept = append(kept, it)
		}
	}
	h.items = kept
}

// operands returns what the operands of a step stand for, without the ops that patterns have erased.
func (in *interpreter) operands(op *ir.Op) ([]*handle, error) {
	var handles []*handle
	for i, v := range op.Operands() {
		h := in.handles[v]
		if h.consumer != nil {
			return nil, op.Errorf("uses a handle, as operand %d, that '%s' at %v has consumed%s", i, h.consumer.Name(), h.consumer.Loc, about(h.lost))
		}
		h.items = slices.DeleteFunc(h.items, func(it item) bool { return it.place() != nil && !in.isInPayload(it.place()) })
		handles = append(handles, &handle{items: slices.Clone(h.items)})
	}
	return handles, nil
}

func (in *interpreter) isInPayload(op *ir.Op) bool {
	for op != in.module && op.Block() != nil && op.Parent() != nil {
		op = op.Parent()
	}
	return op == in.module
}

// about ends a message with the position of a payload op.
func about(op *ir.Op) string {
	if op == nil {
		return ""
	}
	return fmt.Sprintf("; the payload op is '%s' at %v", op.Name(), op.Loc)
}

// bind gives values their handles, if those have ops of the names that their types ask for.
func (in *interpreter) bind(step *ir.Op, values []*ir.Value, handles []*handle) error {
	if len(values) != len(handles) {
		return step.Errorf("has %d handle(s) where %d are needed", len(values), len(handles))
	}
	for i, v := range values {
		t := v.Type()
		for _, it := range handles[i].items {
			isOps := t.Def() == script.AnyOp || t.Def() == script.NamedOp
			if isOps != (it.op != nil) || (t.Def() == script.AnyValue) != (it.value != nil) || t.Def() == script.NamedOp && t.Params()[0] != ir.StringAttr(it.op.Name()) {
				return mismatch{step.Errorf("gives something else than its type %v says%s", t, about(it.op))}
			}
		}
		in.handles[v] = &handle{items: slices.Clone(handles[i].items)}
	}
	return nil
}

// consume ends the use of a step's operand, and of every handle to its ops or to what lies within them.
func (in *interpreter) consume(step *ir.Op, operand int) {
	own := in.handles[step.Operand(operand)]
	doomed := map[*ir.Op]bool{}
	for _, it := range own.items {
		doomed[it.op] = true
	}
	for _, h := range in.handles {
		for _, it := range h.items {
			for op := it.place(); op != nil && h.consumer == nil && (op.Block() != nil || op == in.module); op = op.Parent() {
				if doomed[op] {
					h.consumer, h.lost = step, it.place()
				}
			}
		}
	}
	own.consumer = step
}

// follow keeps the handles to an op that a pattern replaces by another of its kind.
func (in *interpreter) follow(old *ir.Op, with []*ir.Value) {
	for _, v := range with {
		if v.Type().IsTensor() {
			v = tensor.Uncast(v)
		}
		if v.Op() != nil && v.Op().Def == old.Def {
			in.rename(old, v.Op())
			return
		}
	}
}

func (in *interpreter) rename(old, fresh *ir.Op) {
	in.tilings[fresh] = in.tilings[fresh] || in.tilings[old]
	for _, h := range in.handles {
		for i := range h.items {
			if h.items[i].op == old {
				h.items[i].op = fresh
			}
		}
	}
}
