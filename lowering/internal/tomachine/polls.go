package tomachine

import (
	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
)

// A call in the JIT can be cancelled where it polls. A poll is a call, around which
// registers are spilled, so it goes only into loops that do much between two polls.

const (
	// unbounded stands for an amount of work that is not known.
	unbounded = 1 << 60
	// longWork is a number of ops that takes long enough to hide a poll, and tinyWork one that takes microseconds.
	longWork, tinyWork = 1 << 20, 1 << 15
	// someWork is enough to hide a poll in a loop that would otherwise run for milliseconds without one.
	someWork = 1 << 13
	// hiddenHeight is the number of nested loops of unknown length that is taken to hide a poll.
	hiddenHeight = 3
)

// work is an estimate of what running something takes.
type work struct {
	ops int64
	// height counts the loops that are nested in it.
	height int
}

// addPolls adds the polls to a machine function, and notes its work.
func (c *converter) addPolls(function *ir.Op) {
	c.workOf.Set(function, c.pollWithin(function, true).ops)
}

// isTiny reports whether a machine function ends within microseconds, and calls nothing outside.
func (c *converter) isTiny(function *ir.Op) bool { return c.workOf.Get(function) <= tinyWork }

// pollWithin adds the polls within op, which no loop surrounds if it is outermost.
func (c *converter) pollWithin(op *ir.Op, outermost bool) work {
	w := work{ops: 1}
	for _, region := range op.Regions() {
		for _, block := range region.Blocks() {
			for inner := range block.Ops() {
				part := c.pollWithin(inner, outermost && !op.Has(ir.Loop))
				w = work{min(w.ops+part.ops, unbounded), max(w.height, part.height)}
			}
			if jumpsBack(block) {
				w.ops = unbounded
				c.pollBefore(block.Last())
			}
		}
	}
	switch op.Def {
	case fn.Call:
		// A callee that is not converted yet counts as unknown.
		if callee := c.defined[op.StringAttr("callee")]; callee != nil && c.workOf.Get(callee) > 0 {
			return work{ops: c.workOf.Get(callee)}
		}
		return work{ops: unbounded}
	case scf.While:
		c.pollBefore(op.Body().Last())
		return work{unbounded, w.height + 1}
	case scf.For:
		return c.pollLoop(scf.ForOp{Op: op}, w, outermost)
	}
	return w
}

func (c *converter) pollLoop(l scf.ForOp, iteration work, outermost bool) work {
	total := work{unbounded, iteration.height + 1}
	if count, ok := l.TripCount(); ok && count < unbounded/iteration.ops {
		total.ops = max(count*iteration.ops, 1)
	}
	isLong := iteration.ops >= longWork && (iteration.ops < unbounded || iteration.height >= hiddenHeight)
	// Short iterations add up too, such as the rows of a tall matrix in one cache block.
	isLong = isLong || iteration.height > 0 && iteration.ops >= someWork && total.ops >= 16*longWork && total.ops < unbounded
	if isLong || outermost && iteration.height > 0 && total.ops >= longWork {
		c.pollBefore(l.Body().First())
	}
	return total
}

// jumpsBack reports whether a block may close a loop. Blocks were created in an order in which only such jumps go back.
func jumpsBack(block *ir.Block) bool {
	for _, next := range block.Successors() {
		if next.ID() <= block.ID() {
			return true
		}
	}
	return false
}

func (c *converter) pollBefore(op *ir.Op) {
	fn.BuildCall(ir.Before(op), c.declare(pollService, ir.FuncType(nil, nil)))
}
