package regalloc

import (
	"math"
	"math/bits"
	"slices"

	"github.com/kiln/kiln/asm"
)

// free returns the registers of a class that hold nothing and are not claimed.
func (a *allocator) free(c asm.Class) uint32 {
	return a.arch.Allocatable[c] &^ a.occupied[c] &^ a.locked[c]
}

// take claims one of the allowed registers for a value, evicting another value
// if it must. It takes a shunned register only if no other is free.
func (a *allocator) take(r asm.Reg, allowed, shunned uint32) asm.Reg {
	v := a.value(r)
	var reg asm.Reg
	if free := a.free(v.Class) & allowed; free != 0 {
		reg = a.prefer(v, narrow(free, ^shunned))
	} else if held := a.occupied[v.Class] &^ a.locked[v.Class] & allowed; held != 0 {
		reg = a.victim(v.Class, held)
		a.evict(a.holder[reg])
	} else {
		a.fail("an instruction of block %d needs more registers than there are", a.here.ID)
		reg = asm.Physical(v.Class, 0)
	}
	a.locked.Add(reg)
	return reg
}

// narrow returns the part of set that is liked, or all of it if none is.
func narrow(set, liked uint32) uint32 {
	if set&liked != 0 {
		return set & liked
	}
	return set
}

// prefer returns the best of some free registers for a value.
func (a *allocator) prefer(v *value, free uint32) asm.Reg {
	free = narrow(free, ^v.avoid)
	if len(a.calls) > 0 && !v.isConstant() && a.liveAfter(v, a.calls[0]) {
		free = narrow(free, ^a.callClobber[v.Class])
	}
	if wish := a.wish(v); wish != asm.NoReg && free&bit(wish) != 0 {
		return wish
	}
	if l := a.here.loop; l != nil {
		free = narrow(free, ^l.carried[v.Class]) // their next values will ask for them
	}
	free = narrow(free, ^a.arch.CalleeSaved[v.Class]|a.f.Written[v.Class])
	return asm.Physical(v.Class, bits.TrailingZeros32(free))
}

// wish returns the register that would save a value a move later, or NoReg.
func (a *allocator) wish(v *value) asm.Reg {
	const lookAhead = 4 // parameters may pass a value round in a circle
	t := v
	for range lookAhead {
		if t.target == asm.NoReg {
			break
		}
		if t = a.value(t.target); t.defReg != asm.NoReg {
			return t.defReg
		} else if t.hint != asm.NoReg {
			return t.hint
		}
	}
	return v.hint
}

// victim returns the one of some occupied registers whose value is missed least.
func (a *allocator) victim(c asm.Class, held uint32) asm.Reg {
	best, farthest := asm.NoReg, int64(-1)
	for ; held != 0; held &= held - 1 {
		reg := asm.Physical(c, bits.TrailingZeros32(held))
		if d := a.distance(a.value(a.holder[reg])); d > farthest {
			best, farthest = reg, d
		}
	}
	return best
}

// loopExit is the distance that leaving a loop adds: more than any inside it.
const loopExit = 1 << 34

// distance estimates how long a value can do without a register from now on.
// One that costs less to bring back counts as farther.
func (a *allocator) distance(v *value) int64 {
	weight := int64(2)
	if v.isConstant() {
		weight = 6
	} else if v.storedAtDef {
		weight = 3
	}
	next, exits := a.nextUse(v, a.now), int64(0)
	for l := a.here.loop; l != nil && next >= l.end; l = l.parent {
		if v.def < l.start {
			if again := a.nextUse(v, l.start); again < l.end {
				return exits + weight*int64(l.end-a.now+again-l.start)
			}
		}
		exits += loopExit
	}
	return exits + weight*int64(next-a.now)
}

// nextUse returns the value's first use at or after p, or a position past all others.
func (a *allocator) nextUse(v *value, p position) position {
	uses := a.usesOf(v)
	if i, _ := slices.BinarySearch(uses, p); i < len(uses) {
		return uses[i]
	}
	return math.MaxInt32
}
