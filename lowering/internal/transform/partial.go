package transform

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

// Partial is what becomes of a reduction on tensors that is given partial results: ops that
// fill those with the identity, one that reduces into them, and ops that combine them.
type Partial struct {
	Fills, Combines []*ir.Op
	Op              *ir.Op
	Loops           []*ir.Op
}

// reduction is a linalg op whose outputs each gather their terms with one associative and commutative op.
type reduction struct {
	linalg.Structured
	Partial
	b         *ir.Builder
	combiners []*arith.Combiner
}

func reductionOf(op *ir.Op) (*reduction, error) {
	s, _ := linalg.View(op)
	r := &reduction{Structured: s, b: ir.Before(op)}
	for i := range s.Outputs {
		if _, isPlain := s.OutputMap(i).Projection(); !isPlain || s.Combiner(i) == nil {
			return nil, fmt.Errorf("output %d does not gather its terms with one op whose order is free", i)
		}
		r.combiners = append(r.combiners, s.Combiner(i))
	}
	if len(op.Results()) == 0 {
		return nil, errors.New("it must work on tensors")
	}
	return r, nil
}

// start creates the partial results, which have further dimensions from a position on. A negative one is the end.
func (r *reduction) start(at int, further ...ir.Size) (partials []*ir.Value) {
	for i, output := range r.Outputs {
		sizes, elem := tensor.Sizes(r.b, output), output.Type().Elem()
		if at < 0 {
			sizes = append(sizes, further...)
		} else {
			sizes = slices.Insert(sizes, at, further...)
		}
		fill := linalg.BuildFill(r.b, arith.BuildConstant(r.b, r.combiners[i].Identity(elem)), tensor.BuildEmpty(r.b, elem, sizes...))
		partials, r.Fills = append(partials, fill), append(r.Fills, fill.Op())
	}
	return partials
}

func (r *reduction) combine(i int) linalg.BodyFunc {
	return func(b *ir.Builder, elements []*ir.Value) []*ir.Value {
		return []*ir.Value{b.Value(r.combiners[i].Def, elements[0], elements[1])}
	}
}

// finish reduces the last dimensions of the partial results into the op's outputs, and replaces the op.
func (r *reduction) finish(partials []*ir.Value) *Partial {
	var results []*ir.Value
	for i, output := range r.Outputs {
		var dims []int64
		for dim := output.Type().Rank(); dim < partials[i].Type().Rank(); dim++ {
			dims = append(dims, int64(dim))
		}
		op := linalg.BuildReduce(r.b, partials[i], output, dims, r.combine(i))
		results, r.Combines = append(results, op.Result(0)), append(r.Combines, op)
	}
	r.Structured.Op.ReplaceWith(results...)
	return &r.Partial
}

// TileReduction tiles an op, and gives each step within a tile of its reductions a result of its own:
//
//	s += x[k]   =>   for k0 step 8 { p[k] += x[k0 + k] };  s += p[k]
func TileReduction(op *ir.Op, blocks []nest.Block) (*Partial, error) {
	r, err := reductionOf(op)
	if err != nil {
		return nil, err
	}
	var divisions []Division
	var further []ir.Size
	var subscripts []*ir.AffineExpr
	for _, block := range blocks {
		if divisions = append(divisions, Division{Loop: block.Loop}); r.Reduction[block.Loop] {
			further, subscripts = append(further, ir.StaticSize(block.Size)), append(subscripts, ir.DimExpr(block.Loop))
		}
	}
	if further == nil {
		return nil, errors.New("no reduction has a tile size")
	}
	n := divisible(op, divisions)
	var build func(b *ir.Builder, spans []Span, partials []*ir.Value) []*ir.Value
	build = func(b *ir.Builder, spans []Span, partials []*ir.Value) []*ir.Value {
		if depth := len(spans); depth < len(blocks) {
			l := BlockLoop{Block: blocks[depth], Total: n.Sizes[blocks[depth].Loop], isKept: true}
			loop, results := l.Build(b, partials, func(b *ir.Builder, sp Span, carried []*ir.Value) []*ir.Value {
				return build(b, append(slices.Clip(spans), sp), carried)
			})
			r.Loops = slices.Insert(r.Loops, 0, loop)
			return results
		}
		part, within := Slice(b, n, spans...).Core, slices.Clone(spans)
		for k, sp := range within {
			if r.Reduction[sp.Loop] {
				within[k].Offset = ir.StaticSize(0)
			}
		}
		for i, partial := range partials {
			m := ir.Map(r.NumLoops(), slices.Concat(r.OutputMap(i).Results, subscripts)...)
			part.Outputs()[i] = sliceOperand(b, nest.Operand{Value: partial, Map: m}, within, nil)
		}
		r.Partial.Op = part.Build(b)
		updated := make([]*ir.Value, len(partials))
		for i, partial := range partials {
			if updated[i] = r.Partial.Op.Result(i); part.Outputs()[i].Value != partial {
				updated[i] = tensor.BuildInsertSlice(b, updated[i], partial, tensor.SliceOf(part.Outputs()[i].Value.Op()))
			}
		}
		return updated
	}
	return r.finish(build(r.b, nil, r.start(-1, further...))), nil
}

// ShareReduction cuts reductions into parts that run at the same time, each into a result of its own.
func ShareReduction(op *ir.Op, divisions []Division) (*Partial, error) {
	r, err := reductionOf(op)
	if err != nil {
		return nil, err
	} else if len(divisions) == 0 || slices.ContainsFunc(divisions, func(d Division) bool { return !r.Reduction[d.Loop] }) {
		return nil, errors.New("some reductions must be divided, and no other loop")
	}
	n, counts := divisible(op, divisions), make([]ir.Size, len(divisions))
	for i, d := range divisions {
		counts[i], _ = d.parts(r.b, n.Sizes[d.Loop])
	}
	loop := buildForall(r.b, n, divisions, r.start(-1, counts...), func(b *ir.Builder, indices []*ir.Value, spans []Span, shared []*ir.Value) {
		part, places := Slice(b, n, spans...).Core, make([]tensor.Slice, len(shared))
		for i, output := range r.Outputs {
			offsets, sizes := make([]ir.Size, output.Type().Rank()), tensor.Sizes(b, output)
			for _, index := range indices {
				offsets, sizes = append(offsets, ir.Size{Value: index}), append(sizes, ir.StaticSize(1))
			}
			places[i] = tensor.Box(offsets, sizes)
			part.Outputs()[i].Value = tensor.BuildReducedSlice(b, shared[i], places[i], output.Type().Shape())
		}
		r.Partial.Op = part.Build(b)
		for i, whole := range shared {
			publish(b, r.Partial.Op.Result(i), whole, places[i])
		}
	})
	r.Loops = []*ir.Op{loop}
	return r.finish(loop.Results()), nil
}

// SplitReduction makes two loops of an op's one reduction, of which one runs so many steps and is parallel.
// That is the outer one unless asked otherwise. It gives the partial result a dimension at the given position.
//
//	s += x[k]   =>   p[j] += x[j, k];  s += p[j]
func SplitReduction(op *ir.Op, steps int64, position int, isInner bool) (*Partial, error) {
	r, err := reductionOf(op)
	if err != nil {
		return nil, err
	}
	k := slices.Index(r.Reduction, true)
	switch {
	case k < 0 || slices.Contains(r.Reduction[k+1:], true) || len(r.Outputs) != 1 || len(r.IndexOps()) > 0:
		return nil, errors.New("it must have one reduction, one output and no linalg.index")
	case steps < 2 || r.StaticSize(k) == ir.Dynamic || r.StaticSize(k)%steps != 0:
		return nil, fmt.Errorf("the size of its reduction must be a static multiple of the factor %d, which must be at least 2", steps)
	case position < 0 || position > r.Outputs[0].Type().Rank():
		return nil, fmt.Errorf("its result has no place %d for a dimension", position)
	case slices.ContainsFunc(r.Maps, func(m *ir.AffineMap) bool { return hasCompound(m, k) }):
		return nil, errors.New("its reduction is part of a window")
	}
	added := position
	if isInner {
		added = k + 1
	}
	renamed := slices.Delete(slices.Clone(ir.IdentityMap(r.NumLoops()+1).Results), added, added+1)
	pair, sizes := []*ir.AffineExpr{ir.DimExpr(added), renamed[k]}, []ir.Size{ir.StaticSize(steps), ir.StaticSize(r.StaticSize(k) / steps)}
	if isInner {
		slices.Reverse(pair)
		slices.Reverse(sizes)
	}
	loops, inputs := linalg.Nest{Reduction: slices.Insert(slices.Clone(r.Reduction), added, false)}, slices.Clone(r.Inputs)
	for i, m := range r.Maps {
		subscripts := slices.Clone(m.Replace(renamed, nil, len(loops.Reduction), 0).Results)
		if dim := m.Position(k); dim >= 0 {
			subscripts = slices.Replace(subscripts, dim, dim+1, pair...)
			inputs[i] = tensor.BuildReshape(r.b, inputs[i], slices.Replace(tensor.Sizes(r.b, inputs[i]), dim, dim+1, sizes...))
		} else if i == len(inputs) {
			subscripts = slices.Insert(subscripts, position, ir.DimExpr(added))
		}
		loops.Maps = append(loops.Maps, ir.Map(len(loops.Reduction), subscripts...))
	}
	r.Partial.Op = linalg.BuildGenericWith(r.b, inputs, r.start(position, ir.StaticSize(steps)), loops, op.Region(0).TakeBlocks()[0])

	all := ir.IdentityMap(r.Outputs[0].Type().Rank() + 1)
	last := linalg.ParallelNest(all, ir.Map(all.Dims, slices.Delete(slices.Clone(all.Results), position, position+1)...))
	last.Reduction[position] = true
	r.Combines = []*ir.Op{linalg.BuildGeneric(r.b, r.Partial.Op.Results(), r.Outputs, last, r.combine(0))}
	op.ReplaceWith(r.Combines[0].Results()...)
	return &r.Partial, nil
}

// hasCompound reports whether a loop is in a subscript that is more than that loop, or in two.
func hasCompound(m *ir.AffineMap, loop int) bool {
	for dim, e := range m.Results {
		if e.Uses(ir.AffineDim, loop) && dim != m.Position(loop) {
			return true
		}
	}
	return false
}
