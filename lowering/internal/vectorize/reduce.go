package vectorize

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/transform"
)

// reduce builds the loops of the reduction, and returns what they leave in the registers.
// An output that is kept apart starts from its combiner's identity, and any other from its result so far.
func (r *reduction) reduce(b *ir.Builder, results registerSet) registerSet {
	s := r.n.Schedule
	set := make(registerSet, len(r.outputs), 2*len(r.outputs))
	for i, combiner := range r.apart {
		if combiner == nil {
			set[i] = slices.Clone(results[i])
			continue
		}
		for _, t := range r.rowTypes(i, true) {
			set[i] = append(set[i], arith.Splat(b, t, combiner.Identity(t)))
		}
		set[i] = slices.Repeat(set[i], int(r.rows))
	}
	core := &nest.Nest{Core: r.n.Core, Sizes: r.n.Sizes, Schedule: s, Op: r.n.Op}
	if s.Piece.Size == 0 {
		return r.loops(b, core, core.Parallel(), set)
	}

	// The second half of the set has the totals of the sums.
	for i := range r.outputs {
		set = append(set, nil)
		if r.isSum(i) {
			set[len(set)-1] = slices.Clone(set[i])
		}
	}
	set = r.loops(b, core, core.Parallel(), set)
	for i, totals := range set[len(r.outputs):] {
		for k, total := range totals {
			set[i][k] = b.Value(arith.AddF, total, set[i][k])
		}
	}
	return set
}

func (r *reduction) isSum(output int) bool {
	return r.apart[output] != nil && r.apart[output].Def == arith.AddF
}

// pieces returns the loop after each of whose blocks the sums are set aside.
func (r *reduction) pieces(n *nest.Nest) transform.BlockLoop {
	piece := n.Schedule.Piece
	return transform.BlockLoop{Block: piece, Total: n.Sizes[piece.Loop]}
}

// loops builds the reduction's loops from the given one on.
func (r *reduction) loops(b *ir.Builder, n *nest.Nest, loop int, set registerSet) registerSet {
	switch {
	case loop == len(n.Sizes):
		prefetchInputs(b, r.n, n)
		r.run(b, n, n.Core, set)
		return set
	case loop != n.Schedule.Piece.Loop || len(set) == len(r.outputs):
		return r.tiles(b, n, loop, set)
	}
	_, results := r.pieces(n).Build(b, set.flat(), func(b *ir.Builder, piece transform.Span, carried []*ir.Value) []*ir.Value {
		// A length that is not known is most often one piece, whose sums need not be set aside.
		var more *ir.Value
		if total := n.Sizes[loop]; loop == n.Parallel() && !total.IsStatic() {
			more = arith.CompareSizes(b, arith.SLT, affine.Add(b, piece.Offset, piece.Size), total)
		}
		summed := r.tiles(b, transform.Slice(b, n, piece), loop, set.with(carried))
		return summed.branch(b, more, r.setAside, func(*ir.Builder, registerSet) {}).flat()
	})
	return set.with(results)
}

// fewPieces is the most pieces whose sums may be added up without compensation.
const fewPieces = 6

func (r *reduction) setAside(b *ir.Builder, set registerSet) {
	few := r.hasFewPieces()
	for i, totals := range set[len(r.outputs):] {
		for k, sum := range set[i][:len(totals)] {
			if few {
				totals[k], set[i][k] = b.Value(arith.AddF, totals[k], sum), transform.NoTerms(b, sum.Type())
			} else {
				totals[k], set[i][k] = transform.SetAside(b, totals[k], sum)
			}
		}
	}
}

func (r *reduction) hasFewPieces() bool {
	piece, count := r.n.Schedule.Piece, int64(1)
	for loop := r.n.Parallel(); loop <= piece.Loop; loop++ {
		size := r.n.Sizes[loop]
		if loop == piece.Loop {
			size.Const = (size.Const + piece.Size - 1) / piece.Size
		}
		count *= size.Const
		if !size.IsStatic() || count > fewPieces {
			return false
		}
	}
	return true
}

// tiles builds one loop of the reduction. The totals do not change within a piece, so its loops do not carry them.
func (r *reduction) tiles(b *ir.Builder, n *nest.Nest, loop int, set registerSet) registerSet {
	changed, kept := set, registerSet(nil)
	if loop >= n.Schedule.Piece.Loop {
		changed, kept = set[:len(r.outputs)], set[len(r.outputs):]
	}
	built, results := transform.EachTile(b, n, loop, changed.flat(), func(b *ir.Builder, tile *nest.Nest, _ bool, carried []*ir.Value) []*ir.Value {
		return r.loops(b, tile, loop+1, changed.with(carried)).flat()
	})
	if unroll := n.Schedule.Unroll; loop == len(n.Sizes)-1 && len(built) > 0 && unroll > 1 {
		built[0].SetAttr(kilnattr.Unroll, ir.Int(ir.I64, int64(unroll)))
	}
	return append(changed.with(results), kept...)
}
