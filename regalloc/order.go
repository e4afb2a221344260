package regalloc

import (
	"slices"

	"github.com/kiln/kiln/asm"
)

// loop is a cycle of the control flow graph, with the blocks that lie on it.
type loop struct {
	parent     *loop
	head       *asm.Block
	depth      int
	innermost  bool
	start, end position
	// demand is the most registers that the values defined in the loop need at once.
	demand demand
	// carried holds the registers of the head's parameters.
	carried asm.RegSet
}

func (l *loop) contains(p position) bool { return l.start <= p && p < l.end }

// headed returns the loop that starts at the block, or nil.
func (b *block) headed() *loop {
	if b.loop != nil && b.loop.head == b.Block {
		return b.loop
	}
	return nil
}

// node is a block during ordering.
type node struct {
	preds []edgeRef
	// The node's descendants in the depth-first tree have first in (first, last].
	first, last int32
	// head is the head of the innermost loop around the node, not counting a loop
	// that the node heads, or none. outermost is a shortcut up the chain of heads.
	head, outermost int32
	// The members of a loop form a list in reverse postorder.
	members, next int32
	isHead        bool
}

const none = -1

// orderBlocks puts the reachable blocks in reverse postorder, except that each
// loop is kept together, and numbers them.
func (a *allocator) orderBlocks() {
	if a.checkShape(); a.err != nil {
		return
	}
	nodes := make([]node, len(a.f.Blocks))
	preorder, postorder := a.search(nodes)
	linkBlocks(postorder, len(nodes), func(id int) *[]edgeRef { return &nodes[id].preds })
	for _, b := range slices.Backward(preorder) {
		a.findLoop(nodes, int32(b.ID))
	}
	top := int32(none)
	for _, b := range returnsLast(postorder) {
		n, list := &nodes[b.ID], &top
		if n.head != none {
			list = &nodes[n.head].members
		}
		n.next, *list = *list, int32(b.ID)
	}
	line := a.appendMembers(make([]block, 0, len(postorder)), nodes, top, nil)

	a.f.Blocks = a.f.Blocks[:len(line)]
	for i := range line {
		line[i].ID, a.f.Blocks[i] = i, line[i].Block
	}
	a.blocks = line
	linkBlocks(a.f.Blocks, len(line), func(id int) *[]edgeRef { return &line[id].preds })
	if len(line[0].preds) > 0 || len(line[0].Params) > 0 {
		a.fail("the entry block has a predecessor or a parameter")
	}
}

// returnsLast rearranges a postorder so that its reverse ends with the blocks
// that return. Most of those report failures, and should not be in the way.
func returnsLast(postorder []*asm.Block) []*asm.Block {
	last := 0
	for last < len(postorder) && len(postorder[last].Succs) == 0 {
		last++
	}
	order := make([]*asm.Block, 0, len(postorder))
	for _, b := range postorder[last:] {
		if len(b.Succs) == 0 {
			order = append(order, b)
		}
	}
	for i, b := range postorder {
		if i < last || len(b.Succs) > 0 {
			order = append(order, b)
		}
	}
	return order
}

// checkShape makes sure that each block's last instruction fits its edges.
func (a *allocator) checkShape() {
	if len(a.f.Blocks) == 0 {
		a.fail("the function has no block")
	}
	for i, b := range a.f.Blocks {
		b.ID = i
	}
	ends := [...]asm.Flags{asm.IsReturn, asm.IsJump, asm.IsBranch}
	for i, b := range a.f.Blocks {
		if len(b.Insts) == 0 && len(b.Succs) == 0 && i > 0 {
			continue // never filled; search complains if it can be reached
		}
		if len(b.Insts) == 0 || len(b.Succs) >= len(ends) || !b.Insts[len(b.Insts)-1].Form.Is(ends[len(b.Succs)]) {
			a.fail("block %d does not end in an instruction that fits its %d successors", i, len(b.Succs))
		}
		for _, e := range b.Succs {
			if len(e.Args) != len(e.To.Params) || len(e.To.Insts) == 0 {
				a.fail("block %d passes %d values to block %d, which takes %d and has %d instructions",
					i, len(e.Args), e.To.ID, len(e.To.Params), len(e.To.Insts))
			}
		}
	}
}

// search walks the graph depth first. Of two successors it takes the later one
// first, so that reverse postorder stays close to the order that was given.
func (a *allocator) search(nodes []node) (preorder, postorder []*asm.Block) {
	preorder = make([]*asm.Block, 0, len(nodes))
	postorder = make([]*asm.Block, 0, len(nodes))
	var stack []*asm.Block
	for next := a.f.Blocks[0]; next != nil || len(stack) > 0; {
		if next != nil {
			preorder, stack = append(preorder, next), append(stack, next)
			nodes[next.ID] = node{first: int32(len(preorder)), head: none, outermost: int32(next.ID), members: none}
		}
		top := stack[len(stack)-1]
		next = nil
		for _, e := range top.Succs {
			if nodes[e.To.ID].first == 0 && (next == nil || e.To.ID > next.ID) {
				next = e.To
			}
		}
		if next == nil {
			nodes[top.ID].last = int32(len(preorder))
			postorder, stack = append(postorder, top), stack[:len(stack)-1]
		}
	}
	return preorder, postorder
}

// linkBlocks lists, for each id below a limit, the block's predecessors among
// the given blocks, in their order.
func linkBlocks(from []*asm.Block, ids int, preds func(id int) *[]edgeRef) {
	counts := make([]int32, ids)
	for _, b := range from {
		for _, e := range b.Succs {
			counts[e.To.ID]++
		}
	}
	refs := make([]edgeRef, 2*len(from))
	for i, n := range counts {
		*preds(i), refs = refs[:0:n], refs[n:]
	}
	for _, b := range from {
		for i, e := range b.Succs {
			list := preds(e.To.ID)
			*list = append(*list, edgeRef{int32(b.ID), int32(i)})
		}
	}
}

// findLoop collects the descendants of head that lead back to it. Inner loops
// are found first, and are then stepped over as single nodes.
func (a *allocator) findLoop(nodes []node, head int32) {
	h := &nodes[head]
	descends := func(n int32) bool { return h.first <= nodes[n].first && nodes[n].first <= h.last }
	work := make([]int32, 0, 16)
	for _, p := range h.preds {
		if descends(p.from) {
			h.isHead, work = true, append(work, p.from)
		}
	}
	for len(work) > 0 {
		n := outermost(nodes, work[len(work)-1])
		if work = work[:len(work)-1]; n == head {
			continue
		}
		nodes[n].head, nodes[n].outermost = head, head
		for _, p := range nodes[n].preds {
			if descends(p.from) {
				work = append(work, p.from)
			} else {
				a.irreducible = true
			}
		}
	}
}

// outermost returns the head of the largest loop found so far around n, or n.
func outermost(nodes []node, n int32) int32 {
	for nodes[n].outermost != n {
		nodes[n].outermost = nodes[nodes[n].outermost].outermost
		n = nodes[n].outermost
	}
	return n
}

// appendMembers lays out a list of blocks and inner loops that lie in the loop around.
func (a *allocator) appendMembers(line []block, nodes []node, list int32, around *loop) []block {
	for n := list; n != none; n = nodes[n].next {
		b := block{Block: a.f.Blocks[n], loop: around}
		if len(line) > 0 {
			b.start = line[len(line)-1].end
		}
		b.end = b.start + 1 + position(len(b.Insts))
		b.Depth, b.LoopHead = around.nesting(), false
		if !nodes[n].isHead {
			line = append(line, b)
			continue
		}
		if around != nil {
			around.innermost = false
		}
		b.Depth++
		b.loop = &loop{parent: around, head: b.Block, depth: b.Depth, innermost: true, start: b.start}
		line = a.appendMembers(append(line, b), nodes, nodes[n].members, b.loop)
		b.loop.end, b.LoopHead = line[len(line)-1].end, b.loop.innermost
	}
	return line
}

// nesting returns the depth of a loop, which is zero for no loop.
func (l *loop) nesting() int {
	if l == nil {
		return 0
	}
	return l.depth
}
