package asm

import "sort"

// StackBound returns the most stack that a call of the encoded program can use,
// not counting outside functions. A chain of calls holds each function once, and
// besides at most recursionLimit frames of recursive ones.
func (p *Program) StackBound(recursionLimit int) int64 {
	var total, largest int64
	for i, recursive := range p.mayRecurse() {
		total += p.Funcs[i].FrameSize
		if recursive {
			largest = max(largest, p.Funcs[i].FrameSize)
		}
	}
	return total + int64(recursionLimit)*largest
}

// mayRecurse marks the functions that both reach a cycle of calls and are
// reached from one. Those on a cycle are among them.
func (p *Program) mayRecurse() []bool {
	callees, callers := make([][]int, len(p.Funcs)), make([][]int, len(p.Funcs))
	funcAt := func(offset int64) int {
		return sort.Search(len(p.Funcs), func(i int) bool { return p.Funcs[i].Sym.Offset > offset }) - 1
	}
	for _, r := range p.Relocs {
		if r.Sym.Section == Text {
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
