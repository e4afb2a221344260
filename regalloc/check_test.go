package regalloc

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/asm"
)

// TestCheckerCatchesFaults plants one fault at a time, at every place of a right
// allocation where it applies. The function has no move to spare, so each must be caught.
func TestCheckerCatchesFaults(t *testing.T) {
	remove := func(b *asm.Block, i int) { b.Insts = slices.Delete(b.Insts, i, i+1) }
	nextReg := func(r *asm.Reg) { *r = asm.Physical(r.Class(), (r.Num()+1)%4) }
	for _, fault := range []struct {
		name, form string
		plant      func(f *asm.Func, b *asm.Block, i int)
	}{
		{"lost spill", "spill", func(_ *asm.Func, b *asm.Block, i int) { remove(b, i) }},
		{"lost reload", "reload", func(_ *asm.Func, b *asm.Block, i int) { remove(b, i) }},
		{"lost move", "move", func(_ *asm.Func, b *asm.Block, i int) { remove(b, i) }},
		{"lost constant", "const", func(_ *asm.Func, b *asm.Block, i int) { remove(b, i) }},
		{"lost instruction", "store", func(_ *asm.Func, b *asm.Block, i int) { remove(b, i) }},
		{"wrong input", "fma", func(_ *asm.Func, b *asm.Block, i int) { nextReg(&b.Insts[i].Regs[2]) }},
		{"broken tie", "fma", func(_ *asm.Func, b *asm.Block, i int) { nextReg(&b.Insts[i].Regs[0]) }},
		{"wrong address", "store", func(_ *asm.Func, b *asm.Block, i int) { nextReg(&b.Insts[i].Mem.Base) }},
		{"wrong argument", "call", func(_ *asm.Func, b *asm.Block, i int) { nextReg(&b.Insts[i].ABI.Uses[0].Value) }},
		{"narrow spill", "spill", func(_ *asm.Func, b *asm.Block, i int) { b.Insts[i].Imm = 4 }},
		{"wrong slot", "reload", func(f *asm.Func, b *asm.Block, i int) {
			b.Insts[i].Mem.Slot = b.Insts[i].Mem.Slot%asm.SlotID(len(f.Slots)) + 1
		}},
		{"swapped edges", "branch", func(_ *asm.Func, b *asm.Block, _ int) { slices.Reverse(b.Succs) }},
		{"unsaved register", "return", func(f *asm.Func, _ *asm.Block, _ int) { f.Written[gpr] &= 0b111 }},
	} {
		t.Run(fault.name, func(t *testing.T) {
			for place := 0; ; place++ {
				f, arch := faultSubject(), toyArch(6, 4)
				c := newChecker(arch, f)
				require.NoError(t, Allocate(arch, f))
				require.NoError(t, c.check())
				b, i := findInst(f, fault.form, place)
				if b == nil {
					require.NotZero(t, place, "nowhere to plant it in\n%v", f)
					return
				}
				fault.plant(f, b, i)
				require.Error(t, c.check(), "place %d of\n%v", place, f)
			}
		})
	}
}

// faultSubject has a loop that swaps two values, and a call that spills them.
func faultSubject() *asm.Func {
	b := newBuilder()
	p := b.load(gpr, asm.NoReg)
	b.NewReg(vec, 4)
	values := b.loop(p, times(3, func(int) asm.Reg { return b.load(vec, p) }), func(_ asm.Reg, v []asm.Reg) []asm.Reg {
		return []asm.Reg{b.op(opFMA, v[0], v[1], v[2]), v[2], v[1]}
	})
	b.add(asm.Inst{Form: opCall, ABI: &asm.ABI{Uses: []asm.Binding{{Value: p, Reg: r2}}}})
	for _, r := range values {
		b.store(r, p)
	}
	return b.finish()
}

func findInst(f *asm.Func, name string, skip int) (*asm.Block, int) {
	for _, b := range f.Blocks {
		for i, in := range b.Insts {
			if in.Form.Name == name {
				if skip--; skip < 0 {
					return b, i
				}
			}
		}
	}
	return nil, 0
}
