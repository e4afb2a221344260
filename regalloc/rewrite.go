package regalloc

import (
	"slices"

	"github.com/kiln/kiln/asm"
)

// edit is a change that the scan wants just before the instruction at a position.
// Edits wait until the scan is over, when slots and early stores are known.
type edit struct {
	at       position
	kind     editKind
	value    asm.Reg
	dst, src asm.Reg
}

type editKind uint8

const (
	fetchValue editKind = iota // into dst: from src, or else from its slot or afresh
	storeValue                 // from src
	dropInst
)

// rewriter merges the edits and the stores at definitions into the code.
type rewriter struct {
	*allocator
	edits  []edit
	stores []asm.Reg  // values to store at their definitions, in order
	buffer []asm.Inst // the block being built
}

// rewrite produces the final blocks.
func (a *allocator) rewrite() {
	w := rewriter{allocator: a, edits: a.edits}
	for _, r := range a.spilled {
		if v := a.value(r); v.storedAtDef && v.defReg != asm.NoReg {
			w.stores = append(w.stores, r)
		}
	}
	line := make([]*asm.Block, 0, len(a.blocks)+len(a.blocks)/4)
	var aside []*asm.Block
	for i := range a.blocks {
		b := &a.blocks[i]
		w.rewriteBlock(b)
		line = append(line, b.Block)
		if len(b.Succs) == 2 {
			line, aside = w.splitEdges(b, line, aside)
		}
	}
	a.f.Blocks = append(line, aside...)
	for i, b := range a.f.Blocks {
		b.ID, b.Params = i, nil
		for j := range b.Succs {
			b.Succs[j].Args = nil
		}
	}
}

func (w *rewriter) rewriteBlock(b *block) {
	edits, stores := 0, 0
	for edits < len(w.edits) && w.edits[edits].at < b.end {
		edits++
	}
	for stores < len(w.stores) && w.value(w.stores[stores]).def < b.end {
		stores++
	}
	var moves []move
	if len(b.Succs) == 1 {
		moves = b.moves[0]
	}
	if edits+stores+len(moves) == 0 {
		return
	}
	out := slices.Grow(w.buffer[:0], len(b.Insts)+edits+stores+len(moves))
	for i := range b.Insts {
		p := b.start + 1 + position(i)
		for ; len(w.stores) > 0 && w.value(w.stores[0]).def < p; w.stores = w.stores[1:] {
			v := w.value(w.stores[0])
			out = append(out, w.arch.Spill(v.slot, v.defReg, int(v.Size)))
		}
		keep := true
		for ; len(w.edits) > 0 && w.edits[0].at == p; w.edits = w.edits[1:] {
			keep = w.edits[0].kind != dropInst
			out = w.appendEdit(out, w.edits[0])
		}
		if p == b.end-1 && len(moves) > 0 {
			out = w.appendMoves(out, moves, &w.blocks[b.Succs[0].To.ID])
		}
		if keep {
			out = append(out, b.Insts[i])
		}
	}
	if w.buffer = out; len(out) <= len(b.Insts) {
		b.Insts = append(b.Insts[:0], out...)
	} else {
		b.Insts = slices.Clone(out)
	}
}

func (w *rewriter) appendEdit(out []asm.Inst, e edit) []asm.Inst {
	if e.kind == dropInst {
		return out
	}
	v := w.value(e.value)
	t := transfer{Value: v.Value, src: e.src, dst: e.dst}
	switch {
	case e.kind == storeValue && v.storedAtDef:
		return out
	case e.kind == storeValue:
		t.dst = slotLocation(v.slot)
	case e.src != asm.NoReg:
	case v.isConstant():
		t.remat = &w.constants[v.constant-1]
	default:
		t.src = slotLocation(v.slot)
	}
	return w.appendTransfer(out, t)
}

// splitEdges gives a block of its own to each edge of a branch that needs moves.
// It goes next in line, unless it would stand between the branch and the
// successor that the branch falls into; then it goes aside, after all others.
func (w *rewriter) splitEdges(b *block, line, aside []*asm.Block) (_, _ []*asm.Block) {
	targets := [2]*block{&w.blocks[b.Succs[0].To.ID], &w.blocks[b.Succs[1].To.ID]}
	first := len(line)
	for i, to := range targets {
		if len(b.moves[i]) == 0 {
			continue
		}
		insts := w.appendMoves(make([]asm.Inst, 0, len(b.moves[i])+1), b.moves[i], to)
		if len(insts) == 0 {
			continue
		}
		edge := &asm.Block{
			Insts: append(insts, asm.Inst{Form: w.arch.Jump}),
			Succs: []asm.Edge{{To: to.Block}},
			Depth: commonLoop(b, to).nesting(),
		}
		b.Succs[i].To = edge
		switch other := targets[1-i]; {
		case to.ID <= b.ID:
			line = slices.Insert(line, first, edge)
		case other.ID == b.ID+1:
			aside = append(aside, edge)
		default:
			line = append(line, edge)
		}
	}
	return line, aside
}
