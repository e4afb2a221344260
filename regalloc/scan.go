package regalloc

import "github.com/kiln/kiln/asm"

// scan walks the line of blocks. It writes physical registers into the
// instructions, and notes as edits what must be inserted between them.
func (a *allocator) scan() {
	for i := range a.blocks {
		b := &a.blocks[i]
		a.here, a.now = b, b.start
		if i == 0 {
			a.enterFunction()
		} else {
			a.enterBlock(b)
		}
		b.in = a.snapshot()
		for j := range b.Insts {
			a.now++
			a.scanInst(&b.Insts[j])
		}
		b.out = a.snapshot()
		for _, r := range b.out {
			a.release(r.value)
		}
	}
}

func (a *allocator) enterFunction() {
	for i, p := range a.f.Params {
		if v := a.value(p.Value); v.isUsed() {
			v.defReg = p.Reg
			a.assign(p.Value, p.Reg)
		}
		a.f.Params[i].Value = p.Reg
	}
}

// snapshot lists the values that are in registers.
func (a *allocator) snapshot() []resident {
	if cap(a.residents) < int(asm.FirstVirtual) {
		a.residents = make([]resident, 0, min(16*len(a.blocks), 4096)+int(asm.FirstVirtual))
	}
	list := a.residents
	for r := range a.occupied.All() {
		list = append(list, resident{a.holder[r], r})
	}
	a.residents = list[len(list):]
	return list
}

func (a *allocator) assign(r, reg asm.Reg) {
	v := a.value(r)
	v.reg, v.hint, a.holder[reg] = reg, reg, r
	a.occupied.Add(reg)
}

func (a *allocator) release(r asm.Reg) {
	if v := a.value(r); v.reg != asm.NoReg {
		a.occupied[v.Class] &^= bit(v.reg)
		a.holder[v.reg], v.reg = asm.NoReg, asm.NoReg
	}
}

// constraints are the registers that an instruction names outright.
type constraints struct {
	inputs    asm.RegSet // fixed inputs
	outputs   asm.RegSet // fixed outputs, early or not
	early     asm.RegSet // fixed early outputs
	destroyed asm.RegSet // outputs and clobbers
}

// scanInst gives registers to the operands of one instruction, in the order in
// which the hardware needs them: inputs, early outputs, clobbers, outputs.
func (a *allocator) scanInst(in *asm.Inst) {
	if a.isDropped(in) {
		a.edits = append(a.edits, edit{at: a.now, kind: dropInst})
		return
	}
	if in.Form.Is(asm.Commutes) {
		a.commute(in)
	}
	a.operands = appendOperands(a.operands[:0], in)
	a.locked = asm.RegSet{}
	var c constraints
	a.gather(&c, in.Form)
	if c.inputs != (asm.RegSet{}) || c.early != (asm.RegSet{}) {
		a.placeFixed(&c)
	}
	a.placeInputs(&c)
	written := a.placeTiedAndEarly(&c)
	for i := range a.operands {
		if o := &a.operands[i]; o.value.IsVirtual() && !o.Role.Writes() && !a.liveAfter(a.value(o.value), a.now) {
			a.release(o.value)
		}
	}
	if c.destroyed != (asm.RegSet{}) {
		for r := range c.destroyed.Intersect(a.occupied).All() {
			a.vacate(r, &c)
		}
	}
	a.locked = written.Union(c.outputs)
	a.placeOutputs()
	setOperands(in, a.operands)

	if in.Form.Is(asm.IsCall) {
		a.f.Calls = true
	} else if c.destroyed != (asm.RegSet{}) {
		a.f.Written = a.f.Written.Union(c.destroyed)
	}
	if len(a.calls) > 0 && a.calls[0] == a.now {
		a.calls = a.calls[1:]
	}
}

// isDropped reports whether an instruction is a copy, or defines a constant,
// which is made only when it is wanted.
func (a *allocator) isDropped(in *asm.Inst) bool {
	return in.Form.Is(asm.Copy|asm.Remat) && in.Regs[0].IsVirtual() &&
		(a.value(in.Regs[0]).isConstant() || isRenaming(a.f, in))
}

// commute swaps a tied input with its neighbour if that saves a copy.
func (a *allocator) commute(in *asm.Inst) {
	for i, o := range in.Form.Operands[:len(in.Form.Operands)-1] {
		if o.Role != asm.Tied || !in.Regs[i].IsVirtual() || !in.Regs[i+1].IsVirtual() {
			continue
		}
		tied, other := a.value(in.Regs[i]), a.value(in.Regs[i+1])
		if a.liveAfter(other, a.now) {
			return
		}
		if a.liveAfter(tied, a.now) || other.reg != asm.NoReg && other.reg == a.wish(a.value(in.Regs[o.Tie])) {
			in.Regs[i], in.Regs[i+1] = in.Regs[i+1], in.Regs[i]
		}
		return
	}
}

func (a *allocator) gather(c *constraints, form *asm.Form) {
	c.destroyed = form.Clobbers
	for i := range a.operands {
		switch o := &a.operands[i]; {
		case o.Fixed == asm.NoReg:
		case !o.Role.Writes():
			c.inputs.Add(o.Fixed)
		case o.Role == asm.EarlyDef:
			c.early.Add(o.Fixed)
			fallthrough
		default:
			c.outputs.Add(o.Fixed)
			c.destroyed.Add(o.Fixed)
		}
	}
}

// placeFixed clears the registers of the fixed early outputs and fills those of
// the fixed inputs.
func (a *allocator) placeFixed(c *constraints) {
	a.locked = c.inputs.Union(c.early)
	for r := range c.early.Intersect(a.occupied).All() {
		a.vacate(r, c)
	}
	for i := range a.operands {
		o := &a.operands[i]
		if o.Fixed == asm.NoReg || o.Role.Writes() || !o.value.IsVirtual() {
			continue
		}
		if o.reg = o.Fixed; a.holder[o.Fixed] == o.value {
			continue
		}
		if a.holder[o.Fixed] != asm.NoReg {
			a.vacate(o.Fixed, c)
		}
		a.fetch(o.value, o.Fixed)
	}
}

// placeInputs brings each remaining input into a register that it may be in.
// Those that already are in one go first, so that the others do not evict them.
func (a *allocator) placeInputs(c *constraints) {
	missing := false
	for i := range a.operands {
		if o := &a.operands[i]; o.reg.IsVirtual() && !o.Role.Writes() && !a.claim(o) {
			missing = true
		}
	}
	for i := 0; missing && i < len(a.operands); i++ {
		if o := &a.operands[i]; o.reg.IsVirtual() && !o.Role.Writes() && !a.claim(o) {
			reg := a.take(o.value, permitted(o.Operand), c.destroyed[o.Class])
			a.fetch(o.value, reg)
			a.release(o.value)
			a.assign(o.value, reg)
			o.reg = reg
		}
	}
}

// claim gives an input the register that its value is in, if that will do.
func (a *allocator) claim(o *operand) bool {
	reg := a.value(o.value).reg
	if reg == asm.NoReg || permitted(o.Operand)&bit(reg) == 0 {
		return false
	}
	o.reg = reg
	a.locked.Add(reg)
	return true
}

// placeTiedAndEarly chooses the outputs that must be settled while the inputs
// still hold their registers, and returns the registers chosen.
func (a *allocator) placeTiedAndEarly(c *constraints) (written asm.RegSet) {
	for i := range a.operands {
		switch o := &a.operands[i]; {
		case !o.value.IsVirtual():
		case o.Role == asm.Tied:
			out := &a.operands[o.Tie]
			allowed := permitted(o.Operand) & permitted(out.Operand) &^ c.outputs[o.Class] &^ written[o.Class]
			if allowed&bit(o.reg) == 0 || a.liveAfter(a.value(o.value), a.now) {
				o.reg = a.take(out.value, allowed, 0)
				a.fetch(o.value, o.reg)
			}
			out.reg = o.reg
			written.Add(o.reg)
		case o.Role == asm.EarlyDef && o.Fixed == asm.NoReg:
			o.reg = a.take(o.value, permitted(o.Operand)&^c.outputs[o.Class], 0)
			written.Add(o.reg)
		}
	}
	return written
}

func (a *allocator) placeOutputs() {
	for i := range a.operands {
		o := &a.operands[i]
		if !o.value.IsVirtual() || !o.Role.Writes() {
			continue
		}
		if o.Fixed != asm.NoReg {
			o.reg = o.Fixed
		} else if o.reg.IsVirtual() {
			o.reg = a.take(o.value, permitted(o.Operand), 0)
		}
		a.f.Written.Add(o.reg)
		if v := a.value(o.value); v.isUsed() {
			a.assign(o.value, o.reg)
			a.born(v)
		}
	}
}

// born notes the register that a value is defined in, and offers it to the
// parameter that the value is on its way to, for the other edges to aim at.
func (a *allocator) born(v *value) {
	v.defReg = v.reg
	if v.target != asm.NoReg {
		if t := a.value(v.target); t.hint == asm.NoReg {
			t.hint = v.reg
		}
	}
}

// fetch copies a value into a register, from wherever it is.
func (a *allocator) fetch(r, reg asm.Reg) {
	a.edits = append(a.edits, edit{at: a.now, kind: fetchValue, value: r, dst: reg, src: a.value(r).reg})
}

// vacate empties a register that the instruction needs. The value moves to a
// free register if one is safe from the instruction, and otherwise gives way.
func (a *allocator) vacate(reg asm.Reg, c *constraints) {
	r := a.holder[reg]
	v := a.value(r)
	free := a.free(v.Class)
	if a.liveAfter(v, a.now) {
		free &^= c.destroyed[v.Class]
	}
	if free == 0 || v.isConstant() {
		a.evict(r)
		return
	}
	to := a.prefer(v, free)
	a.fetch(r, to)
	a.release(r)
	a.assign(r, to)
}
