package regalloc

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/asm"
)

var seeds = flag.Int("seeds", 600, "how many random functions to allocate")

// generator makes a random function: any graph, reducible or not, whose blocks
// read values from the blocks that dominate them.
type generator struct {
	*builder
	*rand.Rand
	visible [2][]asm.Reg
}

func randomFunc(seed uint64, blocks int) *asm.Func {
	g := generator{builder: newBuilder(), Rand: rand.New(rand.NewPCG(seed, 1))}
	g.makeGraph(blocks)
	idom := dominators(g.Func)
	scopes := make([][2][]asm.Reg, blocks)
	for i, b := range g.Blocks {
		g.at = b
		if i == 0 {
			for _, r := range []asm.Reg{r1, r0, v0} {
				g.Params = append(g.Params, asm.Binding{Value: g.define(r.Class()), Reg: r})
			}
		} else {
			g.visible = [2][]asm.Reg{slices.Clone(scopes[idom[i]][gpr]), slices.Clone(scopes[idom[i]][vec])}
		}
		for _, p := range b.Params {
			g.visible[g.Value(p).Class] = append(g.visible[g.Value(p).Class], p)
		}
		for range g.IntN(1 + 200/(blocks+10)) {
			g.instruction()
		}
		g.terminator()
		scopes[i] = g.visible
	}
	g.Shuffle(blocks-1, func(i, j int) { g.Blocks[i+1], g.Blocks[j+1] = g.Blocks[j+1], g.Blocks[i+1] })
	return g.Func
}

// makeGraph gives each block an edge from an earlier one, and adds others at random.
func (g *generator) makeGraph(blocks int) {
	params := 1 + g.IntN(14)
	for i := 1; i < blocks; i++ {
		b := g.NewBlock()
		for range g.IntN(params) {
			b.Params = append(b.Params, g.reg(asm.Class(g.IntN(2))))
		}
		from := g.Blocks[max(0, i-1-g.IntN(5)/3)]
		if len(from.Succs) == 2 {
			from = g.Blocks[i-1]
		}
		from.Succs = append(from.Succs, asm.Edge{To: b})
	}
	reach, onlySelf := 2+g.IntN(8), g.IntN(3) == 0
	for i, b := range g.Blocks {
		for blocks > 1 && len(b.Succs) < 2 && g.IntN(3) > 0 {
			to := i + g.IntN(2*reach) - reach
			if onlySelf {
				to = max(to, i)
			}
			b.Succs = append(b.Succs, asm.Edge{To: g.Blocks[min(max(to, 1), blocks-1)]})
		}
	}
}

// dominators returns each block's immediate dominator. It relies on every block
// having a predecessor with a smaller id.
func dominators(f *asm.Func) []int {
	idom := slices.Repeat([]int{-1}, len(f.Blocks))
	for changed := true; changed; {
		changed = false
		for _, b := range f.Blocks {
			for _, e := range b.Succs {
				x, y := b.ID, idom[e.To.ID]
				for y >= 0 && x != y {
					x, y = min(x, y), idom[max(x, y)]
				}
				changed = changed || idom[e.To.ID] != x
				idom[e.To.ID] = x
			}
		}
	}
	return idom
}

func (g *generator) define(c asm.Class) asm.Reg {
	r := g.NewReg(c, 4<<g.IntN(2+2*int(c)))
	g.visible[c] = append(g.visible[c], r)
	return r
}

func (g *generator) pick(c asm.Class) asm.Reg {
	list := g.visible[c]
	if g.IntN(2) == 0 {
		list = list[max(0, len(list)-4):]
	}
	return list[g.IntN(len(list))]
}

func (g *generator) instruction() {
	if g.IntN(15) == 0 {
		abi := &asm.ABI{}
		for _, r := range []asm.Reg{r2, r0, v0, r1, v0 + 1}[:g.IntN(6)] {
			abi.Uses = append(abi.Uses, asm.Binding{Value: g.pick(r.Class()), Reg: r})
		}
		abi.Defs = []asm.Binding{{Value: g.define(gpr), Reg: r0}}
		g.add(asm.Inst{Form: opCall, ABI: abi})
		return
	}
	in := asm.Inst{Form: assorted[g.IntN(len(assorted))]}
	if in.Form.Name == "load" || in.Form.Name == "store" {
		in.Mem = asm.Mem{Base: g.pick(gpr), Index: g.pick(gpr)}
	}
	for _, outputs := range []bool{false, true} {
		for i, o := range in.Form.Operands {
			if o.Role.Writes() && outputs {
				in.Regs[i] = g.define(o.Class)
			} else if !o.Role.Writes() && !outputs {
				in.Regs[i] = g.pick(o.Class)
			}
		}
	}
	g.add(in)
}

func (g *generator) terminator() {
	switch len(g.at.Succs) {
	case 0:
		g.add(asm.Inst{Form: opReturn, ABI: &asm.ABI{Uses: []asm.Binding{{Value: g.pick(gpr), Reg: r0}}}})
	case 1:
		g.add(asm.Inst{Form: opJump})
	case 2:
		g.add(asm.Inst{Form: opBranch, Regs: asm.Regs{g.pick(gpr), g.pick(gpr)}})
	}
	for i, e := range g.at.Succs {
		g.at.Succs[i].Args = times(len(e.To.Params), func(j int) asm.Reg { return g.pick(g.Value(e.To.Params[j]).Class) })
	}
}

func TestRandomControlFlow(t *testing.T) {
	for seed := range *seeds {
		blocks, arch := 1+seed%17, toyArch(4+seed%5, 4+seed%3)
		f := randomFunc(uint64(seed), blocks)
		c := newChecker(arch, f)
		// With a low limit, values count as too long-lived to have holes.
		_, err := run(arch, f, []int{searchLimit, 0, searchLimit, 3}[seed%4])
		if err == nil {
			err = c.check()
		}
		if err != nil {
			t.Fatalf("seed %d: %v\nbefore:\n%v\nafter:\n%v", seed, err, randomFunc(uint64(seed), blocks), f)
		}
	}
}

func TestSameInputSameOutput(t *testing.T) {
	for seed := range uint64(20) {
		f, g := randomFunc(seed, 12), randomFunc(seed, 12)
		require.NoError(t, Allocate(toyArch(5, 4), f))
		require.NoError(t, Allocate(toyArch(5, 4), g))
		require.Equal(t, f.String(), g.String())
	}
}
