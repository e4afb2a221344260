package regalloc

import (
	"slices"

	"github.com/kiln/kiln/asm"
)

// use is one reading of a value.
type use struct {
	value asm.Reg
	at    position
	heir  asm.Reg // the output that can take over the value's register, if any
	tied  bool    // it must
}

// findUses records where each value is defined and read, and which register it
// would like. It also replaces each copy by its original.
func (a *allocator) findUses() {
	size := a.blocks[len(a.blocks)-1].end
	a.values = make([]value, len(a.f.Values))
	a.pressure = make([]demand, size+1)
	uses := make([]use, 0, 5*size/2)
	a.edits = make([]edit, 0, size/2)
	a.here, a.now = &a.blocks[0], 0
	for _, p := range a.f.Params {
		a.define(p.Value)
	}
	for i := range a.blocks {
		b := &a.blocks[i]
		a.here, a.now = b, b.start
		for _, p := range b.Params {
			a.define(p)
		}
		for j := range b.Insts {
			a.now++
			uses = a.noteInst(uses, &b.Insts[j])
		}
		for _, e := range b.Succs {
			uses = a.noteEdge(uses, e)
		}
	}
	if a.err == nil {
		a.distribute(uses)
	}
}

func (a *allocator) define(r asm.Reg) {
	v := a.value(r)
	if v.defined {
		a.fail("%v is defined twice", r)
	}
	v.Value, v.defined, v.def, v.block = a.f.Value(r), true, a.now, int32(a.here.ID)
}

// original returns the value that r names.
func (a *allocator) original(r asm.Reg) asm.Reg {
	v := a.value(r)
	if !v.defined {
		a.fail("%v is read before it is defined", r)
	}
	if v.same != asm.NoReg {
		return v.same
	}
	return r
}

func (a *allocator) noteInst(uses []use, in *asm.Inst) []use {
	if isRenaming(a.f, in) {
		src := a.original(in.Regs[1])
		a.define(in.Regs[0])
		dst := a.value(in.Regs[0])
		dst.same, a.value(src).Size = src, max(a.value(src).Size, dst.Size)
		return uses
	}
	a.operands = appendOperands(a.operands[:0], in)
	tied := slices.ContainsFunc(in.Form.Operands, func(o asm.Operand) bool { return o.Role == asm.Tied }) && !in.Form.Is(asm.Commutes)
	for i := range a.operands {
		o := &a.operands[i]
		if !o.value.IsVirtual() || o.Role.Writes() {
			continue
		}
		if o.reg = a.original(o.value); o.reg != o.value {
			setOperands(in, a.operands)
		}
		u, v := use{value: o.reg, at: a.now}, a.value(o.reg)
		if o.Role == asm.Tied {
			u.heir, u.tied = in.Regs[o.Tie], true
		} else if out := &a.operands[0]; out.Role == asm.Def && out.Class == o.Class && i < len(in.Form.Operands) && !tied {
			u.heir = out.value
		}
		if v.hint == asm.NoReg {
			v.hint = o.Fixed
		}
		v.avoid |= ^permitted(o.Operand)
		uses = append(uses, u)
	}
	for i := range a.operands {
		a.noteOperand(in, &a.operands[i])
	}
	if in.Form.Clobbers != (asm.RegSet{}) {
		a.noteClobbers(in.Form)
	}
	if a.isConstant(in) {
		a.constants = append(a.constants, *in)
		a.value(in.Regs[0]).constant = int32(len(a.constants))
	}
	return uses
}

func (a *allocator) noteOperand(in *asm.Inst, o *operand) {
	switch {
	case o.value == asm.NoReg:
	case !o.value.IsVirtual():
		if a.arch.Allocatable.Has(o.value) {
			a.fail("%v names the allocatable register %v", in, o.value)
		}
	case a.f.Value(o.value).Class != o.Class:
		a.fail("%v: %v is of the wrong class", in, o.value)
	case o.Role == asm.EarlyDef:
		a.addPressure(o.Class, Range{a.now - 1, a.now}, 1)
		fallthrough
	case o.Role == asm.Def:
		a.define(o.value)
	}
}

// isConstant reports whether the instruction, whose operands are listed, can be
// run again anywhere and into any register.
func (a *allocator) isConstant(in *asm.Inst) bool {
	if !in.Form.Is(asm.Remat) || len(a.operands) == 0 {
		return false
	}
	out := a.operands[0]
	return out.value.IsVirtual() && out.Role == asm.Def && out.Fixed == asm.NoReg &&
		a.arch.Allocatable[out.Class]&^permitted(out.Operand) == 0 &&
		!slices.ContainsFunc(a.operands[1:], func(o operand) bool { return o.value.IsVirtual() })
}

func (a *allocator) noteEdge(uses []use, e asm.Edge) []use {
	for i, arg := range e.Args {
		if !arg.IsVirtual() || a.f.Value(arg).Class != a.f.Value(e.To.Params[i]).Class {
			a.fail("block %d passes %v for %v", a.here.ID, arg, e.To.Params[i])
			continue
		}
		arg = a.original(arg)
		e.Args[i] = arg
		// A back edge runs more often than any other that the value takes.
		if v := a.value(arg); v.target == asm.NoReg || e.To.ID <= a.here.ID {
			v.target = e.To.Params[i]
		}
		uses = append(uses, use{value: arg, at: a.now})
	}
	return uses
}

// distribute hands each value its uses, and passes each target back along the
// chain of values that leads to it, each ending where the next begins.
func (a *allocator) distribute(uses []use) {
	for _, u := range slices.Backward(uses) {
		v := a.value(u.value)
		v.uses.to++
		if !u.heir.IsVirtual() || v.target != asm.NoReg {
			continue
		}
		if heir, last := a.value(u.heir), v.uses.to == 1; u.tied {
			v.target, v.avoid = heir.target, v.avoid|heir.avoid
		} else if last && !v.isConstant() && v.block == heir.block {
			v.target = heir.target
		}
	}
	next := int32(0)
	for i := range a.values {
		v := &a.values[i]
		v.uses, next = span{next, next}, next+v.uses.to
	}
	a.uses = make([]position, len(uses))
	for _, u := range uses {
		v := a.value(u.value)
		a.uses[v.uses.to] = u.at
		v.uses.to++
	}
}
