package nest

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/machine"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/vectorize"
)

// CPUs multiply small integers in groups: each 32-bit lane holds two or four, and one
// instruction adds all their products to the lane of an accumulator. So a sum of
// products of small integers is packed, along its last loop, into 32-bit words.
// Nothing saturates: two products of 16-bit halves wrap just as i32 arithmetic does.

// dotGroup returns how many terms of the core's sum the target takes at once, or 1 if the core is not such a sum.
func (n *nest) dotGroup(target machine.Target) int64 {
	core := n.stages[n.core]
	combiner, term := vectorize.Combination(core.body, core.inputs)
	if combiner == nil || combiner.Def != arith.AddI || core.inputs != 2 || term.Type() != ir.I32 || term.DefinedBy(arith.MulI) == nil {
		return 1
	}
	group := int64(2)
	if target.SDOT {
		group = 4
	}
	for _, arg := range core.body.Args()[:2] {
		use := arg.OnlyUse()
		if use == nil || len(use.Op().Results()) != 1 || !slices.Contains(term.Op().Operands(), use.Op().Result(0)) {
			return 1
		}
		switch signed, bits := use.Op().Def == arith.ExtSI, arg.Type().Bits(); {
		case signed && bits == 8:
		case signed && bits == 16, use.Op().Def == arith.ExtUI && bits == 8:
			group = 2
		default:
			return 1
		}
	}
	return group
}

// isMatrixProduct reports whether both inputs run along the last loop, and each is read often enough to repay packing.
func (n *nest) isMatrixProduct() bool {
	const leastReuse = 4
	core, last := n.stages[n.core], len(n.sizes)-1
	for _, o := range core.operands[:2] {
		reused := false
		for loop, size := range n.sizes {
			reused = reused || !o.index.UsesDim(loop) && (!size.IsStatic() || size.Const >= leastReuse)
		}
		if !reused || !o.index.UsesDim(last) {
			return false
		}
	}
	return core.positions == nil && len(core.lookups()) == 0
}

// packGroups is [nest.pack] into words. A last group that is not full is completed with zeros.
func (n *nest) packGroups(b *ir.Builder, i int, group int64) *ir.Value {
	core := &n.stages[n.core]
	l, extend := n.packedLayout(b, core.operands[i]), core.body.Arg(i).OnlyUse().Op().Def
	last := len(l.loops) - 1
	terms, perWord := l.sizes[last], ir.StaticSize(group)
	full := affine.FloorDiv(b, terms, perWord)
	l.sizes[last] = affine.CeilDiv(b, terms, perWord)
	scratch := operand{allocBlock(b, ir.I32, l.shape(b)), l.index}

	// fill packs the given members of each group into words start..end. With merge it keeps what the words hold.
	fill := func(start, end ir.Size, merge bool, members ...int64) {
		part := l
		part.sizes = slices.Clone(l.sizes)
		if part.sizes[last] = affine.Sub(b, end, start); part.sizes[last].Is(0) {
			return
		}
		words := scratch.slice(b, span{loop: last, offset: start, size: part.sizes[last]}, part.sizes)
		offset := affine.Mul(b, start, perWord)
		source := l.source.slice(b, span{loop: last, offset: offset, size: affine.Sub(b, terms, offset)}, part.sizes)
		var operands []operand
		for _, member := range members {
			to := make([]*ir.AffineExpr, len(l.loops))
			to[last] = ir.DimExpr(last).Times(group).Plus(member)
			operands = append(operands, operand{source.value, source.index.Replace(to, nil, len(to), 0)})
		}
		n.emitPacking(b, part, newStage(b, append(operands, words), func(b *ir.Builder, elements []*ir.Value) *ir.Value {
			word, bits := arith.Int(b, ir.I32, 0), 32/group
			if merge {
				word = elements[len(elements)-1]
			}
			for k, member := range members {
				field := b.Typed(extend, ir.I32, elements[k])
				if member < group-1 {
					field = b.Value(arith.AndI, field, arith.Int(b, ir.I32, 1<<bits-1))
				}
				word = b.Value(arith.OrI, word, b.Value(arith.ShLI, field, arith.Int(b, ir.I32, member*bits)))
			}
			return word
		}))
	}
	fill(ir.StaticSize(0), full, false, []int64{0, 1, 2, 3}[:group]...)
	for member := range group - 1 {
		fill(full, affine.CeilDiv(b, affine.Sub(b, terms, ir.StaticSize(member)), perWord), member > 0, member)
	}
	core.operands[i] = l.in(n, scratch.value)
	return ir.Root(scratch.value)
}

// useDotProducts gives the core the body that multiplies words field by field.
func (n *nest) useDotProducts(b *ir.Builder, group int64) {
	core := &n.stages[n.core]
	core.body = newStage(b, core.operands, func(b *ir.Builder, elements []*ir.Value) *ir.Value {
		return vectorize.BuildDot(b, elements[0], elements[1], elements[2], group)
	}).body
}
