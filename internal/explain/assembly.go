package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kiln/kiln/asm"
	"github.com/kiln/kiln/isel"
)

// maxLoops bounds the loops that are marked.
const maxLoops = 2000

// A loop is an innermost loop of the generated code.
type loop struct {
	Label string `json:"label"`
	// Line is the source line with the most work among those that the loop's instructions came from.
	Line         int32 `json:"line"`
	Depth        int   `json:"depth"`
	Instructions int   `json:"instructions"`
	Arithmetic   int   `json:"arithmetic"` // instructions that compute on vector registers
	Spills       int   `json:"spills"`     // instructions that touch a spill slot
	// Assembly and Registers are the loop's rows in those two listings.
	Assembly  span `json:"assembly"`
	Registers span `json:"registers"`

	blocks []*asm.Block
	work   float64
}

// A span is the rows from the first up to, but not including, the second.
type span [2]int

// compareHeat puts the loop first that probably takes longer. Nothing is run, so
// this is an estimate: the source line with the most work, and in it the deepest loop,
// and of those the one with the most arithmetic, which is not a remainder.
func compareHeat(a, b loop) int {
	return cmp.Or(cmp.Compare(b.work, a.work), cmp.Compare(b.Depth, a.Depth),
		cmp.Compare(b.Arithmetic, a.Arithmetic), cmp.Compare(b.Instructions, a.Instructions))
}

func (r *recorder) addAssembly(c *isel.Compiled) error {
	var l listing
	for _, f := range c.Funcs {
		text, err := c.Arch.List(f)
		if err != nil {
			return err
		}
		l.add(f.Sym.Label()+":", 0, headingRow)
		rows := addBlocks(&l, text, f, c)
		for _, b := range f.Blocks {
			if b.LoopHead {
				r.addLoop(c, f, loopBlocks(f, b), rows)
			}
		}
	}
	slices.SortStableFunc(r.Loops, compareHeat)
	r.Loops = r.Loops[:min(len(r.Loops), maxLoops)]
	r.Assembly = r.addPart(l)
	return nil
}

// blockRows says where a block is in the listing.
type blockRows struct {
	span
	instructions int
}

// addBlocks adds a function's labels and instructions, without the assembler's directives.
func addBlocks(l *listing, text asm.Listing, f *asm.Func, c *isel.Compiled) []blockRows {
	rows := make([]blockRows, len(f.Blocks))
	addLines := func(b *asm.Block, from, to int, origin int32, kind byte) {
		for line := range strings.Lines(string(text.Text[from:to])) {
			if line, ok := strings.CutPrefix(line, "\t"); ok && line[0] != '.' {
				l.add("  "+strings.TrimSuffix(line, "\n"), origin, kind)
				rows[b.ID].instructions++
			}
		}
	}
	starts := append(text.Starts, len(text.Text))
	for _, b := range f.Blocks {
		first := l.next()
		if b.ID == 0 {
			addLines(b, 0, starts[0], 0, plainRow) // the prologue
		} else {
			l.add(f.Label(b)+":", 0, labelRow)
		}
		for i := range b.Insts {
			in, kind := &b.Insts[i], byte(plainRow)
			if touchesSpill(f, in) {
				kind = spillRow
			}
			addLines(b, starts[0], starts[1], c.Positions[in.Pos].Line, kind)
			starts = starts[1:]
		}
		rows[b.ID].span = span{first, l.next()}
	}
	return rows
}

// loopBlocks returns the blocks from the head of an innermost loop to the last that goes back to it.
func loopBlocks(f *asm.Func, head *asm.Block) []*asm.Block {
	last := head
	for _, b := range f.Blocks[head.ID:] {
		if b != head && b.LoopHead {
			break
		}
		if b.Depth >= head.Depth && slices.ContainsFunc(b.Succs, func(e asm.Edge) bool { return e.To == head }) {
			last = b
		}
	}
	return f.Blocks[head.ID : last.ID+1]
}

func (r *recorder) addLoop(c *isel.Compiled, f *asm.Func, blocks []*asm.Block, rows []blockRows) {
	head, last := blocks[0], blocks[len(blocks)-1]
	l := loop{Label: f.Label(head), Depth: head.Depth, Assembly: span{rows[head.ID].span[0], rows[last.ID].span[1]}, blocks: blocks}
	for _, b := range blocks {
		l.Instructions += rows[b.ID].instructions
		for i := range b.Insts {
			in := &b.Insts[i]
			// A constant is shared by the whole function, so its line says nothing about this loop.
			if line := c.Positions[in.Pos].Line; line != 0 && !in.Form.Is(asm.Remat) && r.work.of(line) > l.work {
				l.Line, l.work = line, r.work.of(line)
			}
			if touchesSpill(f, in) {
				l.Spills++
			}
			if isArithmetic(in) {
				l.Arithmetic++
			}
		}
	}
	r.Loops = append(r.Loops, l)
}

func touchesSpill(f *asm.Func, in *asm.Inst) bool {
	return in.Mem.Slot != 0 && f.Slot(in.Mem.Slot).Kind == asm.Spill
}

// isArithmetic reports whether an instruction makes a vector register's value from another's, other than by copying.
func isArithmetic(in *asm.Inst) bool {
	var reads, writes bool
	for i, operand := range in.Form.Operands {
		if operand.Class == asm.Vector && in.Regs[i] != asm.NoReg {
			reads, writes = reads || !operand.Role.Writes(), writes || operand.Role.Writes()
		}
	}
	return reads && writes && !in.Form.Is(asm.Copy)
}
