package regalloc

import "github.com/kiln/kiln/asm"

// operand is a place in an instruction that names a register.
type operand struct {
	asm.Operand
	value asm.Reg // what the place held when it was listed
	reg   asm.Reg // what it is to hold
}

// appendOperands lists the registers of an instruction. The form's operands
// come first, even absent ones, so that Operand.Tie indexes the list.
func appendOperands(list []operand, in *asm.Inst) []operand {
	for i, o := range in.Form.Operands {
		list = append(list, operand{o, in.Regs[i], in.Regs[i]})
	}
	if r := in.Mem.Base; r != asm.NoReg {
		list = append(list, operand{asm.Reads(asm.GPR), r, r})
	}
	if r := in.Mem.Index; r != asm.NoReg {
		list = append(list, operand{asm.Reads(asm.GPR), r, r})
	}
	if r := in.Mask; r != asm.NoReg {
		list = append(list, operand{asm.Reads(asm.Mask), r, r})
	}
	if in.ABI != nil {
		list = appendBindings(list, in.ABI.Uses, asm.Use)
		list = appendBindings(list, in.ABI.Defs, asm.Def)
	}
	return list
}

func appendBindings(list []operand, bindings []asm.Binding, role asm.Role) []operand {
	for _, b := range bindings {
		list = append(list, operand{asm.Operand{Role: role, Class: b.Reg.Class(), Fixed: b.Reg}, b.Value, b.Value})
	}
	return list
}

// setOperands writes the registers of a list back to the instruction that it came from.
func setOperands(in *asm.Inst, list []operand) {
	next := func() asm.Reg {
		r := list[0].reg
		list = list[1:]
		return r
	}
	for i := range in.Form.Operands {
		in.Regs[i] = next()
	}
	for _, r := range [...]*asm.Reg{&in.Mem.Base, &in.Mem.Index, &in.Mask} {
		if *r != asm.NoReg {
			*r = next()
		}
	}
	if in.ABI != nil {
		for _, bindings := range [...][]asm.Binding{in.ABI.Uses, in.ABI.Defs} {
			for i := range bindings {
				bindings[i].Value = next()
			}
		}
	}
}

// permitted returns the registers of its class that an operand's limit allows.
func permitted(o asm.Operand) uint32 {
	if o.Limit == 0 {
		return ^uint32(0)
	}
	return 1<<o.Limit - 1
}

func bit(r asm.Reg) uint32 { return 1 << r.Num() }

// isRenaming reports whether an instruction only gives a value a second name.
func isRenaming(f *asm.Func, in *asm.Inst) bool {
	dst, src := in.Regs[0], in.Regs[1]
	return in.Form.Is(asm.Copy) && dst.IsVirtual() && src.IsVirtual() && f.Value(dst).Class == f.Value(src).Class
}
