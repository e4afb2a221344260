package regalloc

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/kiln/kiln/asm"
)

// candidate is a value that could start a block in a register.
type candidate struct {
	value    asm.Reg
	reg      asm.Reg // where it is at the end of the leading predecessor, or NoReg
	param    bool
	distance int64
}

// enterBlock decides what the registers hold at the start of a block. It stays
// as close as it can to one predecessor, whose edge then needs few moves or none.
func (a *allocator) enterBlock(b *block) {
	lead := a.leadingEdge(b)
	from := &a.blocks[lead.from]
	a.locked, a.candidates = asm.RegSet{}, a.candidates[:0]
	a.proposeResidents(b, from)
	a.withResidents(from.out, func() {
		for i, p := range b.Params {
			if a.value(p).isUsed() {
				arg := a.value(from.Succs[lead.index].Args[i])
				a.candidates = append(a.candidates, candidate{value: p, reg: arg.reg, param: true})
			}
		}
	})
	l := b.headed()
	if l != nil && l.innermost {
		a.proposeInvariants(l)
	}
	if l != nil || len(b.Params) > 0 {
		a.shortlist(l)
	}
	a.seat(l)
	for _, p := range b.Params {
		if v := a.value(p); v.reg != asm.NoReg {
			a.born(v)
		} else if v.isUsed() {
			a.needSlot(p)
			v.storedAtDef = true // by the edges
		}
	}
}

// leadingEdge returns the edge into b, among those already scanned, that is
// likely to run most often: the last of the deepest.
func (a *allocator) leadingEdge(b *block) edgeRef {
	lead := b.preds[0]
	for _, p := range b.preds[1:] {
		if int(p.from) < b.ID && a.blocks[p.from].Depth >= a.blocks[lead.from].Depth {
			lead = p
		}
	}
	return lead
}

// withResidents runs f with each value's reg set as in a snapshot.
func (a *allocator) withResidents(list []resident, f func()) {
	for _, r := range list {
		a.value(r.value).reg = r.reg
	}
	f()
	for _, r := range list {
		a.value(r.value).reg = asm.NoReg
	}
}

// proposeResidents proposes the live values that every scanned predecessor
// leaves in a register.
func (a *allocator) proposeResidents(b, lead *block) {
	voters := int32(0)
	if len(b.preds) > 1 {
		for _, r := range lead.out {
			a.value(r.value).votes = 0
		}
		for _, p := range b.preds {
			if int(p.from) < b.ID {
				voters++
				for _, r := range a.blocks[p.from].out {
					a.value(r.value).votes++
				}
			}
		}
	}
	for _, r := range lead.out {
		if v := a.value(r.value); a.liveInto(v, b) && (voters == 0 || v.votes == voters) {
			v.visitor = int32(b.ID)
			a.candidates = append(a.candidates, candidate{value: r.value, reg: r.reg})
		}
	}
}

// proposeInvariants proposes the values from outside that a loop reads, so that
// they are fetched ahead of it.
func (a *allocator) proposeInvariants(l *loop) {
	head := int32(l.head.ID)
	for i := int(head); i < len(a.blocks) && a.blocks[i].loop == l; i++ {
		for j := range a.blocks[i].Insts {
			in := &a.blocks[i].Insts[j]
			if a.isDropped(in) {
				continue
			}
			a.operands = appendOperands(a.operands[:0], in)
			for k := range a.operands {
				if r := a.operands[k].value; r.IsVirtual() && a.liveInto(a.value(r), a.here) && a.value(r).visitor != head {
					a.value(r).visitor = head
					a.candidates = append(a.candidates, candidate{value: r})
				}
			}
		}
	}
}

// shortlist drops the candidates that there is no room for, farthest first. At
// the head of a loop, values from outside get only what the loop's own leave over.
func (a *allocator) shortlist(l *loop) {
	var room, outsideRoom, all, outside demand
	for _, c := range a.candidates {
		all[a.value(c.value).Class]++
		if !c.param {
			outside[a.value(c.value).Class]++
		}
	}
	fits := true
	for c, set := range a.arch.Allocatable {
		room[c] = int32(bits.OnesCount32(set))
		if outsideRoom[c] = room[c]; l != nil {
			outsideRoom[c] = max(room[c]-l.demand[c], 0)
		}
		fits = fits && all[c] <= room[c] && outside[c] <= outsideRoom[c]
	}
	if fits {
		return
	}
	var read demand
	for i := range a.candidates {
		c := &a.candidates[i]
		v := a.value(c.value)
		if c.distance = a.distance(v); l != nil && !c.param && c.distance < loopExit {
			// If some that the loop reads stay out, they need a register to pass through.
			if read[v.Class]++; read[v.Class] == outsideRoom[v.Class]+1 {
				outsideRoom[v.Class]--
			}
		}
	}
	slices.SortStableFunc(a.candidates, func(x, y candidate) int { return cmp.Compare(x.distance, y.distance) })
	a.candidates = slices.DeleteFunc(a.candidates, func(c candidate) bool {
		class := a.value(c.value).Class
		if !c.param {
			if outsideRoom[class]--; outsideRoom[class] < 0 {
				return true
			}
		}
		room[class]--
		return room[class] < 0
	})
}

// seat gives each candidate a register. Those that can stay where they are go
// first, then those whose wish can be met, then the rest.
func (a *allocator) seat(l *loop) {
	available := func(v *value, reg asm.Reg) bool {
		return reg != asm.NoReg && a.free(v.Class)&bit(reg) != 0 && (l == nil || v.avoid&bit(reg) == 0)
	}
	for _, params := range [...]bool{false, true} {
		for _, c := range a.candidates {
			if c.param == params && available(a.value(c.value), c.reg) {
				a.assign(c.value, c.reg)
			}
		}
	}
	for _, c := range a.candidates {
		if v := a.value(c.value); v.reg == asm.NoReg && c.param && available(v, v.hint) {
			a.assign(c.value, v.hint)
		}
	}
	for _, c := range a.candidates {
		v := a.value(c.value)
		if v.reg == asm.NoReg {
			a.assign(c.value, a.prefer(v, a.free(v.Class)))
			a.f.Written.Add(v.reg)
		}
		if l != nil && c.param {
			l.carried.Add(v.reg)
		}
	}
}
