package nest

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/ir"
)

// operand is a buffer, or a scalar, and the map from a stage's loops to its subscripts.
type operand struct {
	value *ir.Value
	index *ir.AffineMap
}

// same reports whether two operands of one nest are the same elements at every step of its loops.
func (o operand) same(other operand) bool {
	return o.value == other.value && slices.EqualFunc(o.index.Results, other.index.Results, (*ir.AffineExpr).Equal)
}

// over returns o for a stage with another number of loops, of which it uses only the first.
func (o operand) over(loops int) operand { return operand{o.value, ir.Map(loops, o.index.Results...)} }

func (o operand) isBuffer() bool { return o.value.Type().IsMemRef() }

// stage is a linalg.generic while a pass reshapes it. Its body is never changed, only copied.
type stage struct {
	operands []operand // inputs, then outputs
	inputs   int
	body     *ir.Block
	loc      ir.Loc
	// positions says what linalg.index gives for each loop that the body was written for. It is nil if the body does not ask.
	positions []position
	// everyBlock says that a stage before the core runs in each block of the reduction, and not only in the first.
	everyBlock bool
}

// position is the index of a loop plus an offset. With loop -1 it is the offset alone.
type position struct {
	loop   int
	offset ir.Size
}

func stageOf(op *ir.Op) stage {
	view, _ := linalg.View(op)
	s := stage{operands: make([]operand, len(view.Maps)), inputs: len(view.Inputs), body: view.Body, loc: op.Loc}
	for i, m := range view.Maps {
		s.operands[i] = operand{op.Operand(i), m}
	}
	for inner := range view.Body.Ops() {
		if inner.Def != linalg.Index {
			continue
		}
		if s.positions == nil {
			s.positions = slices.Repeat([]position{{loop: -1}}, view.NumLoops())
		}
		s.positions[linalg.IndexLoop(inner)].loop = linalg.IndexLoop(inner)
	}
	return s
}

// newStage returns the stage with one output whose body is what compute builds from the operands' elements.
func newStage(b *ir.Builder, operands []operand, compute func(b *ir.Builder, elements []*ir.Value) *ir.Value) stage {
	body := b.Context().NewBlock()
	for _, o := range operands {
		body.AddArg(o.value.Type().Elem())
	}
	inner := ir.AtEnd(body, b.Loc)
	inner.Op(linalg.Yield, compute(inner, body.Args()))
	return stage{operands: operands, inputs: len(operands) - 1, body: body, loc: b.Loc}
}

func copyStage(b *ir.Builder, from, to operand) stage {
	return newStage(b, []operand{from, to}, func(_ *ir.Builder, elements []*ir.Value) *ir.Value { return elements[0] })
}

func fillStage(b *ir.Builder, value ir.Attr, to operand) stage {
	return newStage(b, []operand{to}, func(b *ir.Builder, _ []*ir.Value) *ir.Value { return arith.BuildConstant(b, value) })
}

func (s stage) loops() int { return s.operands[0].index.Dims }

func (s stage) outputs() []operand { return s.operands[s.inputs:] }

// reads reports whether the body looks at the element of operand i.
func (s stage) reads(i int) bool { return s.body.Arg(i).IsUsed() }

// touches reports whether operand i is a buffer that is read or written, rather than one that only gives a size.
func (s stage) touches(i int) bool { return s.operands[i].isBuffer() && (i >= s.inputs || s.reads(i)) }

func (s stage) clone() stage {
	s.operands, s.positions = slices.Clone(s.operands), slices.Clone(s.positions)
	return s
}

// renumbered returns the stage over other loops. Loop d becomes loop to[d], or, if that is -1, stays at zero.
func (s stage) renumbered(to []int, loops int) stage {
	dims := make([]*ir.AffineExpr, len(to))
	unchanged := loops == s.loops()
	for d, loop := range to {
		if dims[d] = ir.ConstExpr(0); loop >= 0 {
			dims[d] = ir.DimExpr(loop)
		}
		unchanged = unchanged && loop == d
	}
	if unchanged {
		return s
	}
	s = s.clone()
	for i := range s.operands {
		s.operands[i].index = s.operands[i].index.Replace(dims, nil, loops, 0)
	}
	for i, p := range s.positions {
		if p.loop >= 0 {
			s.positions[i].loop = to[p.loop]
		}
	}
	return s
}

// trimmed cuts a dimension to its loop's size where the subscript, a window before, has become that loop alone.
func (s stage) trimmed(b *ir.Builder, before stage, sizes []ir.Size) stage {
	for i, o := range s.operands {
		for dim, e := range o.index.Results {
			if loop, ok := e.AsDim(); ok && before.operands[i].index.Results[dim].Kind != ir.AffineDim {
				extents := memref.Sizes(b, s.operands[i].value)
				extents[dim] = sizes[loop]
				s.operands[i].value = memref.BuildSubView(b, s.operands[i].value, memref.Box(make([]ir.Size, len(extents)), extents))
			}
		}
	}
	return s
}

// replacing returns the stage with to in place of each operand that is the same as from.
func (s stage) replacing(from, to operand) stage {
	s = s.clone()
	for i, o := range s.operands {
		if o.same(from) {
			s.operands[i] = to.over(s.loops())
		}
	}
	return s
}

// emit creates the stage's op. A loop is a reduction if it does not move through the output.
func (s stage) emit(b *ir.Builder) *ir.Op {
	values := make([]*ir.Value, len(s.operands))
	loops := linalg.Nest{Maps: make([]*ir.AffineMap, len(s.operands)), Reduction: make([]bool, s.loops())}
	for i, o := range s.operands {
		values[i], loops.Maps[i] = o.value, o.index
	}
	for d := range loops.Reduction {
		loops.Reduction[d] = !s.operands[s.inputs].index.UsesDim(d)
	}
	op := linalg.BuildGenericWith(b, values[:s.inputs], values[s.inputs:], loops, linalg.NewBody(b.Context(), values))
	op.Loc = s.loc

	var m ir.Mapping
	m.SetAll(s.body.Args(), op.Body().Args())
	inner := ir.AtEnd(op.Body(), s.loc)
	for old := range s.body.Ops() {
		if old.Def == linalg.Index {
			m.Set(old.Result(0), s.positions[linalg.IndexLoop(old)].emit(inner))
		} else {
			inner.Clone(old, &m)
		}
	}
	return op
}

func (p position) emit(b *ir.Builder) *ir.Value {
	if p.loop < 0 {
		return arith.ValueOf(b, p.offset)
	}
	return arith.ValueOf(b, arith.Add(b, ir.Size{Value: linalg.BuildIndex(b, p.loop)}, p.offset))
}
