package asm

import (
	"iter"
	"math/bits"
	"strconv"
)

// Class is a register file.
type Class uint8

// The register files. Floating-point scalars live in Vector registers.
const (
	GPR Class = iota
	Vector
	Mask
	NumClasses
)

// Reg names a physical or a virtual register. The zero value is NoReg.
type Reg uint32

const (
	// NoReg marks an absent operand.
	NoReg Reg = 0
	// FirstGPR is physical general register 0; register n is FirstGPR+n.
	FirstGPR Reg = 32
	// FirstVector is physical vector register 0.
	FirstVector Reg = 64
	// FirstMask is physical mask register 0.
	FirstMask Reg = 96
	// FirstVirtual is the first register that [Func.NewReg] returns.
	FirstVirtual Reg = 128
)

// Physical returns the register of a class that the hardware numbers n.
func Physical(c Class, n int) Reg { return FirstGPR + Reg(c)*32 + Reg(n) }

// IsVirtual reports whether r still waits for a physical register.
func (r Reg) IsVirtual() bool { return r >= FirstVirtual }

// Num returns the hardware's number for a physical register.
func (r Reg) Num() int { return int(r & 31) }

// Class returns the file of a physical register.
func (r Reg) Class() Class { return Class(r>>5) - 1 }

// Index returns the dense number of a virtual register, its place in [Func.Values].
func (r Reg) Index() int { return int(r - FirstVirtual) }

// String returns a name that does not depend on the architecture.
func (r Reg) String() string {
	switch {
	case r == NoReg:
		return "_"
	case r.IsVirtual():
		return "%" + strconv.Itoa(r.Index())
	}
	return "rvk"[r.Class():r.Class()+1] + strconv.Itoa(r.Num())
}

// RegSet is a set of physical registers: for each class, one bit per number.
type RegSet [NumClasses]uint32

// SetOf returns the set of the given physical registers.
func SetOf(regs ...Reg) RegSet {
	var s RegSet
	for _, r := range regs {
		s.Add(r)
	}
	return s
}

// Add puts a physical register into the set.
func (s *RegSet) Add(r Reg) { s[r.Class()] |= 1 << r.Num() }

// Has reports whether the set holds a physical register.
func (s RegSet) Has(r Reg) bool { return s[r.Class()]>>r.Num()&1 != 0 }

// Union returns the registers that are in either set.
func (s RegSet) Union(t RegSet) RegSet { return RegSet{s[0] | t[0], s[1] | t[1], s[2] | t[2]} }

// Intersect returns the registers that are in both sets.
func (s RegSet) Intersect(t RegSet) RegSet { return RegSet{s[0] & t[0], s[1] & t[1], s[2] & t[2]} }

// All yields the registers by class, then by number.
func (s RegSet) All() iter.Seq[Reg] {
	return func(yield func(Reg) bool) {
		for c, set := range s {
			for ; set != 0; set &= set - 1 {
				if !yield(Physical(Class(c), bits.TrailingZeros32(set))) {
					return
				}
			}
		}
	}
}
