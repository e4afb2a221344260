package tiling

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/cf"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/alias"
	"github.com/kiln/kiln/lowering/internal/config"
	"github.com/kiln/kiln/target"
)

// A counter is an induction variable that runs a known number of steps from 0.
type counter struct {
	*ir.Value
	steps, step int64
}

// countersOf returns nil unless an op is a loop whose counters are all such.
func countersOf(loop *ir.Op) (counters []counter) {
	var ranges []scf.Range
	switch l := (scf.ForOp{Op: loop}); {
	case loop.Def == scf.Forall:
		ranges = scf.ForallOp{Op: loop}.Ranges()
	case loop.Def == scf.For && l.IV().Type() == ir.Index:
		ranges = []scf.Range{{Lower: ir.SizeOf(l.Lower()), Upper: ir.SizeOf(l.Upper()), Step: ir.SizeOf(l.Step())}}
	}
	for i, r := range ranges {
		if !r.Lower.Is(0) || r.Upper.Static() <= 0 || r.Step.Static() <= 0 {
			return nil
		}
		counters = append(counters, counter{loop.Body().Arg(i), (r.Upper.Const-1)/r.Step.Const + 1, r.Step.Const})
	}
	return counters
}

// hoistPacking packs ahead of the user's loops the blocks that those would pack again and again:
//
//	for i, j { pack b[j] into p; c[i, j] = a[i] * p }   =>   for j { pack b[j] into p[j] };  for i, j { c[i, j] = a[i] * p[j] }
//
// That is legal if the loops check nothing, and do not write what is packed. It pays while all the blocks fit in the L2 cache.
func hoistPacking(packing *ir.Op) {
	block := nest.CoreOf(packing).Outputs()[0].Value
	if block.DefinedBy(memref.Alloc) == nil || !block.Type().IsStatic() {
		return
	}
	reads := slices.DeleteFunc(alias.AccessesOf(packing), func(a alias.Access) bool { return a.Buffer == block })
	bytes := (block.Type().NumElements()*int64(block.Type().Elem().Bytes()) + target.CacheLine - 1) / target.CacheLine * target.CacheLine
	var best *hoisting
	var around []counter
	for loop := packing.Parent(); countersOf(loop) != nil; loop = loop.Parent() {
		around = append(countersOf(loop), around...)
		h := &hoisting{loop: loop, block: block}
		if loop.Find(func(op *ir.Op) bool { return op.Def == cf.Assert }) != nil || alias.AnyConflict(alias.AccessesOf(loop), reads) || !h.gather(packing) {
			break
		}
		total, repeats := float64(bytes), false
		for _, c := range around {
			if slices.Contains(h.needed, c.Value) {
				h.counters, total = append(h.counters, c), total*float64(c.steps)
			} else {
				repeats = repeats || c.steps > 1
			}
		}
		if len(h.counters) < len(h.needed) || total > float64(config.Of(packing).Target.L2) {
			break
		} else if repeats {
			best = h
		}
	}
	if best != nil {
		best.move(packing, bytes)
	}
}

type hoisting struct {
	loop     *ir.Op
	block    *ir.Value
	ops      []*ir.Op    // that compute the packing's operands within the loop, in order
	needed   []*ir.Value // the arguments that those start from
	counters []counter
}

// gather reports whether all that an op uses can be computed ahead of the loop, from its arguments.
func (h *hoisting) gather(user *ir.Op) bool {
	return user.Find(func(op *ir.Op) bool {
		return slices.ContainsFunc(op.Operands(), func(v *ir.Value) bool {
			switch {
			case v == h.block || user.Defines(v) || !h.loop.Defines(v) || slices.Contains(h.ops, v.Op()) || slices.Contains(h.needed, v):
			case v.Op() == nil:
				h.needed = append(h.needed, v)
			case !v.Op().Has(ir.Pure) || len(v.Op().Regions()) > 0 || !h.gather(v.Op()):
				return true
			default:
				h.ops = append(h.ops, v.Op())
			}
			return false
		})
	}) == nil
}

func (h *hoisting) move(packing *ir.Op, bytes int64) {
	packing.Remarkf("schedule", "has its operand packed once, ahead of the loop at %v", h.loop.Loc)
	b, total := ir.Before(h.loop), bytes
	var ranges []scf.Range
	for _, c := range h.counters {
		total, ranges = total*c.steps, append(ranges, scf.Range{Upper: ir.StaticSize(c.steps * c.step), Step: ir.StaticSize(c.step)})
	}
	all := memref.BuildAllocSizes(b, ir.I8, ir.StaticSize(total))
	memref.BuildDealloc(ir.After(h.loop), all)
	blockAt := func(b *ir.Builder, m *ir.Mapping) *ir.Value {
		var index ir.Size
		for _, c := range h.counters {
			index = affine.BuildApply(b, ir.DimExpr(0).Times(c.steps).Add(ir.DimExpr(1).FloorDiv(c.step)), index, ir.Size{Value: m.Value(c.Value)})
		}
		return memref.BuildView(b, h.block.Type(), all, arith.ValueOf(b, affine.Mul(b, index, ir.StaticSize(bytes))))
	}
	pack := func(b *ir.Builder, ivs, _ []*ir.Value) {
		var m ir.Mapping
		for i, c := range h.counters {
			m.Set(c.Value, ivs[i])
		}
		m.Set(h.block, blockAt(b, &m))
		for _, op := range append(h.ops, packing) {
			b.Clone(op, &m)
		}
	}
	if ranges == nil {
		pack(b, nil, nil)
	} else {
		scf.BuildForall(b, ranges, nil, pack).SetAttr(kilnattr.Threads, h.loop.Attr(kilnattr.Threads))
	}
	for _, use := range slices.Collect(h.block.Uses()) {
		if use.Op().Def == memref.Dealloc {
			use.Op().Erase()
		}
	}
	h.block.Op().ReplaceWith(blockAt(ir.Before(packing), new(ir.Mapping)))
	packing.Erase()
}
