package nest

import (
	"slices"

	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
)

// The attributes of a nest's scf.execute_region.
const (
	coreAttr      = "kiln.core"
	transientAttr = "kiln.transient"
	scheduleAttr  = "kiln.schedule"
)

// nest is a core op with the ops that run before and after it on each element of its output.
type nest struct {
	stages []stage
	core   int
	// sizes has the parallel loops, which all stages share, and then the core's reductions.
	sizes []ir.Size
	// A nest that covers only a block of the reduction starts its result if first
	// holds, and finishes it if last does. Nil stands for true.
	first, last *ir.Value
	// transient has bit i set if nothing outside the nest reads the core's output i.
	transient int64
	plan      *plan
	op        *ir.Op // that it was read from
}

// parallel returns the number of parallel loops.
func (n *nest) parallel() int {
	output, count := n.stages[n.core].outputs()[0], 0
	for count < len(n.sizes) && output.index.UsesDim(count) {
		count++
	}
	return count
}

func (n *nest) reduces() bool { return n.parallel() < len(n.sizes) }

func (n *nest) clone() *nest {
	c := *n
	c.stages, c.sizes = slices.Clone(n.stages), slices.Clone(n.sizes)
	for i := range c.stages {
		c.stages[i] = c.stages[i].clone()
	}
	return &c
}

// replace puts to in place of each operand that is the same as from.
func (n *nest) replace(from, to operand) {
	for i := range n.stages {
		n.stages[i] = n.stages[i].replacing(from, to)
	}
}

// renumber applies [stage.renumbered] to every stage. Parallel loops must stay in front of the reductions.
func (n *nest) renumber(b *ir.Builder, to []int) {
	output := n.stages[n.core].outputs()[0]
	parallel, sizes := 0, make([]ir.Size, slices.Max(append([]int{-1}, to...))+1)
	for d, loop := range to {
		if loop >= 0 {
			if sizes[loop] = n.sizes[d]; output.index.UsesDim(d) {
				parallel++
			}
		}
	}
	for i, s := range n.stages {
		if i == n.core {
			n.stages[i] = s.renumbered(to, len(sizes)).trimmed(b, s, sizes)
		} else {
			n.stages[i] = s.renumbered(to[:s.loops()], parallel).trimmed(b, s, sizes)
		}
	}
	n.sizes = sizes
}

// emit creates the nest's op.
func (n *nest) emit(b *ir.Builder) *ir.Op {
	attrs := []ir.NamedAttr{{Name: coreAttr, Value: ir.Int(ir.I64, int64(n.core))}}
	if n.transient != 0 {
		attrs = append(attrs, ir.NamedAttr{Name: transientAttr, Value: ir.Int(ir.I64, n.transient)})
	}
	if n.plan != nil {
		attrs = append(attrs, ir.NamedAttr{Name: scheduleAttr, Value: n.plan.attr()})
	}
	op := b.Create(ir.State{Def: scf.ExecuteRegion, Attrs: attrs})
	op.Loc = n.stages[n.core].loc
	inner := ir.AtEnd(op.Region(0).AddBlock(), op.Loc)
	for i, s := range n.stages {
		switch emit := func(b *ir.Builder) { s.emit(b) }; {
		case i < n.core && !s.everyBlock:
			branch(inner, n.first, emit, nil)
		case i > n.core:
			branch(inner, n.last, emit, nil)
		default:
			emit(inner)
		}
	}
	inner.Op(scf.Yield)
	return op
}

// branch builds an if without results, or just its first arm if the condition is nil.
func branch(b *ir.Builder, condition *ir.Value, then, otherwise func(*ir.Builder)) {
	if condition == nil {
		then(b)
		return
	}
	arm := func(build func(*ir.Builder)) scf.Branch {
		if build == nil {
			return nil
		}
		return func(b *ir.Builder) []*ir.Value {
			build(b)
			return nil
		}
	}
	scf.BuildIf(b, condition, arm(then), arm(otherwise))
}

func isNest(op *ir.Op) bool { return op.Def == scf.ExecuteRegion && op.Attr(coreAttr) != nil }

func nestOps(module *ir.Op) []*ir.Op {
	return slices.DeleteFunc(module.Collect(scf.ExecuteRegion), func(op *ir.Op) bool { return !isNest(op) })
}

// readNest is the inverse of [nest.emit]. The builder is for the ops that compute dynamic sizes.
func readNest(b *ir.Builder, op *ir.Op) (*nest, error) {
	n := &nest{core: int(op.IntAttr(coreAttr)), transient: op.IntAttr(transientAttr), op: op}
	for inner := op.Body().First(); inner.Next() != nil; inner = inner.Next() {
		generic := inner
		if inner.Def == scf.If {
			if generic = inner.Body().First(); len(n.stages) < n.core {
				n.first = inner.Operand(0)
			} else {
				n.last = inner.Operand(0)
			}
		}
		view, ok := linalg.View(generic)
		if !ok || !view.OnMemRefs() {
			return nil, generic.Errorf("cannot be a stage of a nest, which holds only linalg ops on memrefs")
		}
		if len(n.stages) == n.core {
			n.sizes = view.Sizes(b)
		}
		s := stageOf(generic)
		s.everyBlock = len(n.stages) < n.core && n.first != nil && generic == inner
		n.stages = append(n.stages, s)
	}
	if n.core < 0 || n.core >= len(n.stages) {
		return nil, op.Errorf("has %d stages, so %s cannot be %d", len(n.stages), coreAttr, n.core)
	}
	if attr, ok := op.Attr(scheduleAttr).(ir.DictAttr); ok {
		if n.plan = readPlan(attr); n.plan == nil || !n.plan.fits(n) {
			return nil, op.Errorf("has a %s that does not fit its %d loops", scheduleAttr, len(n.sizes))
		}
	}
	return n, nil
}
