package x86

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/asm"
)

// randomProgram returns allocated functions with frames of every kind, and with
// jumps of about the distance at which they turn long.
func randomProgram(random *rand.Rand) *asm.Program {
	p := asm.NewProgram(AVX2)
	data, outside := p.Constant(make([]byte, 32)), p.NewOutside("outside")
	for _, name := range []string{"f", "rax", "two words"} {
		f := p.NewFunc(name, true)
		choices := []asm.Inst{
			{Form: ADDImm, Regs: asm.Regs{RCX, RCX}, Imm: 1000, Aux: Quad},
			{Form: VSHUFPS, Regs: asm.Regs{asm.FirstVector, asm.FirstVector}, Sym: data, Mem: asm.Mem{Disp: 16}, Imm: 27},
		}
		if random.IntN(3) > 0 {
			f.Written, f.Calls = asm.RegSet{asm.GPR: random.Uint32()}, true
			f.NewReg(asm.Vector, pick(random, 16, 32))
			local := f.NewSlot(asm.Slot{Size: 200, Align: pick[int32](random, 8, 64)})
			argument := f.NewSlot(asm.Slot{Kind: asm.Incoming, Size: 8, Offset: 8})
			choices = append(choices, spill(local, RDX, 8), reload(RSI, argument, 4), asm.Inst{Form: CALL, Sym: outside})
		}
		for range 30 {
			f.NewBlock()
		}
		for _, b := range f.Blocks {
			for range random.IntN(8) {
				b.Insts = append(b.Insts, pick(random, choices...))
			}
			exits := random.IntN(3)
			b.Insts = append(b.Insts, asm.Inst{Form: []*asm.Form{RET, JMP, JCC}[exits], Cond: uint8(random.IntN(16))})
			for range exits {
				b.Succs = append(b.Succs, asm.Edge{To: f.Blocks[min(max(b.ID+random.IntN(11)-5, 1), len(f.Blocks)-1)]})
			}
			b.LoopHead = b.ID > 0 && random.IntN(10) == 0
		}
	}
	return p
}

// flow returns a function's instructions without padding, each jump naming its
// target by its place in that list, so that the sizes of jumps do not matter.
func flow(t *testing.T, code []byte) (texts []string) {
	list, err := disassemble(code)
	require.NoError(t, err)
	places := map[string]int{}
	for _, in := range list {
		places[fmt.Sprintf("%#x", in.Offset)] = len(texts)
		if !strings.Contains(in.Text, "nop") && in.Text != "xchg %ax,%ax" {
			texts = append(texts, in.Text)
		}
	}
	for i, text := range texts {
		name, target, _ := strings.Cut(text, " ")
		if name[0] == 'j' {
			require.Contains(t, places, target)
			texts[i] = fmt.Sprint(strings.TrimSuffix(name, "q"), " ", places[target])
		} else if strings.HasPrefix(name, "call") {
			texts[i] = name
		}
	}
	return texts
}

func TestFunctionsMatchTheirAssembly(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 10 {
		p := randomProgram(random)
		require.NoError(t, p.Encode())
		text, err := p.Assembly()
		require.NoError(t, err)
		object := assemble(t, string(text))
		// A leading no-op keeps offset 0, which the decoder treats specially, away from any jump.
		require.Equal(t, flow(t, append([]byte{0x90}, textOf(t, object)...)), flow(t, append([]byte{0x90}, p.Text...)))

		relocations, err := object.Section(".rela.text").Data()
		require.NoError(t, err)
		const entrySize, addendAt = 24, 16
		require.Len(t, p.Relocs, len(relocations)/entrySize)
		for i, r := range p.Relocs {
			require.Equal(t, int64(binary.LittleEndian.Uint64(relocations[i*entrySize+addendAt:])), r.Addend)
			require.Contains(t, []byte{0xE8, 0x05}, p.Text[r.Offset-1], "a relocation follows a call's opcode or a ModRM for RIP")
		}
	}
}

func TestLoopsAreAlignedAndJumpsShort(t *testing.T) {
	p := asm.NewProgram(AVX2)
	f := p.NewFunc("f", true)
	entry, loop, exit := f.NewBlock(), f.NewBlock(), f.NewBlock()
	count := asm.Inst{Form: SUBImm, Regs: asm.Regs{RDI, RDI}, Imm: 1}
	entry.Insts, entry.Succs = []asm.Inst{count, {Form: JMP}}, []asm.Edge{{To: loop}}
	loop.Insts, loop.Succs = []asm.Inst{count, {Form: JCC, Cond: Equal}}, []asm.Edge{{To: exit}, {To: loop}}
	loop.LoopHead, exit.Insts = true, []asm.Inst{{Form: RET}}
	require.NoError(t, p.Encode())
	require.Equal(t, []byte{0x83, 0xEF, 1, 0x75, 0xFB, 0xC3}, p.Text[loopAlign:])
}
