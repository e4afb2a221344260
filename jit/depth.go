package jit

import (
	"fmt"
	"math/bits"
	"sort"

	"github.com/kiln/kiln/asm"
)

// frameOverhead bounds what a frame holds besides its slots: the return
// address, saved registers and padding.
const frameOverhead = 256

// stackSizeFor returns a power of two that no call of the program can overflow,
// so that generated code needs no stack checks. A chain of calls holds each
// function once, and besides at most limit frames of recursive ones.
func stackSizeFor(p *asm.Program, limit int) (int, error) {
	recursive := mayRecurse(p)
	total, largest := int64(controlSize+frameOverhead), int64(0)
	for i, f := range p.Funcs {
		frame := int64(frameOverhead)
		for _, s := range f.Slots {
			frame += int64(s.Size) + int64(s.Align)
		}
		total += frame
		if recursive[i] {
			largest = max(largest, frame)
		}
	}
	total += int64(limit) * largest
	if total > maxStackSize {
		return 0, fmt.Errorf("the program may need %d bytes of stack, and the limit is %d", total, maxStackSize)
	}
	return max(minStackSize, 1<<bits.Len64(uint64(total-1))), nil
}

// mayRecurse marks the functions that both reach a cycle of calls and are
// reached from one. Those on a cycle are among them.
func mayRecurse(p *asm.Program) []bool {
	callees, callers := make([][]int, len(p.Funcs)), make([][]int, len(p.Funcs))
	funcAt := func(offset int64) int {
		return sort.Search(len(p.Funcs), func(i int) bool { return p.Funcs[i].Sym.Offset > offset }) - 1
	}
	for _, r := range p.Relocs {
		if r.Sym.Section == asm.Text {
			from, to := funcAt(r.Offset), funcAt(r.Sym.Offset)
			callees[from], callers[to] = append(callees[from], to), append(callers[to], from)
		}
	}
	marks := reachesCycle(callees, callers)
	for i, reached := range reachesCycle(callers, callees) {
		marks[i] = marks[i] && reached
	}
	return marks
}

// reachesCycle peels off the nodes that have no successor, until none is left to peel.
func reachesCycle(successors, predecessors [][]int) []bool {
	remains, degree := make([]bool, len(successors)), make([]int, len(successors))
	var leaves []int
	for n, s := range successors {
		if remains[n], degree[n] = len(s) > 0, len(s); !remains[n] {
			leaves = append(leaves, n)
		}
	}
	for i := 0; i < len(leaves); i++ {
		for _, n := range predecessors[leaves[i]] {
			if degree[n]--; degree[n] == 0 {
				remains[n], leaves = false, append(leaves, n)
			}
		}
	}
	return remains
}
