package nest

import (
	"slices"

	"github.com/kiln/kiln/dialects/cf"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/ir"
)

// maxLoops keeps a set of loops within a word.
const maxLoops = 32

// isSimple reports whether a body only computes with scalars, looks them up, and checks them.
func isSimple(body *ir.Block) bool {
	notScalar := func(v *ir.Value) bool { return !v.Type().IsScalar() }
	for op := body.First(); op.Next() != nil; op = op.Next() {
		harmless := op.Has(ir.Pure) || op.Def == memref.Load || op.Def == cf.Assert
		if !harmless || len(op.Regions()) > 0 || len(op.Results()) > 2 || slices.ContainsFunc(op.Results(), notScalar) {
			return false
		}
	}
	return !slices.ContainsFunc(body.Args(), notScalar)
}

// isLinear reports whether every subscript is a sum of loop indices, with no factor below zero.
func isLinear(m *ir.AffineMap) bool {
	return m.Symbols == 0 && !slices.ContainsFunc(m.Results, func(e *ir.AffineExpr) bool {
		if e.Kind == ir.AffineDim {
			return false
		}
		factors, constant, ok := e.Linear(m.Dims)
		return !ok || constant < 0 || slices.ContainsFunc(factors, func(f int64) bool { return f < 0 })
	})
}

// normalized returns the nest of a single generic: no loops of size one, and the
// parallel loops before the reductions. It returns nil if the op's steps cannot
// be told apart by their loops, or are not independent; such an op stays a plain loop nest.
func normalized(b *ir.Builder, op *ir.Op) *nest {
	view, _ := linalg.View(op)
	if !view.OnMemRefs() || len(view.Outputs) == 0 || view.NumLoops() > maxLoops || !isSimple(view.Body) {
		return nil
	}
	s := stageOf(op)
	var parallel, reductions []int
	for loop, size := range view.StaticSizes() {
		if size != 1 && s.outputs()[0].index.UsesDim(loop) {
			parallel = append(parallel, loop)
		} else if size != 1 {
			reductions = append(reductions, loop)
		}
	}
	to := slices.Repeat([]int{-1}, view.NumLoops())
	kept := slices.Concat(parallel, reductions)
	for position, loop := range kept {
		to[loop] = position
	}
	all, sizes := view.Sizes(b), make([]ir.Size, len(kept))
	for position, loop := range kept {
		sizes[position] = all[loop]
	}
	s = s.renumbered(to, len(kept)).trimmed(b, s, sizes)
	for i := range s.operands {
		s.operands[i] = s.operands[i].withoutUnitReshapes()
		if o := s.operands[i]; !isLinear(o.index) || o.isBuffer() && !memref.IsStrided(o.value.Type()) {
			return nil
		}
	}
	if !s.isIndependent(len(parallel)) {
		return nil
	}
	return &nest{stages: []stage{s}, sizes: sizes, op: op}
}

// isIndependent reports whether different steps of the parallel loops touch different outputs, and read no other step's.
func (s stage) isIndependent(parallel int) bool {
	for k, output := range s.outputs() {
		var loops []int
		for _, e := range output.index.Results {
			if loop, ok := e.AsDim(); ok {
				loops = append(loops, loop)
			} else if e.Kind != ir.AffineConst {
				return false
			}
		}
		if slices.Sort(loops); len(slices.Compact(slices.Clone(loops))) != parallel || len(loops) != parallel || parallel > 0 && loops[parallel-1] != parallel-1 {
			return false
		}
		root := ir.Root(output.value)
		for i, o := range s.operands {
			inPlace := i < s.inputs && o.same(output) && parallel == s.loops()
			if i != s.inputs+k && s.touches(i) && ir.Root(o.value) == root && !inPlace {
				return false
			}
		}
		if slices.ContainsFunc(s.lookups(), func(a access) bool { return ir.Root(a.buffer) == root }) {
			return false
		}
	}
	return true
}

// withoutUnitReshapes looks through casts, and through reshapes that only add or
// drop dimensions of size one, so that ops on either side are seen to share a buffer.
func (o operand) withoutUnitReshapes() operand {
	for o.isBuffer() {
		o.value = memref.Uncast(o.value)
		reshape := o.value.Op()
		if reshape == nil || reshape.Def != memref.ExpandShape && reshape.Def != memref.CollapseShape {
			break
		}
		source, from := reshape.Operand(0), o.value.Type().Shape()
		isOne := func(size int64) bool { return size == 1 }
		if len(slices.DeleteFunc(slices.Clone(from), isOne)) != len(slices.DeleteFunc(slices.Clone(source.Type().Shape()), isOne)) || !keepsSizes(reshape) {
			break
		}
		subscripts, next := make([]*ir.AffineExpr, source.Type().Rank()), 0
		for dim, size := range source.Type().Shape() {
			if subscripts[dim] = ir.ConstExpr(0); size != 1 {
				for from[next] == 1 {
					next++
				}
				subscripts[dim] = o.index.Results[next]
				next++
			}
		}
		for dim, e := range o.index.Results {
			if from[dim] == 1 && e.Kind != ir.AffineConst {
				return o
			}
		}
		o = operand{source, ir.Map(o.index.Dims, subscripts...)}
	}
	return o
}

// keepsSizes reports whether each group of a reshape has at most one dimension that is not of size one.
func keepsSizes(reshape *ir.Op) bool {
	expanded := reshape.Result(0).Type()
	if reshape.Def == memref.CollapseShape {
		expanded = reshape.Operand(0).Type()
	}
	for _, group := range memref.ReassociationOf(reshape) {
		large := 0
		for _, dim := range group {
			if expanded.Dim(int(dim)) != 1 {
				large++
			}
		}
		if large > 1 {
			return false
		}
	}
	return true
}
