package nest

import (
	"slices"

	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/vectorize"
	"github.com/kiln/kiln/lowering/schedule"
)

// accumulate builds one register tile of a reduction. Every stage works on a small
// buffer in place of the core's output, and hoist-accumulators later turns that buffer into registers:
//
//	%acc = alloca
//	if first { init %acc } else { copy %out to %acc }
//	for %k { core %acc }
//	if last { epilogue %acc } else { copy %acc to %out }
func (t *tiler) accumulate(b *ir.Builder, n *nest, typical bool) {
	parallel := n.parallel()
	outputs := slices.Clone(n.stages[n.core].outputs())
	accumulators := make([]operand, len(outputs))
	t.prefetchOutputs(b, n)
	n = n.clone()
	for i, output := range outputs {
		outputs[i], accumulators[i] = output.over(parallel), t.registers(b, n, output.value.Type().Elem(), 0).over(parallel)
		n.replace(output, accumulators[i])
	}
	transfer := func(from, to []operand, needed func(i int) bool, stages []stage, stagesFirst bool) func(*ir.Builder) {
		return func(b *ir.Builder) {
			var copies []stage
			for i := range outputs {
				if needed == nil || needed(i) {
					copies = append(copies, copyStage(b, from[i], to[i]))
				}
			}
			if stagesFirst {
				copies, stages = stages, copies
			}
			for _, s := range slices.Concat(copies, stages) {
				t.emitTile(b, s)
			}
		}
	}
	before, after := n.stages[:n.core], n.stages[n.core+1:]
	if i := slices.IndexFunc(before, func(s stage) bool { return s.everyBlock }); i >= 0 {
		before = before[:i]
	}
	isRead := func(i int) bool { return !overwrites(before, accumulators[i]) }
	isKept := func(i int) bool { return n.transient>>i&1 == 0 }

	branch(b, n.first, transfer(outputs, accumulators, isRead, before, false), transfer(outputs, accumulators, nil, nil, false))
	for _, s := range n.stages[len(before):n.core] {
		t.emitTile(b, s)
	}
	t.reduce(b, &nest{stages: n.stages[n.core : n.core+1], sizes: n.sizes}, typical)
	branch(b, n.last, transfer(accumulators, outputs, isKept, after, true), transfer(accumulators, outputs, nil, nil, true))
}

// overwrites reports whether one of the stages sets the operand without looking at it.
func overwrites(stages []stage, o operand) bool {
	return slices.ContainsFunc(stages, func(s stage) bool {
		for i, other := range s.operands {
			if other.same(o) && s.reads(i) {
				return false
			}
		}
		return s.outputs()[0].same(o)
	})
}

// registers allocates a buffer with an element for each result of the tile, the vector loop's side by side.
// If partials is not zero, each result has that many elements, along the vector loop, which is a reduction.
func (t *tiler) registers(b *ir.Builder, n *nest, elem *ir.Type, partials int64) operand {
	var loops []int
	var shape []ir.Size
	for loop, size := range n.sizes[:n.parallel()] {
		if loop != t.Vector {
			loops, shape = append(loops, loop), append(shape, size)
		}
	}
	if partials != 0 {
		loops, shape = append(loops, t.Vector), append(shape, ir.StaticSize(partials))
	} else if t.Vector != schedule.None && t.Vector < n.parallel() {
		loops, shape = append(loops, t.Vector), append(shape, n.sizes[t.Vector])
	}
	room, dynamic := ir.SplitSizes(shape)
	if len(dynamic) > 0 {
		room[len(room)-1] = t.lanes
	}
	buffer := vectorize.BuildRegisters(b, ir.MemRefType(elem, room...))
	return operand{memref.BuildSubView(b, buffer, memref.Box(make([]ir.Size, len(shape)), shape)), ir.ProjectionMap(len(n.sizes), loops...)}
}

// reduce builds the reduction loops of a nest that is only its core.
//
// If the vector loop is one of them, each lane keeps a partial result of its own, and the lanes are combined at the end.
func (t *tiler) reduce(b *ir.Builder, n *nest, typical bool) {
	parallel, core := n.parallel(), n.stages[0]
	width := t.partialWidth(n)
	if width == 0 {
		t.reductionLoops(b, n, parallel, typical, t.emitTile)
		return
	}
	combiner, _ := vectorize.Combination(core.body, core.inputs)
	result := core.outputs()[0]
	partials := t.registers(b, n, result.value.Type().Elem(), width)
	// The partial results have one loop beyond the parallel ones.
	to := make([]*ir.AffineExpr, len(n.sizes))
	to[t.Vector] = ir.DimExpr(parallel)
	all := operand{partials.value, partials.index.Replace(to, nil, parallel+1, 0)}

	vectorize.Mark(fillStage(b, combiner.Identity(result.value.Type().Elem()), all).emit(b), parallel, t.lanes)
	t.reductionLoops(b, n, parallel, typical, func(b *ir.Builder, s stage) {
		if size := s.staticSize(t.Vector); size != ir.Dynamic && size%t.lanes == 0 {
			s = s.replacing(result, partials.slice(b, span{loop: t.Vector, size: ir.StaticSize(size)}, nil))
		}
		t.emitTile(b, s)
	})
	final := newStage(b, []operand{all, result.over(parallel + 1)}, func(b *ir.Builder, elements []*ir.Value) *ir.Value {
		return b.Value(combiner.Def, elements[1], elements[0])
	})
	vectorize.Mark(final.emit(b), parallel, t.lanes)
}

// partialWidth returns how many partial results each sum needs, or 0 if the reduction does not run along vectors or is one tile.
func (t *tiler) partialWidth(n *nest) int64 {
	if t.Vector < n.parallel() {
		return 0
	}
	size, tile := n.sizes[t.Vector], t.Tile[t.Vector]
	switch {
	case !size.IsStatic():
		return tile
	case size.Const <= tile && len(n.sizes) == n.parallel()+1:
		return 0
	}
	return min(tile, size.Const/t.lanes*t.lanes)
}

// staticSize returns the trip count of one of the stage's loops, or [ir.Dynamic].
func (s stage) staticSize(loop int) int64 {
	for _, o := range s.operands {
		if dim := o.index.Position(loop); dim >= 0 && o.value.Type().Dim(dim) != ir.Dynamic {
			return o.value.Type().Dim(dim)
		}
	}
	return ir.Dynamic
}

// reductionLoops tiles the loops from the given one on. Only a typical tile is worth unrolling.
func (t *tiler) reductionLoops(b *ir.Builder, n *nest, loop int, typical bool, emit func(*ir.Builder, stage)) {
	if loop == len(n.sizes) {
		t.prefetchInputs(b, n, typical)
		emit(b, n.stages[0])
		return
	}
	built := t.eachTile(b, n, loop, func(b *ir.Builder, part *nest, _ bool) { t.reductionLoops(b, part, loop+1, typical, emit) })
	if loop == len(n.sizes)-1 && len(built) > 0 && typical && t.Unroll > 1 {
		built[0].SetAttr(kilnattr.Unroll, ir.Int(ir.I64, int64(t.Unroll)))
	}
}
