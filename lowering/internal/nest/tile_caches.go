package nest

import (
	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/schedule"
)

// blockAttr marks the loops that tile-caches creates. None of them changes an input of its nest.
const blockAttr = "kiln.block"

// tileCaches wraps a loop around the nest for each block of its schedule:
//
//	nest { fill; matmul; relu }   =>   for %n { for %k { nest { if first {fill}; matmul; if last {relu} } } }
//
// Parallel loops may be split and reordered freely. The blocks of a reduction run
// in order and pass their partial results on through the core's output.
func tileCaches(b *ir.Builder, n *nest) bool {
	blocks, threads := n.plan.Blocks, n.plan.Threads
	if len(blocks) == 0 {
		return false
	}
	p := n.edit()
	p.Blocks, p.Threads = nil, 0
	n.emitBlocks(b, blocks, threads)
	return true
}

func (n *nest) emitBlocks(b *ir.Builder, blocks []schedule.Block, threads int) {
	if len(blocks) == 0 {
		n.emit(b)
		return
	}
	loop, step := blocks[0].Loop, blocks[0].Size
	reduction := loop >= n.parallel()
	built := blockLoop(b, n.sizes[loop], step, threads, reduction, func(b *ir.Builder, offset, size ir.Size) {
		part := n.slice(b, span{loop: loop, offset: offset, size: size, multiple: step})
		if reduction && !offset.IsStatic() {
			part.guard(b, offset, step, n.sizes[loop])
		}
		part.emitBlocks(b, blocks[1:], 0)
	})
	if built != nil {
		built.SetAttr(blockAttr, ir.UnitAttr{})
	}
}

// guard limits the stages around the core to the first and the last block of a reduction.
func (n *nest) guard(b *ir.Builder, offset ir.Size, step int64, total ir.Size) {
	and := func(earlier, condition *ir.Value) *ir.Value {
		if earlier == nil {
			return condition
		}
		return b.Value(arith.AndI, earlier, condition)
	}
	if n.core > 0 {
		n.first = and(n.first, arith.CompareSizes(b, arith.EQ, offset, ir.StaticSize(0)))
	}
	if n.core < len(n.stages)-1 {
		n.last = and(n.last, arith.CompareSizes(b, arith.SGE, affine.Add(b, offset, ir.StaticSize(step)), total))
	}
}

// blockLoop builds a loop over the blocks of 0..total, or calls body just once, and returns nil, if one block covers it.
// With atLeastOnce an empty range still has one, empty, block: a sum of no terms is started and finished all the same.
func blockLoop(b *ir.Builder, total ir.Size, step int64, threads int, atLeastOnce bool, body func(b *ir.Builder, offset, size ir.Size)) *ir.Op {
	if step == 0 || total.IsStatic() && total.Const <= step {
		body(b, ir.StaticSize(0), total)
		return nil
	}
	blocks := scf.Range{Upper: total, Step: ir.StaticSize(step)}
	if atLeastOnce {
		blocks.Upper = affine.Greatest(b, total, ir.StaticSize(1))
	}
	inside := func(b *ir.Builder, iv *ir.Value) {
		offset, size := ir.Size{Value: iv}, blocks.Step
		if !(total.IsStatic() && total.Const%step == 0 || step == 1 && !atLeastOnce) {
			size = affine.Least(b, size, affine.Sub(b, total, offset))
		}
		body(b, offset, size)
	}
	if threads > 1 {
		forall := scf.BuildForall(b, []scf.Range{blocks}, nil, func(b *ir.Builder, ivs, _ []*ir.Value) { inside(b, ivs[0]) })
		forall.SetAttr(kilnattr.Threads, ir.Int(ir.I64, int64(threads)))
		return forall.Op
	}
	return scf.BuildLoop(b, blocks.Lower, blocks.Upper, blocks.Step, inside).Op
}
