package counted

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/cf"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/simplify"
)

// Passes lists the package's passes.
var Passes = []*ir.Pass{{Name: "lift-cf-to-scf", Summary: "Finds loops and conditions in plain branches, and counted loops among those.", Run: liftBranches}}

// deepest bounds how far the new ops are nested, and so the rounds of the search.
const deepest = 32

// liftBranches undoes convert-scf-to-cf, from the inside out. Two ways that part and meet again become an scf.if, and a way
// back to a test an scf.while. Each then is part of a straight block. Branches of any other shape stay as they are.
func liftBranches(module *ir.Op, _ ir.Options) error {
	module.WalkPost(func(op *ir.Op) {
		for _, region := range op.Regions() {
			for round := 0; round < deepest && len(region.Blocks()) > 1; round++ {
				if !liftInnermost(region) {
					break
				}
			}
		}
	})
	for _, loop := range slices.Backward(module.Collect(scf.While)) {
		count(loop)
	}
	return nil
}

// liftInnermost reports whether it has changed the region.
func liftInnermost(region *ir.Region) (changed bool) {
	simplify.JoinBlocks(region)
	l := lifter{}
	for _, block := range region.Blocks() {
		for _, successor := range block.Successors() {
			*l.entries.At(successor)++
		}
	}
	for _, block := range region.Blocks() {
		if branch := block.Last(); branch != nil && branch.Def == cf.CondBr {
			changed = l.liftLoop(branch) || l.liftCondition(branch) || changed
		}
	}
	region.EraseBlocks(func(block *ir.Block) bool { return block.First() == nil })
	simplify.JoinBlocks(region)
	return changed
}

type lifter struct {
	entries ir.Table[*ir.Block, int] // the branches to each block
	isNew   ir.Table[*ir.Block, bool]
}

// A way leads from one side of a branch to a block, perhaps through another that lies on no other way.
type way struct {
	branch  *ir.Op
	side    int
	through *ir.Block
}

func (w way) end() *ir.Block {
	if w.through != nil {
		return w.through.Successors()[0]
	}
	return w.branch.Successors()[w.side]
}

// follow moves the ops on a way to a builder, and returns what it passes to its end.
func (w way) follow(b *ir.Builder) []*ir.Value {
	passed := slices.Clone(cf.Passed(w.branch, w.side))
	if w.through == nil {
		return passed
	}
	return b.Inline(w.through, passed...)
}

// ways lists those of one side of a branch, the longer first.
func (l *lifter) ways(branch *ir.Op, side int) []way {
	next := branch.Successors()[side]
	if l.entries.Get(next) == 1 && !l.isNew.Get(next) && next.Last().Def == cf.Br && next != branch.Block() && isMovable(next) {
		return []way{{branch, side, next}, {branch, side, nil}}
	}
	return []way{{branch, side, nil}}
}

// isMovable reports whether a block's ops mean the same within a region. Memory on the stack would be freed at its end.
func isMovable(block *ir.Block) bool {
	for op := range block.Ops() {
		if op.Find(func(inner *ir.Op) bool { return inner.Def == memref.Alloca }) != nil {
			return false
		}
	}
	return true
}

// jump ends a branch's block with a plain one instead.
func (l *lifter) jump(branch *ir.Op, to *ir.Block, passed []*ir.Value) {
	l.isNew.Set(branch.Block(), true)
	cf.BuildBr(ir.Before(branch), to, passed...)
	branch.Erase()
}

func (l *lifter) liftCondition(branch *ir.Op) bool {
	for _, then := range l.ways(branch, 0) {
		for _, otherwise := range l.ways(branch, 1) {
			if join := then.end(); join == otherwise.end() {
				l.jump(branch, join, scf.BuildIf(ir.Before(branch), branch.Operand(0), then.follow, otherwise.follow).Results())
				return true
			}
		}
	}
	return false
}

func (l *lifter) liftLoop(branch *ir.Op) bool {
	header := branch.Block()
	for side := range 2 {
		for _, back := range l.ways(branch, side) {
			if back.end() == header && branch.Successors()[1-side] != header && isMovable(header) {
				l.buildLoop(back)
				return true
			}
		}
	}
	return false
}

// buildLoop makes the ops of a loop's header the test of an scf.while, and those on the way back its body. The header then holds just that.
func (l *lifter) buildLoop(back way) {
	branch, header := back.branch, back.branch.Block()
	var ops []*ir.Op
	defined := slices.Clone(header.Args())
	for op := header.First(); op != branch; op = op.Next() {
		ops, defined = append(ops, op), append(defined, op.Results()...)
	}
	// What the body or the rest of the function uses must be passed on by the test.
	var escaping []*ir.Value
	var inside, outside [][]*ir.Use
	for _, v := range defined {
		var within, beyond []*ir.Use
		for use := range v.Uses() {
			if user := header.AncestorOf(use.Op()); user != nil && user != branch || use == branch.Use(0) {
				within = append(within, use)
			} else {
				beyond = append(beyond, use)
			}
		}
		if inside = append(inside, within); beyond != nil {
			escaping, outside = append(escaping, v), append(outside, beyond)
		}
	}
	var bodyArgs []*ir.Value
	loop := scf.BuildWhile(ir.Before(branch), header.Args(), func(b *ir.Builder, args []*ir.Value) (*ir.Value, []*ir.Value) {
		for i, arg := range args {
			for _, use := range inside[i] {
				use.Set(arg)
			}
			if at := slices.Index(escaping, header.Arg(i)); at >= 0 {
				escaping[at] = arg
			}
		}
		for _, op := range ops {
			b.Insert(op)
		}
		if back.side == 1 {
			return arith.Not(b, branch.Operand(0)), escaping
		}
		return branch.Operand(0), escaping
	}, func(b *ir.Builder, args []*ir.Value) []*ir.Value {
		bodyArgs = args
		for i, uses := range outside {
			for _, use := range uses {
				use.Set(args[i])
			}
		}
		return back.follow(b)
	})
	for i, arg := range bodyArgs {
		for _, use := range slices.Collect(arg.Uses()) {
			if !loop.Contains(use.Op()) {
				use.Set(loop.Result(i))
			}
		}
	}
	*l.entries.At(header)--
	l.jump(branch, branch.Successors()[1-back.side], cf.Passed(branch, 1-back.side))
}
