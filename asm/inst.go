package asm

// MaxRegs is the largest number of register operands that a form may list.
const MaxRegs = 5

// Regs holds the register operands of an instruction, in its form's order.
type Regs [MaxRegs]Reg

// Inst is one instruction. Its form decides which fields mean anything.
//
// Before allocation an operand is a virtual register, NoReg, or a physical
// register that is not allocatable (the stack pointer, a zero register). The
// allocator leaves the last two alone.
//
// The condition flags are not modelled. Nothing that the allocator inserts
// changes them, so they survive from a comparison to a later instruction of
// the same block.
type Inst struct {
	Form *Form
	Regs Regs
	// Mask is the mask register that governs the lanes, or NoReg.
	Mask Reg
	Mem  Mem
	// Pos identifies the source position. Zero means none.
	Pos int32
	Imm int64
	// Sym is the target of a call, or else the symbol that Mem.Disp is relative to.
	Sym *Symbol
	// ABI holds the registers that a call or a return passes, or is nil.
	ABI *ABI
	// Cond is a condition code, and Aux a second small immediate. The
	// architecture gives them their meaning.
	Cond, Aux uint8
}

// Mem is the address Base + Index*Scale + Disp. A stack slot or the
// instruction's symbol may stand in place of Base.
type Mem struct {
	Base, Index Reg
	Disp        int32
	Slot        SlotID
	Scale       uint8
}

// Binding says that a value crosses a function boundary in a certain register.
// Allocation sets Value to Reg.
type Binding struct {
	Value Reg
	Reg   Reg
}

// ABI lists what a call or a return reads and writes beyond its form's
// operands. Each instruction has its own.
type ABI struct {
	Uses, Defs []Binding
}
