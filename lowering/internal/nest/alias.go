package nest

import (
	"github.com/kiln/kiln/dialects/cf"
	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
)

// access is one buffer that an op or a stage reads or writes. A nil buffer stands for all memory.
type access struct {
	buffer *ir.Value
	writes bool
}

func (a access) conflicts(other access) bool {
	return (a.writes || other.writes) && (a.buffer == nil || other.buffer == nil || mayAlias(a.buffer, other.buffer))
}

// mayAlias reports whether two memrefs may share memory.
func mayAlias(x, y *ir.Value) bool {
	x, y = ir.Root(x), ir.Root(y)
	xGlobal, yGlobal := memref.GlobalOf(x), memref.GlobalOf(y)
	switch {
	case x == y:
		return true
	case xGlobal != nil && yGlobal != nil:
		return xGlobal == yGlobal
	}
	// Any other root, such as the result of a loop or a call, may be anything.
	known := func(v *ir.Value) bool { return isArgument(v) || ir.IsAllocation(v) || memref.GlobalOf(v) != nil }
	return !(isPrivate(x) && known(y) || isPrivate(y) && known(x))
}

func isArgument(v *ir.Value) bool {
	parent := v.Block().Parent()
	return v.Op() == nil && parent != nil && parent.Def == fn.Func && parent.Body() == v.Block()
}

// isPrivate reports whether no argument or global can alias the root v, or none that is written.
func isPrivate(v *ir.Value) bool {
	if isArgument(v) {
		return fn.ArgAttrs(v.Block().Parent(), v.Index()).Get(kilnattr.Result) != nil
	}
	return ir.IsAllocation(v) || memref.ConstantOf(v) != nil
}

// accessesOf lists what op does to memory. A check that may fail touches none.
func accessesOf(op *ir.Op) (list []access) {
	if op.Def == cf.Assert {
		return nil
	}
	if op.Def == linalg.Generic && isSimple(op.Body()) {
		return stageOf(op).accesses()
	}
	op.VisitEffects(func(effect ir.Effect, buffer *ir.Value) {
		if effect != ir.Allocate {
			list = append(list, access{buffer, effect != ir.Read})
		}
	})
	return list
}

// accesses lists the stage's operands, and then [stage.lookups].
func (s stage) accesses() (list []access) {
	for i, o := range s.operands {
		if s.touches(i) {
			list = append(list, access{o.value, i >= s.inputs})
		}
	}
	return append(list, s.lookups()...)
}

// lookups lists the buffers that the body loads from by itself.
func (s stage) lookups() (list []access) {
	for op := range s.body.Ops() {
		if op.Def == memref.Load {
			list = append(list, access{buffer: op.Operand(0)})
		}
	}
	return list
}

func anyConflict(these, those []access) bool {
	for _, a := range these {
		for _, b := range those {
			if a.conflicts(b) {
				return true
			}
		}
	}
	return false
}

// writesTo reports whether one of the stage's outputs is the buffer.
func (s stage) writesTo(buffer *ir.Value) bool {
	for _, o := range s.outputs() {
		if o.value == buffer {
			return true
		}
	}
	return false
}

// interleaves reports whether two stages give the same result when they take turns
// over parts of their loops. Agree says whether two accesses to one buffer fall in the same part.
func interleaves(s, t stage, agree func(x, y operand) bool) bool {
	if anyConflict(s.lookups(), t.accesses()) || anyConflict(t.lookups(), s.accesses()) {
		return false
	}
	for i, x := range s.operands {
		for j, y := range t.operands {
			switch {
			case !s.touches(i) || !t.touches(j) || !(access{x.value, i >= s.inputs}).conflicts(access{y.value, j >= t.inputs}):
			case x.value == y.value && agree(x, y):
			// The operands of one linalg op do not overlap its outputs.
			case ir.Root(x.value) != ir.Root(y.value) && (t.writesTo(x.value) || s.writesTo(y.value)):
			default:
				return false
			}
		}
	}
	return true
}
