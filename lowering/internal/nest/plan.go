package nest

import (
	"slices"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/schedule"
)

// plan is the part of a nest's schedule that is still to be carried out. It is never changed once attached.
type plan struct {
	schedule.Schedule
	// lanes is the number of elements in a vector.
	lanes int64
	// group is [schedule.Problem.Group] until the operands are packed for it.
	group int64
	// tails gives, for each loop, the size of the one register tile that is not
	// full, or ir.Dynamic if that is unknown. A block whose size is a run-time
	// minimum thus still needs code for only two sizes of tile.
	tails []int64
}

func toInts(values []int) ir.IntsAttr {
	wide := make([]int64, len(values))
	for i, v := range values {
		wide[i] = int64(v)
	}
	return ir.Ints(wide...)
}

func fromInts(attr ir.Attr) []int {
	wide := ir.IntsOf(attr)
	values := make([]int, len(wide))
	for i, v := range wide {
		values[i] = int(v)
	}
	return values
}

func (p *plan) attr() ir.DictAttr {
	number := func(n int) ir.Attr { return ir.Int(ir.I64, int64(n)) }
	blocks := make(ir.ArrayAttr, len(p.Blocks))
	for i, block := range p.Blocks {
		blocks[i] = ir.Ints(int64(block.Loop), block.Size)
	}
	prefetches := make(ir.ArrayAttr, len(p.Prefetch))
	for i, ahead := range p.Prefetch {
		prefetches[i] = ir.Ints(int64(ahead.Operand), int64(ahead.Loop), ahead.Distance)
	}
	return ir.DictAttr{
		{Name: "blocks", Value: blocks},
		{Name: "group", Value: number(int(p.group))},
		{Name: "lanes", Value: number(int(p.lanes))},
		{Name: "order", Value: toInts(p.Order)},
		{Name: "pack", Value: toInts(p.Pack)},
		{Name: "prefetch", Value: prefetches},
		{Name: "tails", Value: ir.Ints(p.tails...)},
		{Name: "threads", Value: number(p.Threads)},
		{Name: "tile", Value: ir.Ints(p.Tile...)},
		{Name: "unroll", Value: number(p.Unroll)},
		{Name: "vector", Value: number(p.Vector)},
	}
}

// readPlan is the inverse of [plan.attr], or returns nil.
func readPlan(attr ir.DictAttr) *plan {
	number := func(name string) int64 {
		n, _ := attr.Get(name).(ir.IntAttr)
		return n.Value
	}
	p := &plan{lanes: number("lanes"), group: number("group"), tails: ir.IntsOf(attr.Get("tails"))}
	p.Order, p.Pack, p.Tile = fromInts(attr.Get("order")), fromInts(attr.Get("pack")), ir.IntsOf(attr.Get("tile"))
	p.Threads, p.Unroll, p.Vector = int(number("threads")), int(number("unroll")), int(number("vector"))
	prefetches, _ := attr.Get("prefetch").(ir.ArrayAttr)
	for _, ahead := range prefetches {
		triple := ir.IntsOf(ahead)
		if len(triple) != 3 {
			return nil
		}
		p.Prefetch = append(p.Prefetch, schedule.Prefetch{Operand: int(triple[0]), Loop: int(triple[1]), Distance: triple[2]})
	}
	blocks, _ := attr.Get("blocks").(ir.ArrayAttr)
	for _, block := range blocks {
		pair := ir.IntsOf(block)
		if len(pair) != 2 {
			return nil
		}
		p.Blocks = append(p.Blocks, schedule.Block{Loop: int(pair[0]), Size: pair[1]})
	}
	return p
}

// fits reports whether every number of the plan is in range for the nest, since a file may have been written by hand.
func (p *plan) fits(n *nest) bool {
	loops, operands := len(n.sizes), len(n.stages[n.core].operands)
	below := func(i, limit int) bool { return i >= 0 && i < limit }
	ok := len(p.Tile) == loops && len(p.tails) == loops && below(p.Vector+1, loops+1) && below(p.Unroll, schedule.MaxUnroll+1) &&
		below(int(p.lanes)-1, 64) && below(int(p.group), 5) && len(p.Order) == n.parallel() && (p.Threads <= 1 || len(p.Blocks) > 0)
	for i, loop := range p.Order {
		ok = ok && below(loop, len(p.Order)) && !slices.Contains(p.Order[:i], loop)
	}
	for loop, size := range p.Tile {
		ok = ok && below(int(size)-1, schedule.MaxTilePoints) && (p.tails[loop] == ir.Dynamic || below(int(p.tails[loop]), int(size)))
	}
	for _, block := range p.Blocks {
		ok = ok && below(block.Loop, loops) && block.Size >= 0
	}
	for _, ahead := range p.Prefetch {
		ok = ok && below(ahead.Loop, loops) && below(ahead.Operand, operands)
	}
	ok = ok && (p.group <= 1 || n.stages[n.core].inputs >= 4-len(p.Pack)) // see [nest.takeSpares]
	return ok && !slices.ContainsFunc(p.Pack, func(operand int) bool { return !below(operand, operands) })
}

// edit gives the nest a copy of its plan, to be changed.
func (n *nest) edit() *plan {
	changed := *n.plan
	n.plan = &changed
	return n.plan
}
