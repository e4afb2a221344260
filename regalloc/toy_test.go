package regalloc

import "github.com/kiln/kiln/asm"

// A toy architecture with every kind of constraint that the real ones have.

const (
	gpr, vec       = asm.GPR, asm.Vector
	r0, r1, r2, v0 = asm.FirstGPR, asm.FirstGPR + 1, asm.FirstGPR + 2, asm.FirstVector
)

func form(name string, flags asm.Flags, operands ...asm.Operand) *asm.Form {
	return &asm.Form{Name: name, Flags: flags, Operands: operands}
}

func perClass(build func(c asm.Class) *asm.Form) [2]*asm.Form {
	return [2]*asm.Form{build(gpr), build(vec)}
}

var (
	opMove   = perClass(func(c asm.Class) *asm.Form { return form("move", asm.Copy, asm.Writes(c), asm.Reads(c)) })
	opSpill  = perClass(func(c asm.Class) *asm.Form { return form("spill", 0, asm.Reads(c)) })
	opReload = perClass(func(c asm.Class) *asm.Form { return form("reload", 0, asm.Writes(c)) })
	opConst  = perClass(func(c asm.Class) *asm.Form { return form("const", asm.Remat, asm.Writes(c)) })
	opLoad   = perClass(func(c asm.Class) *asm.Form { return form("load", 0, asm.Writes(c)) })
	opStore  = perClass(func(c asm.Class) *asm.Form { return form("store", 0, asm.Reads(c)) })

	opJump   = form("jump", asm.IsJump)
	opBranch = form("branch", asm.IsBranch, asm.Reads(gpr), asm.Reads(gpr))
	opReturn = form("return", asm.IsReturn)
	opCall   = &asm.Form{Name: "call", Flags: asm.IsCall, Clobbers: asm.RegSet{0b111, ^uint32(0)}}

	opAdd  = form("add", asm.Commutes, asm.Writes(gpr), asm.TiedTo(gpr, 0), asm.Reads(gpr))
	opFMA  = form("fma", 0, asm.Writes(vec), asm.TiedTo(vec, 0), asm.Reads(vec), asm.Reads(vec))
	opFAdd = form("fadd", 0, asm.Writes(vec), asm.Reads(vec), asm.Reads(vec))

	assorted = []*asm.Form{
		opAdd, opFMA, opFAdd, opMove[gpr], opMove[vec], opConst[gpr], opConst[vec], opLoad[gpr], opLoad[vec], opStore[gpr], opStore[vec],
		form("divide", 0, asm.Writes(gpr).In(r0), asm.WritesEarly(gpr).In(r2), asm.Reads(gpr).In(r0), asm.Reads(gpr)),
		form("widemul", 0, asm.Writes(gpr).In(r0), asm.Writes(gpr).In(r2), asm.Reads(gpr).In(r0), asm.Reads(gpr)),
		form("shift", 0, asm.Writes(gpr), asm.TiedTo(gpr, 0), asm.Reads(gpr).In(r1)),
		form("early", 0, asm.WritesEarly(vec), asm.Reads(vec), asm.Reads(gpr)),
		form("low", 0, asm.Writes(vec).Below(2), asm.Reads(vec).Below(2), asm.Reads(vec)),
		form("lowtied", 0, asm.Writes(vec).Below(3), asm.TiedTo(vec, 0).Below(3), asm.Reads(vec)),
		form("loadpair", 0, asm.Writes(vec), asm.Writes(vec), asm.Writes(gpr), asm.TiedTo(gpr, 2)),
		form("swap", 0, asm.Writes(gpr), asm.Writes(gpr), asm.TiedTo(gpr, 0), asm.TiedTo(gpr, 1)),
		{Name: "scratch", Operands: []asm.Operand{asm.Writes(gpr), asm.Reads(gpr)}, Clobbers: asm.SetOf(r1, v0)},
	}
)

func toyArch(gprs, vectors int) *asm.Arch {
	return &asm.Arch{
		Allocatable: asm.RegSet{1<<gprs - 1, uint32(uint64(1)<<vectors - 1)},
		CalleeSaved: asm.RegSet{^uint32(0b111)},
		Jump:        opJump,
		Move: func(dst, src asm.Reg, size int) asm.Inst {
			return asm.Inst{Form: opMove[dst.Class()], Regs: asm.Regs{dst, src}, Imm: int64(size)}
		},
		Spill: func(dst asm.SlotID, src asm.Reg, size int) asm.Inst {
			return asm.Inst{Form: opSpill[src.Class()], Regs: asm.Regs{src}, Mem: asm.Mem{Slot: dst}, Imm: int64(size)}
		},
		Reload: func(dst asm.Reg, src asm.SlotID, size int) asm.Inst {
			return asm.Inst{Form: opReload[dst.Class()], Regs: asm.Regs{dst}, Mem: asm.Mem{Slot: src}, Imm: int64(size)}
		},
	}
}

// builder writes toy functions.
type builder struct {
	*asm.Func
	at *asm.Block
}

func newBuilder() *builder {
	f := asm.NewProgram(nil).NewFunc("f", true)
	return &builder{f, f.NewBlock()}
}

func (b *builder) reg(c asm.Class) asm.Reg { return b.NewReg(c, 8+24*int(c)) }

func (b *builder) add(in asm.Inst) { b.at.Insts = append(b.at.Insts, in) }

// op adds an instruction whose first operand is its output.
func (b *builder) op(f *asm.Form, inputs ...asm.Reg) asm.Reg {
	in := asm.Inst{Form: f, Regs: asm.Regs{b.reg(f.Operands[0].Class)}}
	copy(in.Regs[1:], inputs)
	b.add(in)
	return in.Regs[0]
}

func (b *builder) load(c asm.Class, base asm.Reg) asm.Reg {
	r := b.op(opLoad[c])
	b.at.Insts[len(b.at.Insts)-1].Mem.Base = base
	return r
}

func (b *builder) store(r, base asm.Reg) {
	b.add(asm.Inst{Form: opStore[b.Value(r).Class], Regs: asm.Regs{r}, Mem: asm.Mem{Base: base}})
}

// blockFor returns a block with a parameter for each of the values.
func (b *builder) blockFor(values []asm.Reg) *asm.Block {
	block := b.NewBlock()
	for _, r := range values {
		block.Params = append(block.Params, b.reg(b.Value(r).Class))
	}
	return block
}

func (b *builder) jump(to *asm.Block, args ...asm.Reg) {
	b.add(asm.Inst{Form: opJump})
	b.at.Succs = []asm.Edge{{To: to, Args: args}}
}

func (b *builder) branch(x, y asm.Reg, taken, otherwise asm.Edge) {
	b.add(asm.Inst{Form: opBranch, Regs: asm.Regs{x, y}})
	b.at.Succs = []asm.Edge{taken, otherwise}
}

// loop adds a counted loop that is tested at the bottom and carries values.
func (b *builder) loop(limit asm.Reg, carried []asm.Reg, body func(i asm.Reg, carried []asm.Reg) []asm.Reg) []asm.Reg {
	step := b.op(opConst[gpr])
	args := append([]asm.Reg{b.op(opConst[gpr])}, carried...)
	head := b.blockFor(args)
	b.jump(head, args...)
	b.at = head
	results := body(head.Params[0], append([]asm.Reg(nil), head.Params[1:]...))
	next, exit := b.op(opAdd, head.Params[0], step), b.NewBlock()
	b.branch(next, limit, asm.Edge{To: head, Args: append([]asm.Reg{next}, results...)}, asm.Edge{To: exit})
	b.at = exit
	return results
}

// choose adds an if/else that yields values.
func (b *builder) choose(x asm.Reg, then, otherwise func() []asm.Reg) []asm.Reg {
	first, second := b.NewBlock(), b.NewBlock()
	b.branch(x, x, asm.Edge{To: first}, asm.Edge{To: second})
	b.at = first
	values := then()
	join := b.blockFor(values)
	b.jump(join, values...)
	b.at = second
	b.jump(join, otherwise()...)
	b.at = join
	return append([]asm.Reg(nil), join.Params...)
}

func (b *builder) finish() *asm.Func {
	b.add(asm.Inst{Form: opReturn})
	return b.Func
}

// count returns how many instructions at the given loop depth or deeper have one of the names.
func count(f *asm.Func, depth int, names ...string) (n int) {
	for _, b := range f.Blocks {
		for _, in := range b.Insts {
			for _, name := range names {
				if b.Depth >= depth && in.Form.Name == name {
					n++
				}
			}
		}
	}
	return n
}

func times(n int, value func(i int) asm.Reg) []asm.Reg {
	values := make([]asm.Reg, n)
	for i := range values {
		values[i] = value(i)
	}
	return values
}
