package nest

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
	"github.com/kiln/kiln/lowering/schedule"
)

// packOperands copies the block of each packed operand to scratch memory, in the order in which the register tiles read it:
//
//	matmul(%a, %b)   =>   copy %b[k, n] to %p[n floordiv 16, k, n mod 16]; matmul(%a, %p)
//
// The copy is a nest like any other. It goes outside the cache loops that do not move
// through the operand, which is legal because none of them writes to an input.
func packOperands(module *ir.Op, options ir.Options) error {
	var relieved []*ir.Op // functions that may no longer need a constant
	err := eachScheduled(func(b *ir.Builder, n *nest) bool {
		if n.plan.group > 1 && n.stages[n.core].inputs > 2 {
			function := n.op
			for !function.Has(ir.Isolated) {
				function = function.Parent()
			}
			relieved = append(relieved, function)
		}
		return packNest(b, n)
	})(module, options)
	dropUnusedArguments(module, slices.Compact(relieved))
	return err
}

func packNest(b *ir.Builder, n *nest) bool {
	if len(n.plan.Pack) == 0 && n.plan.group <= 1 {
		return false
	}
	var spares []operand
	if n.plan.group > 1 {
		spares = n.takeSpares()
	}
	operands, form := n.plan.Pack, n.plannedForm()
	p := n.edit()
	p.Pack, p.group = nil, 1
	for i := range 2 {
		if form.group > 1 && !slices.Contains(operands, i) {
			spares = n.useConstantGroups(b, i, form, spares)
		}
	}
	for _, i := range operands {
		anchor := n.op
		for loop := anchor.Parent(); loop.Attr(blockAttr) != nil && !loop.Defines(n.stages[n.core].operands[i].value); loop = loop.Parent() {
			anchor = loop
		}
		var scratch []*ir.Value
		if form.group > 1 {
			scratch = n.packGroups(ir.Before(anchor), i, form)
		} else {
			scratch = append(scratch, n.pack(ir.Before(anchor), i))
		}
		for _, buffer := range scratch {
			memref.BuildDealloc(ir.After(anchor), buffer)
		}
	}
	if core := &n.stages[n.core]; form.group > 1 {
		core.body = newStage(b, core.operands, form.build).body
	}
	n.emit(b)
	return true
}

// layout is the packed form of one operand, over the loops that move through it.
type layout struct {
	loops  []int // of the nest, in order
	source operand
	sizes  []ir.Size
	index  *ir.AffineMap
}

// packedLayout puts the operand's loops in the nest's order. The vector loop is split
// in two: whole panels go before the reductions, and the lanes of a panel last.
func (n *nest) packedLayout(b *ir.Builder, o operand) layout {
	var l layout
	var parallel, reductions, lanes []*ir.AffineExpr
	for loop := range n.sizes {
		dim := o.index.Position(loop)
		if dim < 0 {
			continue
		}
		e := ir.DimExpr(len(l.loops))
		l.loops, l.sizes = append(l.loops, loop), append(l.sizes, memref.BuildDim(b, o.value, dim))
		switch width := n.plan.Tile[loop]; {
		case loop >= n.parallel():
			reductions = append(reductions, e)
		case loop == n.plan.Vector && width > 1:
			lanes = []*ir.AffineExpr{e.FloorDiv(width), e.Mod(width)}
		default:
			parallel = append(parallel, e)
		}
	}
	if lanes != nil {
		parallel, reductions = append(parallel, lanes[0]), append(reductions, lanes[1])
	}
	l.source = l.over(o)
	l.index = ir.Map(len(l.loops), append(parallel, reductions...)...)
	return l
}

// over returns an operand of the nest over the layout's loops, which are all that it moves along.
func (l layout) over(o operand) operand {
	to := make([]*ir.AffineExpr, o.index.Dims)
	for i, loop := range l.loops {
		to[loop] = ir.DimExpr(i)
	}
	return operand{o.value, o.index.Replace(to, nil, len(l.loops), 0)}
}

// shape returns the sizes of the packed buffer.
func (l layout) shape(b *ir.Builder) []ir.Size {
	shape := make([]ir.Size, len(l.index.Results))
	for dim, e := range l.index.Results {
		switch e.Kind {
		case ir.AffineDim:
			shape[dim] = l.sizes[e.Value]
		case ir.AffineFloorDiv:
			shape[dim] = affine.CeilDiv(b, l.sizes[e.Left.Value], ir.StaticSize(e.Right.Value))
		default:
			shape[dim] = ir.StaticSize(e.Right.Value)
		}
	}
	return shape
}

// in returns the packed buffer as an operand of the nest.
func (l layout) in(n *nest, buffer *ir.Value) operand {
	return operand{buffer, l.index.Compose(ir.ProjectionMap(len(n.sizes), l.loops...))}
}

func (n *nest) pack(b *ir.Builder, i int) *ir.Value {
	core := &n.stages[n.core]
	l, prepared := n.packedLayout(b, core.operands[i]), core.preparation(i)
	scratch := allocBlock(b, prepared.result.Type(), l.shape(b))
	operands := []operand{l.source}
	for _, other := range prepared.others {
		operands = append(operands, l.over(core.operands[other]))
	}
	n.emitPacking(b, l, newStage(b, append(operands, operand{scratch, l.index}), func(b *ir.Builder, elements []*ir.Value) *ir.Value {
		var m ir.Mapping
		for k, input := range append([]int{i}, prepared.others...) {
			m.Set(core.body.Arg(input), elements[k])
		}
		for _, op := range prepared.ops {
			b.Clone(op, &m)
		}
		return m.Value(prepared.result)
	}))
	// The nest's op is about to be replaced, so its body may be changed in place.
	core.operands[i] = l.in(n, scratch)
	core.body.Arg(i).SetType(prepared.result.Type())
	prepared.result.ReplaceUses(core.body.Arg(i))
	for _, op := range slices.Backward(prepared.ops) {
		if !op.IsUsed() {
			op.Erase()
		}
	}
	return ir.Root(scratch)
}

// These keep a block that is far larger than its dynamic loops from costing memory: above them, the real size is allocated.
const (
	largestBound    = 1 << 13 // of one dimension
	largestElements = 1 << 22
)

// allocBlock allocates a buffer of the given shape. Where a size has a constant bound the
// buffer is that large, and what is returned a view of it, so that its strides are constants.
func allocBlock(b *ir.Builder, elem *ir.Type, shape []ir.Size) *ir.Value {
	bounds, elements := slices.Clone(shape), int64(1)
	for dim, size := range slices.Backward(shape) {
		if bound, ok := upperBound(size); ok && bound <= largestBound && bound*elements <= largestElements {
			bounds[dim], elements = ir.StaticSize(bound), elements*max(bound, 1)
		}
	}
	buffer := memref.BuildAllocSizes(b, elem, bounds...)
	if slices.Equal(bounds, shape) {
		return buffer
	}
	return memref.BuildSubView(b, buffer, memref.Box(make([]ir.Size, len(shape)), shape))
}

// upperBound sees through the size of a block, min(constant, …), and through a rounded-up quotient of one.
func upperBound(size ir.Size) (int64, bool) {
	if size.IsStatic() {
		return size.Const, true
	}
	op := size.Value.Op()
	if op == nil || op.Def != affine.Min && op.Def != affine.Apply {
		return 0, false
	}
	for _, e := range affine.MapOf(op).Results {
		if e.Kind == ir.AffineConst {
			return e.Value, true
		}
		if e.Kind == ir.AffineCeilDiv && e.Left.Left == nil && e.Right.Kind == ir.AffineConst && len(op.Operands()) == 1 {
			bound, ok := upperBound(ir.SizeOf(op.Operand(0)))
			return (bound + e.Right.Value - 1) / e.Right.Value, ok
		}
	}
	return 0, false
}

// emitPacking schedules and creates the nest that runs the stages, of which the last is its core, over the layout's loops.
func (n *nest) emitPacking(b *ir.Builder, l layout, stages ...stage) {
	cfg := config.Of(n.op)
	packing := &nest{stages: stages, core: len(stages) - 1, sizes: l.sizes}
	p := packing.describe(cfg)
	p.Threads = 1
	for loop := range p.Loops {
		p.Loops[loop].Panel = panelWidth(l.index, loop)
	}
	chosen := schedule.Plain(p)
	if n.plan.Vector != schedule.None {
		chosen = schedule.Choose(p, cfg.Target).Schedule
	}
	chosen.Blocks, chosen.Pack = nil, nil
	packing.adopt(p, chosen, cfg)
	for i, loop := range l.loops {
		if tail := n.plan.tails[loop]; !l.sizes[i].IsStatic() && tail != ir.Dynamic && n.plan.Tile[loop]%chosen.Tile[i] == 0 && loop < n.parallel() {
			packing.plan.tails[i] = tail % chosen.Tile[i]
		}
	}
	packing.emit(b)
}
