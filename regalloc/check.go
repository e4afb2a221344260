package regalloc

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kiln/kiln/asm"
)

// AllocateChecked does what [Allocate] does, and then proves the result right.
// It is slow, and meant for tests.
//
// The proof runs the allocated code on symbols: each register and slot holds the
// set of virtual registers that it is known to equal. Moves carry the sets, an
// edge adds each parameter to the sets that hold its argument, and where paths
// meet only what is true on all of them remains. Every input must then be found
// in the register that it was given. The checker uses none of the allocator's
// analyses.
func AllocateChecked(arch *asm.Arch, f *asm.Func) error {
	c := newChecker(arch, f)
	if err := Allocate(arch, f); err != nil {
		return err
	}
	if err := c.check(); err != nil {
		return fmt.Errorf("wrong registers in %s: %w", f.Sym.Name, err)
	}
	for _, b := range f.Blocks {
		for i := range b.Insts {
			if in := &b.Insts[i]; in.Pos != 0 {
				in.Pos = c.insts[in.Pos-1].Pos
			}
		}
	}
	return nil
}

// checker remembers a function as it was before allocation. To recognise the
// instructions afterwards it numbers them, from 1, in their Pos fields.
type checker struct {
	arch   *asm.Arch
	f      *asm.Func
	entry  *asm.Block
	params []asm.Binding
	insts  []asm.Inst
	blocks map[*asm.Block]*sourceBlock
	copyOf map[asm.Reg]asm.Reg
	sizes  map[asm.Value]bool
}

// sourceBlock is a block before allocation.
type sourceBlock struct {
	first, end int32 // in checker.insts
	params     []asm.Reg
	succs      []asm.Edge
}

func newChecker(arch *asm.Arch, f *asm.Func) *checker {
	c := &checker{
		arch: arch, f: f, params: slices.Clone(f.Params),
		blocks: map[*asm.Block]*sourceBlock{}, copyOf: map[asm.Reg]asm.Reg{}, sizes: map[asm.Value]bool{},
	}
	for _, v := range f.Values {
		c.sizes[v] = true
	}
	for _, b := range f.Blocks {
		if c.entry == nil {
			c.entry = b
		}
		source := &sourceBlock{first: int32(len(c.insts)), params: b.Params}
		for i, in := range b.Insts {
			if in.ABI != nil {
				in.ABI = &asm.ABI{Uses: slices.Clone(in.ABI.Uses), Defs: slices.Clone(in.ABI.Defs)}
			}
			if isRenaming(f, &in) {
				c.copyOf[in.Regs[0]] = in.Regs[1]
			}
			c.insts = append(c.insts, in)
			b.Insts[i].Pos = int32(len(c.insts))
		}
		for _, e := range b.Succs {
			source.succs = append(source.succs, asm.Edge{To: e.To, Args: slices.Clone(e.Args)})
		}
		source.end, c.blocks[b] = int32(len(c.insts)), source
	}
	return c
}

// original looks through copies.
func (c *checker) original(r asm.Reg) asm.Reg {
	for c.copyOf[r] != asm.NoReg {
		r = c.copyOf[r]
	}
	return r
}

// symbol says that a location holds at least the first size bytes of a value.
type symbol struct {
	value asm.Reg
	size  uint8
}

// whole is the size of a symbol that no move has cut short.
const whole = 255

// knowledge gives the symbols in each location. The lists are shared, and never changed.
type knowledge map[location][]symbol

// forget removes a value that is about to be defined anew.
func (k knowledge) forget(r asm.Reg) {
	is := func(s symbol) bool { return s.value == r }
	for l, symbols := range k {
		if slices.ContainsFunc(symbols, is) {
			k[l] = slices.DeleteFunc(slices.Clone(symbols), is)
		}
	}
}

// size returns how many bytes of a value a location is known to hold.
func (k knowledge) size(l location, r asm.Reg) uint8 {
	for _, s := range k[l] {
		if s.value == r {
			return s.size
		}
	}
	return 0
}

// meet keeps what other also knows, and reports whether anything was lost.
func (k knowledge) meet(other knowledge) (changed bool) {
	for l, symbols := range k {
		var kept []symbol
		for _, s := range symbols {
			if size := min(s.size, other.size(l, s.value)); size > 0 {
				kept = append(kept, symbol{s.value, size})
			}
		}
		if !slices.Equal(kept, symbols) {
			k[l], changed = kept, true
		}
	}
	return changed
}

// check runs the function until the knowledge at each block stops shrinking.
func (c *checker) check() error {
	start := knowledge{}
	for _, p := range c.params {
		start[p.Reg] = []symbol{{p.Value, whole}}
	}
	if c.f.Blocks[0] != c.entry {
		return fmt.Errorf("the entry block is not first")
	}
	known := map[*asm.Block]knowledge{c.entry: start}
	for stale := map[*asm.Block]bool{c.entry: true}; len(stale) > 0; {
		for _, b := range c.f.Blocks {
			if !stale[b] {
				continue
			}
			delete(stale, b)
			if err := c.propagate(b, known, stale); err != nil {
				return fmt.Errorf("block %d: %w", b.ID, err)
			}
		}
		if !slices.ContainsFunc(c.f.Blocks, func(b *asm.Block) bool { return stale[b] }) && len(stale) > 0 {
			return fmt.Errorf("a block is missing")
		}
	}
	return nil
}

// propagate runs a block and its edges, and marks the successors that must run again.
func (c *checker) propagate(b *asm.Block, known map[*asm.Block]knowledge, stale map[*asm.Block]bool) error {
	k := maps.Clone(known[b])
	if err := c.runBlock(k, b); err != nil {
		return err
	}
	for i, e := range c.blocks[b].succs {
		arriving, err := c.runEdge(maps.Clone(k), b.Succs[i].To, e)
		if err != nil {
			return fmt.Errorf("edge %d: %w", i, err)
		}
		if old := known[e.To]; old == nil {
			known[e.To], stale[e.To] = arriving, true
		} else if old.meet(arriving) {
			stale[e.To] = true
		}
	}
	return nil
}

// runEdge follows an edge, through the block of moves that it may have gained.
func (c *checker) runEdge(k knowledge, to *asm.Block, e asm.Edge) (knowledge, error) {
	if c.blocks[to] == nil {
		for i := range to.Insts[:len(to.Insts)-1] {
			if err := c.runInserted(k, &to.Insts[i]); err != nil {
				return nil, err
			}
		}
		to = to.Succs[0].To
	}
	if to != e.To {
		return nil, fmt.Errorf("it leads to the wrong block")
	}
	params, args := c.blocks[to].params, make([]asm.Reg, len(e.Args))
	for i, arg := range e.Args {
		args[i] = c.original(arg)
	}
	for l, symbols := range k {
		var next []symbol
		for _, s := range symbols {
			if !slices.Contains(params, s.value) {
				next = append(next, s)
			}
			for i, arg := range args {
				if arg == s.value && s.size >= min(c.f.Value(e.Args[i]).Size, c.f.Value(params[i]).Size) {
					next = append(next, symbol{params[i], whole})
				}
			}
		}
		k[l] = next
	}
	return k, nil
}

// runBlock runs a block, whose own instructions must all be there, in order.
func (c *checker) runBlock(k knowledge, b *asm.Block) error {
	source := c.blocks[b]
	next := source.first
	for i := range b.Insts {
		in := &b.Insts[i]
		var err error
		if in.Pos == 0 || c.isConstant(&c.insts[in.Pos-1]) {
			err = c.runInserted(k, in)
		} else {
			for next < source.end && (c.isConstant(&c.insts[next]) || isRenaming(c.f, &c.insts[next])) {
				next++
			}
			if next++; in.Pos != next {
				return fmt.Errorf("%v is out of place", in)
			}
			err = c.runOriginal(k, in)
		}
		if err != nil {
			return fmt.Errorf("%v: %w", in, err)
		}
	}
	if next != source.end || len(b.Succs) != len(source.succs) {
		return fmt.Errorf("its end is missing")
	}
	return nil
}

func (c *checker) isConstant(in *asm.Inst) bool {
	return in.Form.Is(asm.Remat) && in.Regs[0].IsVirtual() &&
		!slices.ContainsFunc(appendOperands(nil, in)[1:], func(o operand) bool { return o.value.IsVirtual() })
}
