package regalloc

import (
	"cmp"
	"slices"

	"github.com/kiln/kiln/asm"
)

// evict takes a value out of its register before the current instruction.
func (a *allocator) evict(r asm.Reg) {
	if a.split(r, a.here.loop) {
		a.edits = append(a.edits, edit{at: a.now, kind: storeValue, value: r, src: a.value(r).reg})
	}
	a.release(r)
}

// split arranges for a value that loses its register, inside the given loop, to
// be found again. It reports whether the value must be stored on the spot, which
// is better than at its definition when that is in a loop that has been left.
func (a *allocator) split(r asm.Reg, at *loop) bool {
	v := a.value(r)
	if v.isConstant() {
		return false
	}
	a.needSlot(r)
	home := a.blocks[v.block].loop
	if home == at || home.nesting() < at.nesting() {
		v.storedAtDef = true
	}
	return !v.storedAtDef
}

func (a *allocator) needSlot(r asm.Reg) {
	if v := a.value(r); !v.spilled {
		v.spilled, a.spilled = true, append(a.spilled, r)
	}
}

// assignSlots is a second, simpler linear scan, over stack slots: there is no
// end to them, so nothing is split. It leaves a.spilled in order of definition.
func (a *allocator) assignSlots() {
	if len(a.spilled) == 0 {
		return
	}
	end := func(r asm.Reg) position { return a.value(r).end }
	slices.SortFunc(a.spilled, func(x, y asm.Reg) int {
		return cmp.Or(cmp.Compare(a.value(x).def, a.value(y).def), cmp.Compare(x, y))
	})
	byEnd := slices.Clone(a.spilled)
	slices.SortFunc(byEnd, func(x, y asm.Reg) int { return cmp.Or(cmp.Compare(end(x), end(y)), cmp.Compare(x, y)) })

	free := map[asm.Value][]asm.SlotID{}
	for _, r := range a.spilled {
		v := a.value(r)
		for ; end(byEnd[0]) < v.def; byEnd = byEnd[1:] {
			dead := a.value(byEnd[0])
			free[dead.Value] = append(free[dead.Value], dead.slot)
		}
		if slots := free[v.Value]; len(slots) > 0 {
			v.slot, free[v.Value] = slots[len(slots)-1], slots[:len(slots)-1]
		} else {
			v.slot = a.newSlot(v.Size)
		}
	}
}

func (a *allocator) newSlot(size uint8) asm.SlotID {
	return a.f.NewSlot(asm.Slot{Kind: asm.Spill, Size: int32(size), Align: int32(size)})
}
