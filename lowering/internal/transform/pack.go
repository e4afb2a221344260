package transform

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
)

// A Helper is a nest that serves one block of another, such as the copy that packs it. It has no schedule yet.
type Helper struct {
	Op *ir.Op
	// Loops gives, for each of its loops, that of the nest which it serves.
	Loops []int
}

// Pack copies the inputs that a tiled nest's schedule lists into the order in which its register tiles read them:
//
//	matmul(%a, %b)   =>   copy %b[k, n] to %p[n floordiv 16, k, n mod 16]; matmul(%a, %p)
//
// One block is copied at a time. The copy goes outside the loops over blocks that do not move through the
// input, which is legal because none of them writes to an input. A constant is packed whole, here and now.
func Pack(t *Tiling) []Helper {
	n := nest.View(t.Op)
	s := n.Schedule
	if len(s.Pack) == 0 {
		return nil
	}
	p := &packer{Tiling: t, n: n, dot: noDot}
	if form := DotFormOf(n.Core, config.Of(t.Op).Target, s.Vector); form.Group == s.Group {
		p.dot = form
	}
	// An input that the copy of another takes in, such as a scale, needs no copy of its own.
	for _, i := range slices.Clone(s.Pack) {
		if p.dot == noDot && slices.Contains(s.Pack, i) && !slices.Contains(s.Constants, i) {
			taken := PreparationOf(n.Core, i, nil).others
			s.Pack = slices.DeleteFunc(slices.Clone(s.Pack), func(other int) bool { return slices.Contains(taken, other) })
		}
	}
	for _, i := range s.Pack {
		if !slices.Contains(s.Constants, i) || !p.packConstant(i) {
			p.packBlock(i)
		}
	}
	if p.dot != noDot {
		n.Core = nest.NewStage(ir.Before(t.Op), n.Core.Operands, p.dot.build)
	}
	s.Pack, s.Constants, s.Group = nil, nil, 0
	t.Op = Rebuild(n)
	return p.helpers
}

// packer packs the inputs of n, the nest of one block. Its op is about to be replaced, so its body may be changed in place.
type packer struct {
	*Tiling
	n       *nest.Nest
	dot     DotForm
	helpers []Helper
}

func (p *packer) packBlock(i int) {
	depth, prepared := len(p.Spans), PreparationOf(p.n.Core, i, p.n.Schedule.Pack)
	for depth > 0 && !p.operands[i].Moves(p.Spans[depth-1].Loop) && !slices.Contains(prepared.Fields, p.Spans[depth-1].Loop) {
		depth--
	}
	at := p.levelAt(depth)
	if p.dot != noDot {
		p.packWords(at, i, p.layoutOf(at.Builder, at.slice(p.operands[i]), at.sizes, p.tileWidth()))
	} else {
		p.packElements(at, i, p.layoutOf(at.Builder, at.slice(p.sourceOf(i)), at.sizes, p.tileWidth(), prepared.Fields...), prepared)
	}
}

// emit creates a nest over the layout's loops.
func (p *packer) emit(at level, l layout, packing *nest.Nest) {
	packing.Core = Sized(at.Builder, packing.Core, l.sizes)
	p.helpers = append(p.helpers, Helper{packing.Build(at.Builder), l.loops})
}

// packElements also moves the input's [Preparation] from the core to the copy.
func (p *packer) packElements(at level, i int, l layout, prepared Preparation) {
	core := &p.n.Core
	packed := nest.Operand{Value: at.alloc(prepared.result.Type(), l.shape(at.Builder)), Map: l.subscripts}
	operands := []nest.Operand{l.source}
	for _, other := range prepared.others {
		operands = append(operands, l.over(at.slice(p.sourceOf(other))))
	}
	p.emit(at, l, &nest.Nest{Core: nest.NewStage(at.Builder, append(operands, packed), func(b *ir.Builder, elements []*ir.Value) []*ir.Value {
		var m ir.Mapping
		for k, input := range append([]int{i}, prepared.others...) {
			m.Set(core.Body.Arg(input), elements[k])
		}
		for _, op := range prepared.Ops {
			b.Clone(op, &m)
		}
		return []*ir.Value{m.Value(prepared.result)}
	})})

	core.Operands[i] = l.within(p.n, packed)
	core.Op = nil
	core.Body.Arg(i).SetType(prepared.result.Type())
	prepared.result.ReplaceUses(core.Body.Arg(i))
	for _, op := range slices.Backward(prepared.Ops) {
		if !op.IsUsed() {
			op.Erase()
		}
	}
	// A constant that only the copy reads now would otherwise be kept in both layouts.
	for _, other := range prepared.others {
		if o := &core.Operands[other]; !core.Reads(other) && o.IsBuffer() && !isOnlySizer(*core, other) {
			*o = nest.Operand{Value: arith.Zero(ir.Before(p.Op), o.Elem()), Map: ir.Map(o.Map.Dims)}
		}
	}
}

// tileWidth returns the register tile's size along the vector loop.
func (p *packer) tileWidth() int64 {
	if s := p.n.Schedule; s.Vector != nest.None {
		return s.Tile[s.Vector]
	}
	return 1
}

// layout is the packed form of one input, over the loops that move through it.
type layout struct {
	loops      []int // of the nest, in order
	sizes      []ir.Size
	source     nest.Operand
	subscripts *ir.AffineMap
}

// layoutOf puts an input's loops in the nest's order. The vector loop is split
// in two: whole panels of the given width go before the reductions, and the lanes of a panel last.
// The sizes are those of the nest's loops, which a window does not show.
func (p *packer) layoutOf(b *ir.Builder, o nest.Operand, sizes []ir.Size, width int64, fields ...int) (l layout) {
	var parallel, panels, reductions, lanes []*ir.AffineExpr
	for loop := range p.n.Schedule.Tile {
		if !o.Moves(loop) && !slices.Contains(fields, loop) {
			continue
		}
		size := sizes[loop]
		if dim := o.Map.Position(loop); dim >= 0 {
			size = memref.BuildDim(b, o.Value, dim)
		}
		e := ir.DimExpr(len(l.loops))
		l.loops, l.sizes = append(l.loops, loop), append(l.sizes, size)
		switch {
		case loop >= p.n.Parallel():
			reductions = append(reductions, e)
		case loop == p.n.Schedule.Vector && width > 1:
			panels, lanes = append(panels, e.FloorDiv(width)), append(lanes, e.Mod(width))
		default:
			parallel = append(parallel, e)
		}
	}
	l.source, l.subscripts = l.over(o), ir.Map(len(l.loops), slices.Concat(parallel, panels, reductions, lanes)...)
	return l
}

// over returns an operand of the nest over the layout's loops, which are all that it moves along.
func (l layout) over(o nest.Operand) nest.Operand {
	to := make([]*ir.AffineExpr, o.Map.Dims)
	for i, loop := range l.loops {
		to[loop] = ir.DimExpr(i)
	}
	return nest.Operand{Value: o.Value, Map: o.Map.Replace(to, nil, len(l.loops), 0)}
}

// within is the inverse of [layout.over].
func (l layout) within(n *nest.Nest, o nest.Operand) nest.Operand {
	return nest.Operand{Value: o.Value, Map: o.Map.Compose(ir.ProjectionMap(len(n.Sizes), l.loops[:o.Map.Dims]...))}
}

// shape returns the sizes of the packed buffer.
func (l layout) shape(b *ir.Builder) []ir.Size {
	shape := make([]ir.Size, len(l.subscripts.Results))
	for dim, e := range l.subscripts.Results {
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
