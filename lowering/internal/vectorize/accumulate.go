package vectorize

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
)

// accumulate builds one register tile of a reduction. Every stage works on registers in place of the core's outputs:
//
//	%first = if first { start } else { load %out }
//	%last = for %k iter_args(%sum = %first) { core }
//	if last { finish %last } else { store %last to %out }
//
// A sum that is kept apart runs from zero, and is then added to %first.
func (v *vectorizer) accumulate(b *ir.Builder, n *nest.Nest) {
	prefetchOutputs(b, n)
	r := newReduction(v, n)
	var results registerSet
	if r.allApart() && !r.alongLanes() {
		// The old results are not needed before the end, and would only take up registers.
		sums := r.reduce(b, nil)
		results = r.gather(b, r.start(b), sums)
	} else {
		results = r.start(b)
		results = r.gather(b, results, r.reduce(b, results))
	}
	r.finish(b, results)
}

// reduction is a tile of a reduction in the course of being built.
type reduction struct {
	*vectorizer
	n       *nest.Nest
	outputs []nest.Operand // over the parallel loops
	rows    int64          // the points of the parallel loops other than the vector loop
	// apart has the combiner of each output whose terms are gathered apart from it, and nil for the others.
	apart []*arith.Combiner
}

func newReduction(v *vectorizer, n *nest.Nest) *reduction {
	r := &reduction{vectorizer: v, n: n, rows: 1}
	for loop, size := range n.Sizes[:n.Parallel()] {
		if loop != n.Schedule.Vector && !slices.Contains(v.folded, loop) {
			r.rows *= size.Const
		}
	}
	core := n.Core.Structured()
	r.apart = make([]*arith.Combiner, len(core.Outputs))
	for i, output := range n.Core.Outputs() {
		r.outputs = append(r.outputs, output.Over(n.Parallel()))
		if r.alongLanes() || n.Schedule.Apart && core.IsFloatSum(i) {
			r.apart[i] = core.Combiner(i)
		}
	}
	return r
}

// alongLanes reports whether the vector loop is a reduction.
func (r *reduction) alongLanes() bool { return r.n.Schedule.Vector >= r.n.Parallel() }

func (r *reduction) allApart() bool { return !slices.Contains(r.apart, nil) }

// rowTypes returns the types of the values that make up one row of an output, or of its partial results.
func (r *reduction) rowTypes(output int, partial bool) (types []*ir.Type) {
	elem, s := r.outputs[output].Elem(), r.n.Schedule
	if s.Vector == nest.None || r.alongLanes() && !partial {
		return []*ir.Type{elem}
	}
	size, width := r.n.Sizes[s.Vector], s.Lanes
	switch {
	case r.alongLanes() && (!size.IsStatic() || size.Const > s.Tile[s.Vector]):
		width = s.Tile[s.Vector]
	case size.IsStatic():
		width = r.width(r.n)
	}
	for _, c := range r.chunksOf(width, s.Lanes, !r.alongLanes() && !crossesPanels(r.n)) {
		types = append(types, ir.VectorType(elem, c.lanes))
	}
	return types
}

// run unrolls a stage, with the registers in place of the core's outputs.
func (r *reduction) run(b *ir.Builder, n *nest.Nest, s nest.Stage, set registerSet) {
	held := make([]registers, len(s.Operands))
	for i, o := range s.Operands {
		if output := slices.IndexFunc(n.Core.Outputs(), o.Same); output >= 0 {
			held[i] = set[output]
		}
	}
	r.unroll(b, n, s, held)
}

// start returns the results as they are before this block of the reduction.
func (r *reduction) start(b *ir.Builder) registerSet {
	n, results := r.n, make(registerSet, len(r.outputs))
	for i := range results {
		results[i] = make(registers, int(r.rows)*len(r.rowTypes(i, false)))
	}
	begin := func(stages []nest.Stage) func(*ir.Builder, registerSet) {
		return func(b *ir.Builder, results registerSet) {
			for i, output := range r.outputs {
				if !overwrites(stages, output) {
					r.unroll(b, n, nest.Copy(b, output, output), []registers{nil, results[i]})
				}
			}
			for _, s := range stages {
				r.run(b, n, s, results)
			}
		}
	}
	results = results.branch(b, n.First, begin(n.Start), begin(nil))
	for _, s := range n.Adjust {
		r.run(b, n, s, results)
	}
	return results
}

// overwrites reports whether the stages set an operand before they look at it.
func overwrites(stages []nest.Stage, o nest.Operand) bool {
	for _, s := range stages {
		for i, other := range s.Operands {
			if other.Same(o) && s.Reads(i) {
				return false
			}
		}
		if slices.ContainsFunc(s.Outputs(), o.Same) {
			return true
		}
	}
	return false
}

// finish leaves the results in memory, unless this is the last block and only its last stages need them.
func (r *reduction) finish(b *ir.Builder, results registerSet) {
	n := r.n
	end := func(isLast bool) scf.Branch {
		return func(b *ir.Builder) []*ir.Value {
			own := results.with(results.flat())
			for i := 0; isLast && i < len(n.Finish); i++ {
				r.run(b, n, n.Finish[i], own)
			}
			for i, output := range r.outputs {
				if !isLast || !n.IsTransient(i) {
					r.unroll(b, n, nest.Copy(b, output, output), []registers{own[i], nil})
				}
			}
			return nil
		}
	}
	if n.Last == nil {
		end(true)(b)
	} else {
		scf.BuildIf(b, n.Last, end(true), end(false))
	}
}

// gather combines the results with what was gathered apart from them.
func (r *reduction) gather(b *ir.Builder, results, gathered registerSet) registerSet {
	for i, combiner := range r.apart {
		if combiner == nil {
			results[i] = gathered[i]
			continue
		}
		each := len(gathered[i]) / len(results[i])
		for k, result := range results[i] {
			part := gathered[i][k]
			if r.alongLanes() {
				part = combineLanes(b, combiner, gathered[i][k*each:][:each])
			}
			results[i][k] = b.Value(combiner.Def, result, part)
		}
	}
	return results
}

// combineLanes combines partial results vector by vector, as a tree, and then across the lanes.
func combineLanes(b *ir.Builder, combiner *arith.Combiner, partials []*ir.Value) *ir.Value {
	terms, full := slices.Clone(partials), partials[0].Type()
	if last := len(terms) - 1; terms[last].Type() != full {
		terms[last] = overlay(b, terms[last], arith.Splat(b, full, combiner.Identity(full)))
	}
	for len(terms) > 1 {
		terms = append(terms[2:], b.Value(combiner.Def, terms[0], terms[1]))
	}
	kind, _ := vector.KindFor(combiner.Def)
	return vector.BuildReduction(b, kind, terms[0], nil, true)
}
