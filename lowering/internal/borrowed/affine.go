package borrowed

import (
	"maps"
	"math"
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/ir"
)

// As in MLIR, these passes take memrefs to be apart unless one is a view of the other.

// parallelize works from the outside in, so that a limit on the nesting keeps the outer loops.
func parallelize(root *ir.Op, options ir.Options) error {
	limit, err := options.Ints("max-nested")
	if err != nil {
		return err
	}
	limit = append(limit, math.MaxInt64)
	for _, loop := range root.Collect(affine.For) {
		depth := int64(0)
		for outer := loop.Parent(); outer != nil; outer = outer.Parent() {
			if outer.Def == affine.Parallel {
				depth++
			}
		}
		if depth < limit[0] && keepToOwnElements(loop) {
			parallel := affine.BuildParallel(ir.Before(loop), affine.Ranges(loop)[0])
			ir.Before(parallel.Body().Last()).Inline(loop.Body(), parallel.Body().Arg(0))
			loop.Erase()
		}
	}
	return nil
}

// fuseAffineLoops visits the outer loops first, since the inner ones only then become neighbours.
func fuseAffineLoops(root *ir.Op, _ ir.Options) error {
	for _, second := range root.Collect(affine.For) {
		first := second.Prev()
		var between []*ir.Op
		for ; first != nil && (first.Def == memref.Alloc || first.IsSpeculatable()); first = first.Prev() {
			between = append(between, first)
		}
		if first == nil || first.Def != affine.For || !first.Attrs().Equal(second.Attrs()) || !slices.Equal(first.Operands(), second.Operands()) {
			continue
		}
		if !sharesResult(first, second) || !keepToOwnElements(first, second) {
			continue
		}
		for _, op := range slices.Backward(between) {
			op.MoveBefore(first)
		}
		ir.Before(first.Body().Last()).Inline(second.Body(), first.Body().Arg(0))
		second.Erase()
	}
	return nil
}

func sharesResult(first, second *ir.Op) bool {
	return slices.ContainsFunc(first.Collect(affine.Store), func(store *ir.Op) bool {
		written, _ := affine.Accessed(store)
		return second.Find(func(op *ir.Op) bool { return slices.Contains(op.Operands(), written) }) != nil
	})
}

// An access is a load or a store, within one of some loops.
type access struct {
	op, loop *ir.Op
}

// keepToOwnElements reports whether step i of some loops never touches what another step of any of them writes.
// That holds if each buffer that is written has a dimension whose subscript is always the same, and tells the step.
func keepToOwnElements(loops ...*ir.Op) bool {
	accesses, written := map[*ir.Value][]access{}, map[*ir.Value]bool{}
	for _, loop := range loops {
		obstacle := loop.Find(func(op *ir.Op) bool {
			if op.Def != affine.Load && op.Def != affine.Store {
				return !op.Has(ir.RecursiveEffects) && op.Effects() != 0
			}
			buffer, _ := affine.Accessed(op)
			root := ir.Root(buffer)
			accesses[root], written[root] = append(accesses[root], access{op, loop}), written[root] || op.Def == affine.Store
			return false
		})
		if obstacle != nil || len(loop.Results()) > 0 {
			return false
		}
	}
	for root, all := range accesses {
		if written[root] && !haveTellingSubscript(all) {
			return false
		}
	}
	return true
}

func haveTellingSubscript(all []access) bool {
	buffer, _ := affine.Accessed(all[0].op)
	for dim := range buffer.Type().Rank() {
		first := all[0].subscript(dim)
		differs := func(a access) bool {
			other, _ := affine.Accessed(a.op)
			return other != buffer || !maps.Equal(a.subscript(dim), first)
		}
		if first[theCounter] != 0 && !all[0].loop.Defines(buffer) && !slices.ContainsFunc(all, differs) {
			return true
		}
	}
	return false
}

// A linear subscript has a factor for each value. Two keys stand for the loop's counter, and for the number 1.
type linear map[*ir.Value]int64

var theCounter, theConstant = new(ir.Value), new(ir.Value)

// subscript returns nil unless it is linear in the loop's counter and in what is fixed while the loop runs.
func (a access) subscript(dim int) linear {
	sum := linear{}
	var add func(e *ir.AffineExpr, m *ir.AffineMap, inputs []*ir.Value, factor int64) bool
	add = func(e *ir.AffineExpr, m *ir.AffineMap, inputs []*ir.Value, factor int64) bool {
		terms, constant := e.Terms()
		sum[theConstant] += factor * constant
		for _, t := range terms {
			position := int(t.Expr.Value)
			if t.Expr.Kind == ir.AffineSymbol {
				position += m.Dims
			} else if t.Expr.Kind != ir.AffineDim {
				return false
			}
			switch v := inputs[position]; {
			case v == a.loop.Body().Arg(0):
				sum[theCounter] += factor * t.Factor
			case !a.loop.Defines(v):
				sum[v] += factor * t.Factor
			case v.DefinedBy(affine.Apply) == nil || !add(affine.MapOf(v.Op()).Results[0], affine.MapOf(v.Op()), v.Op().Operands(), factor*t.Factor):
				return false
			}
		}
		return true
	}
	if buffer, inputs := affine.Accessed(a.op); dim >= buffer.Type().Rank() || !add(affine.MapOf(a.op).Results[dim], affine.MapOf(a.op), inputs, 1) {
		return nil
	}
	return sum
}
