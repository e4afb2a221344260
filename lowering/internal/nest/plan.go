package nest

import (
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
		p.Prefetch = append(p.Prefetch, schedule.Prefetch{Operand: int(triple[0]), Loop: int(triple[1]), Distance: triple[2]})
	}
	blocks, _ := attr.Get("blocks").(ir.ArrayAttr)
	for _, block := range blocks {
		pair := ir.IntsOf(block)
		p.Blocks = append(p.Blocks, schedule.Block{Loop: int(pair[0]), Size: pair[1]})
	}
	return p
}

// edit gives the nest a copy of its plan, to be changed.
func (n *nest) edit() *plan {
	changed := *n.plan
	n.plan = &changed
	return n.plan
}
