package regalloc

import (
	"errors"
	"fmt"

	"github.com/kiln/kiln/asm"
)

// runInserted runs a move, a spill, a reload, or the making of a constant.
func (c *checker) runInserted(k knowledge, in *asm.Inst) error {
	if in.Pos != 0 {
		source := &c.insts[in.Pos-1]
		if !c.isConstant(source) {
			return errors.New("it is out of place")
		}
		k[in.Regs[0]] = []symbol{{source.Regs[0], whole}}
		return c.checkConstraints(appendOperands(nil, source), appendOperands(nil, in))
	}
	dst, src, size := c.decodeMove(in)
	if size == 0 {
		return errors.New("it is no move, spill or reload")
	}
	if onStack(dst) && c.f.Slot(slotAt(dst)).Size < int32(size) {
		return errors.New("it overruns its slot")
	}
	var moved []symbol
	for _, s := range k[src] {
		moved = append(moved, symbol{s.value, min(s.size, size)})
	}
	if k[dst] = moved; onStack(dst) {
		return nil
	}
	return c.checkWritable(dst)
}

// decodeMove finds the request to the architecture that yields an instruction.
// The size is zero if there is none.
func (c *checker) decodeMove(in *asm.Inst) (dst, src location, size uint8) {
	slot := in.Mem.Slot
	dst, src = slotLocation(slot), slotLocation(slot)
	var class asm.Class
	for i, o := range in.Form.Operands {
		if class = o.Class; o.Role.Writes() {
			dst = in.Regs[i]
		} else if in.Regs[i] != asm.NoReg {
			src = in.Regs[i]
		}
	}
	for v := range c.sizes {
		var want asm.Inst
		switch {
		case v.Class != class || onStack(dst) && (onStack(src) || int32(v.Size) > c.f.Slot(slot).Size):
		case onStack(dst):
			want = c.arch.Spill(slot, src, int(v.Size))
		case onStack(src):
			want = c.arch.Reload(dst, slot, int(v.Size))
		default:
			want = c.arch.Move(dst, src, int(v.Size))
		}
		if want == *in {
			size = max(size, v.Size)
		}
	}
	return dst, src, size
}

// runOriginal runs one of the function's own instructions.
func (c *checker) runOriginal(k knowledge, in *asm.Inst) error {
	source := c.insts[in.Pos-1]
	before, after := appendOperands(nil, &source), appendOperands(nil, in)
	if in.Form != source.Form || len(before) != len(after) {
		return errors.New("its form has changed")
	}
	if err := c.checkConstraints(before, after); err != nil {
		return err
	}
	err := c.checkInputs(k, before, after)
	if err != nil && in.Form.Is(asm.Commutes) {
		for i, o := range in.Form.Operands {
			if o.Role == asm.Tied {
				before[i], before[i+1] = before[i+1], before[i]
				break
			}
		}
		err = c.checkInputs(k, before, after)
	}
	for r := range in.Form.Clobbers.All() {
		delete(k, r)
	}
	for i, o := range before {
		if o.Role.Writes() && o.value.IsVirtual() {
			k.forget(o.value)
			k[after[i].value] = []symbol{{o.value, whole}}
		}
	}
	return err
}

func (c *checker) checkInputs(k knowledge, before, after []operand) error {
	for i, o := range before {
		if o.Role.Writes() || !o.value.IsVirtual() {
			continue
		}
		if reg := after[i].value; k.size(reg, c.original(o.value)) < c.f.Value(o.value).Size {
			return fmt.Errorf("%v does not hold %v, but %v", reg, o.value, k[reg])
		}
	}
	return nil
}

// checkConstraints compares each operand's register with what its form demands.
func (c *checker) checkConstraints(before, after []operand) error {
	for i, o := range before {
		reg := after[i].value
		switch {
		case !o.value.IsVirtual():
			if reg != o.value {
				return fmt.Errorf("%v has become %v", o.value, reg)
			}
			continue
		case reg.IsVirtual() || reg == asm.NoReg || reg.Class() != o.Class || permitted(o.Operand)&bit(reg) == 0,
			o.Fixed != asm.NoReg && reg != o.Fixed,
			o.Role == asm.Tied && reg != after[o.Tie].value:
			return fmt.Errorf("operand %d may not be in %v", i, reg)
		case !o.Role.Writes():
			continue
		}
		for j, other := range after {
			if j != i && other.value == reg && (other.Role.Writes() || o.Role == asm.EarlyDef) {
				return fmt.Errorf("operands %d and %d share %v", i, j, reg)
			}
		}
		if err := c.checkWritable(reg); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) checkWritable(reg asm.Reg) error {
	if !c.arch.Allocatable.Has(reg) || !c.f.Written.Has(reg) {
		return fmt.Errorf("%v is written, but is reserved or not listed as written", reg)
	}
	return nil
}
