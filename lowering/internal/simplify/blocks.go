package simplify

import "github.com/kiln/kiln/ir"

// simplifyBlocks erases unreachable blocks, and joins each block to one that jumps
// straight to it and is its only way in. It reports whether any region had many blocks.
func simplifyBlocks(root *ir.Op) (branches, changed bool) {
	root.Walk(func(op *ir.Op) {
		for _, region := range op.Regions() {
			if before := len(region.Blocks()); before > 1 {
				JoinBlocks(region)
				branches, changed = true, changed || len(region.Blocks()) < before
			}
		}
	})
	return branches, changed
}

// JoinBlocks does that to one region.
func JoinBlocks(region *ir.Region) {
	var ways ir.Table[*ir.Block, int] // into each block
	ways.Set(region.Entry(), 1)
	reachable := region.ReversePostorder()
	for _, block := range reachable {
		for _, successor := range block.Successors() {
			*ways.At(successor)++
		}
	}
	for _, block := range reachable {
		for ways.Get(block) > 0 && isJump(block.Last()) && ways.Get(block.Successors()[0]) == 1 {
			ways.Set(block.Successors()[0], 0)
			absorbSuccessor(block)
		}
	}
	region.EraseBlocks(func(block *ir.Block) bool { return ways.Get(block) == 0 })
}

// isJump reports whether a terminator does nothing but pass its operands to its one successor.
func isJump(op *ir.Op) bool {
	if len(op.Successors()) != 1 || op.Def.SuccessorArgs == nil || !op.Has(ir.Pure) {
		return false
	}
	start, end := op.Def.SuccessorArgs(op, 0)
	return end-start == len(op.Operands())
}

func absorbSuccessor(block *ir.Block) {
	jump := block.Last()
	next := jump.Successors()[0]
	for i, arg := range next.Args() {
		arg.ReplaceUses(jump.Operand(i))
	}
	jump.Erase()
	b := ir.AtEnd(block, jump.Loc)
	for op := range next.Ops() {
		b.Insert(op)
	}
}
