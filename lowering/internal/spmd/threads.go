package spmd

import (
	"math"
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/symbolic"
	"github.com/kiln/kiln/lowering/internal/depend"
)

// blocksPerThread lets threads even out iterations that take different times.
const blocksPerThread = 8

// share cuts a long loop into blocks that threads take, and returns the loop over one block. It returns any other loop as it is.
//
//	%r = scf.parallel (0) to (%n)   =>   scf.forall %k { %partial[%k] = scf.parallel (%k * %size) to (…) }
//	                                     %r = %partial[0] + %partial[1] + …
//
// The blocks depend only on the loop's bounds and on the number of threads, so every call gives the same bits.
func (p *planner) share(l loop, chosen *plan) loop {
	combiners := combinersOf(l.Op)
	if p.Threads < 2 || p.Object || slices.Contains(combiners, nil) || !depend.IsShareable(l.Op) {
		return l
	}
	// So many iterations are worthwhile, that is, they repay waking a thread.
	trips, unit := p.newEstimator(nil).trips(l.Op), max(chosen.lanes, 1)
	worthwhile := int64(math.Ceil(depend.ThreadCycles * trips / max(chosen.cycles, 1)))
	numbers := symbolic.Exact()
	most := numbers.Size(l.upper()).Plus(numbers.Size(l.lower()), -1).Interval().High
	threads := min(int64(p.Threads), most/max(worthwhile, unit))
	dividesBetter := func(inner loop) bool { return p.planOf(inner).cycles/depend.ThreadCycles > float64(most) }
	if threads < 2 || most < int64(p.Threads) && chosen.lanes == 0 && slices.ContainsFunc(outermostLoops(l.Op), dividesBetter) {
		return l
	}
	b := ir.Before(l.Op)
	count := l.count(b)
	size := arith.CeilDiv(b, count, ir.StaticSize(threads*blocksPerThread))
	if !count.IsStatic() {
		isShort := arith.CompareSizes(b, arith.SLT, count, ir.StaticSize(2*worthwhile))
		least := b.Value(arith.Select, isShort, arith.Index(b, 2*worthwhile), arith.Index(b, (worthwhile+1)/2))
		size = arith.Max(b, size, ir.SizeOf(least))
	}
	size = arith.Mul(b, arith.CeilDiv(b, size, ir.StaticSize(unit)), ir.StaticSize(unit))
	blocks := arith.CeilDiv(b, count, size)

	var partials []*ir.Value
	for _, result := range l.Results() {
		partials = append(partials, memref.BuildAllocSizes(b, result.Type(), ir.StaticSize(threads*blocksPerThread)))
	}
	var inner loop
	forall := scf.BuildForall(b, scf.UpTo(blocks), nil, func(b *ir.Builder, ivs, _ []*ir.Value) {
		first := arith.Add(b, l.lower(), arith.Mul(b, ir.SizeOf(ivs[0]), size))
		inner = l.block(b, arith.ValueOf(b, first), size, identities(b, combiners, l.Results()))
		for i, result := range inner.Results() {
			memref.BuildStore(b, result, partials[i], ivs[0])
		}
	})
	forall.SetAttr(kilnattr.Threads, ir.Int(ir.I64, threads))
	l.Remarkf("schedule", "up to %d threads share the loop", threads)
	var totals []*ir.Value
	for i, partial := range partials {
		totals = append(totals, scf.BuildNest(b, scf.UpTo(blocks), l.Inits()[i:i+1], func(b *ir.Builder, k, total []*ir.Value) []*ir.Value {
			return []*ir.Value{b.Value(combiners[i].Def, total[0], memref.BuildLoad(b, partial, k...))}
		})...)
		memref.BuildDealloc(b, partial)
	}
	l.ReplaceWith(totals...)
	return inner
}
