package regalloc

import (
	"math/bits"
	"slices"

	"github.com/kiln/kiln/asm"
)

// move is one part of an edge's parallel move: the value from, which is in src
// before the edge, is the value to, in dst, after it. NoReg stands for the stack.
type move struct {
	from, to asm.Reg
	src, dst asm.Reg
}

// compareEdges finds the moves that each edge needs.
func (a *allocator) compareEdges() {
	for i := range a.blocks {
		b := &a.blocks[i]
		for j, e := range b.Succs {
			to := &a.blocks[e.To.ID]
			var moves []move
			a.withResidents(b.out, func() { moves = a.appendArrivals(moves, e, to) })
			a.withResidents(to.in, func() { moves = a.appendDepartures(moves, b, to) })
			b.moves[j] = moves
		}
	}
}

// appendArrivals adds the moves that put things where the block expects them.
func (a *allocator) appendArrivals(moves []move, e asm.Edge, to *block) []move {
	for _, r := range to.in {
		if v := a.value(r.value); v.def != to.start && v.reg != r.reg {
			moves = append(moves, move{r.value, r.value, v.reg, r.reg})
			if v.reg == asm.NoReg && !v.isConstant() {
				a.needSlot(r.value) // it lacks one only if it is dead in a hole that was not looked for
			}
		}
	}
	for i, p := range to.Params {
		param, src := a.value(p), a.value(e.Args[i]).reg
		if param.isUsed() && (src != param.defReg || src == asm.NoReg) {
			moves = append(moves, move{e.Args[i], p, src, param.defReg})
		}
	}
	return moves
}

// appendDepartures adds stores for the values that lose their register on the edge.
func (a *allocator) appendDepartures(moves []move, from, to *block) []move {
	for _, r := range from.out {
		if v := a.value(r.value); v.reg == asm.NoReg && a.liveInto(v, to) && a.split(r.value, commonLoop(from, to)) {
			moves = append(moves, move{r.value, r.value, r.reg, asm.NoReg})
		}
	}
	return moves
}

// commonLoop returns the innermost loop that holds both ends of an edge.
func commonLoop(from, to *block) *loop {
	l := to.loop
	for l != nil && !l.contains(from.start) {
		l = l.parent
	}
	return l
}

// location is a physical register, or FirstVirtual plus a slot's id.
type location = asm.Reg

func slotLocation(id asm.SlotID) location { return asm.FirstVirtual + location(id) }
func slotAt(l location) asm.SlotID        { return asm.SlotID(l - asm.FirstVirtual) }
func onStack(l location) bool             { return l >= asm.FirstVirtual }

// transfer is a move between locations. A constant has no source.
type transfer struct {
	asm.Value
	src, dst location
	remat    *asm.Inst
	done     bool
}

// mover turns parallel moves into instructions.
type mover struct {
	transfers []transfer
	readers   []int32    // by location: the transfers still to read it
	writer    []int32    // by location: one more than the transfer still to write it
	busy      asm.RegSet // registers that matter on the current edge
	// Two slots for each class, made on demand: one breaks cycles, one keeps a
	// borrowed register. They fit the widest value of the class.
	cycleSlot, borrowSlot [asm.NumClasses]asm.SlotID
	widest                [asm.NumClasses]uint8
}

// appendMoves emits moves so that they act as if all happened at once: a
// location is written only when nothing is left to read it.
func (a *allocator) appendMoves(out []asm.Inst, moves []move, to *block) []asm.Inst {
	m := &a.mover
	a.listTransfers(moves, to)
	for i := range m.transfers {
		out = a.appendChain(out, i)
	}
	// What remains is cycles. Setting one source aside opens each into a chain.
	for i := range m.transfers {
		t := &m.transfers[i]
		if t.done {
			continue
		}
		busy, src := m.busy, t.src
		aside := a.spare(t.Class)
		if aside == asm.NoReg {
			aside = slotLocation(a.scratchSlot(&m.cycleSlot, t.Class))
		} else {
			m.busy.Add(aside)
		}
		out = a.appendTransfer(out, transfer{Value: t.Value, src: src, dst: aside})
		m.readers[src]--
		m.readers[aside]++
		t.src = aside
		out = a.appendChain(out, int(m.writer[src]-1))
		m.busy = busy
	}
	return out
}

func (a *allocator) listTransfers(moves []move, to *block) {
	m := &a.mover
	if m.readers == nil {
		size := int(slotLocation(asm.SlotID(len(a.f.Slots)))) + 1 + 2*int(asm.NumClasses)
		m.readers, m.writer = make([]int32, size), make([]int32, size)
		for _, v := range a.f.Values {
			m.widest[v.Class] = max(m.widest[v.Class], v.Size)
		}
	}
	m.transfers, m.busy = slices.Grow(m.transfers[:0], len(moves)), asm.RegSet{}
	for _, r := range to.in {
		m.busy.Add(r.reg)
	}
	for _, mv := range moves {
		from, to := a.value(mv.from), a.value(mv.to)
		t := transfer{Value: asm.Value{Class: to.Class, Size: min(from.Size, to.Size)}, src: mv.src, dst: mv.dst}
		switch {
		case t.src != asm.NoReg:
			m.busy.Add(t.src)
		case from.isConstant():
			t.remat = &a.constants[from.constant-1]
		default:
			t.src = slotLocation(from.slot)
		}
		if t.dst == asm.NoReg {
			t.dst = slotLocation(to.slot)
		}
		stored := mv.from == mv.to && onStack(t.dst) && to.storedAtDef && to.defReg != asm.NoReg
		if t.src != t.dst && !stored {
			m.transfers = append(m.transfers, t)
			m.readers[t.src]++
			m.writer[t.dst] = int32(len(m.transfers))
		}
	}
}

// appendChain emits transfer i if its destination is free, then the transfer
// that was waiting for i's source, and so on.
func (a *allocator) appendChain(out []asm.Inst, i int) []asm.Inst {
	m := &a.mover
	for i >= 0 && !m.transfers[i].done && m.readers[m.transfers[i].dst] == 0 {
		t := &m.transfers[i]
		out = a.appendTransfer(out, *t)
		t.done, m.writer[t.dst] = true, 0
		m.readers[t.src]--
		i = int(m.writer[t.src] - 1)
	}
	return out
}

// appendTransfer emits one transfer.
func (a *allocator) appendTransfer(out []asm.Inst, t transfer) []asm.Inst {
	size := int(t.Size)
	if onStack(t.dst) {
		if t.remat != nil || onStack(t.src) {
			return a.appendThroughRegister(out, t)
		}
		return append(out, a.arch.Spill(slotAt(t.dst), t.src, size))
	}
	a.f.Written.Add(t.dst)
	switch {
	case t.remat != nil:
		out = append(out, *t.remat)
		out[len(out)-1].Regs[0] = t.dst
		return out
	case onStack(t.src):
		return append(out, a.arch.Reload(t.dst, slotAt(t.src), size))
	}
	return append(out, a.arch.Move(t.dst, t.src, size))
}

// appendThroughRegister fills a slot from another slot or with a constant. If
// no register is spare it borrows one, and puts its contents back.
func (a *allocator) appendThroughRegister(out []asm.Inst, t transfer) []asm.Inst {
	through := func(reg asm.Reg) {
		out = a.appendTransfer(out, transfer{Value: t.Value, src: t.src, remat: t.remat, dst: reg})
		out = append(out, a.arch.Spill(slotAt(t.dst), reg, int(t.Size)))
	}
	if reg := a.spare(t.Class); reg != asm.NoReg {
		through(reg)
		return out
	}
	reg := asm.Physical(t.Class, bits.TrailingZeros32(a.arch.Allocatable[t.Class]))
	slot, size := a.scratchSlot(&a.mover.borrowSlot, t.Class), int(a.mover.widest[t.Class])
	out = append(out, a.arch.Spill(slot, reg, size))
	through(reg)
	return append(out, a.arch.Reload(reg, slot, size))
}

// spare returns a register that holds nothing on the current edge, or NoReg.
func (a *allocator) spare(c asm.Class) asm.Reg {
	free := a.arch.Allocatable[c] &^ a.mover.busy[c]
	if free == 0 {
		return asm.NoReg
	}
	return asm.Physical(c, bits.TrailingZeros32(narrow(free, ^a.arch.CalleeSaved[c]|a.f.Written[c])))
}

func (a *allocator) scratchSlot(slots *[asm.NumClasses]asm.SlotID, c asm.Class) asm.SlotID {
	if slots[c] == 0 {
		slots[c] = a.newSlot(a.mover.widest[c])
	}
	return slots[c]
}
