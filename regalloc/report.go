package regalloc

import "github.com/kiln/kiln/asm"

// Report tells what the allocator saw and decided. It counts in positions: the
// start of each block has one, and so has each instruction that was given.
type Report struct {
	// Blocks gives the blocks' extents, in the order of the scan.
	Blocks []BlockReport
	// Values describes each virtual register that is read.
	Values []ValueReport
	// Pressure gives, for each position, the registers wanted of each class.
	Pressure [][asm.NumClasses]int32
}

// BlockReport places a block among the positions.
type BlockReport struct {
	Range
	// Depth is the number of loops around the block.
	Depth int
}

// ValueReport is the story of one virtual register.
type ValueReport struct {
	Value asm.Reg
	Class asm.Class
	// Live is its interval, and Uses the positions that read it.
	Live []Range
	Uses []int32
	// Reg is the register that it is defined in. It is NoReg for a constant, which
	// is made where it is wanted, and for a parameter that arrives on the stack.
	Reg asm.Reg
	// Slot is where it is spilled, or zero.
	Slot asm.SlotID
	// Reloads lists the positions before which it is read back or made again.
	Reloads []int32
}

// Explain does what [Allocate] does, and reports on it.
func Explain(arch *asm.Arch, f *asm.Func) (*Report, error) {
	a, err := run(arch, f, searchLimit)
	if err != nil {
		return nil, err
	}
	report := &Report{}
	reloads := make([][]int32, len(a.values))
	for _, e := range a.edits {
		if e.kind == fetchValue && e.src == asm.NoReg {
			reloads[e.value.Index()] = append(reloads[e.value.Index()], e.at)
		}
	}
	for _, b := range a.blocks {
		report.Blocks = append(report.Blocks, BlockReport{Range{b.start, b.end}, b.Depth})
		for _, moves := range b.moves {
			for _, m := range moves {
				if m.src == asm.NoReg {
					reloads[m.from.Index()] = append(reloads[m.from.Index()], b.end)
				}
			}
		}
	}
	for i, v := range a.values {
		if v.isUsed() {
			report.Values = append(report.Values,
				ValueReport{asm.FirstVirtual + asm.Reg(i), v.Class, a.rangesOf(&v), a.usesOf(&v), v.defReg, v.slot, reloads[i]})
		}
	}
	for _, d := range a.pressure[:len(a.pressure)-1] {
		report.Pressure = append(report.Pressure, d)
	}
	return report, nil
}
