package machine

import "github.com/kiln/kiln/ir"

// IsLegal reports whether a value of the type fits one of the target's registers.
func (t Target) IsLegal(typ *ir.Type) bool {
	s := ShapeOf(typ)
	return s.Lanes > 0 && s.Lanes*s.Bits <= t.VectorBits
}

// Supports reports whether instruction selection takes an op whose result, or
// stored value, has the given legal type. Every op on scalars is supported.
func (t Target) Supports(code Opcode, typ *ir.Type) bool {
	s := ShapeOf(typ)
	if s.Lanes == 1 {
		return true
	}
	switch code {
	case MulHSI, MulHUI, DivSI, DivUI, RemSI, RemUI, Ctlz, Cttz, Ctpop:
		return false
	case MulI:
		return s.Bits == 32 || t.Arch == AMD64
	case SIToFP, UIToFP, FPToSI, FPToUI:
		return s.Bits == 32 || t.Arch == ARM64 || t.MaskRegisters
	case DotI8:
		return t.SDOT
	case DotU8I8:
		return t.VNNI
	}
	return true
}

// SupportsMasked reports whether instruction selection takes masked loads and
// stores of the memory type. A constant count of lanes is always supported.
func (t Target) SupportsMasked(m Memory) bool {
	return t.MaskRegisters || t.Arch == ARM64 || m == Native
}
