package structured

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/simplify"
)

// mostFields is the number of 4-bit fields in a word.
const mostFields = 8

// joinFields makes one op of a concatenation whose parts come from the same integers:
//
//	concat(w & 15, w >> 4)   =>   collapse_shape (generic { r[h, j] = h == 0 ? w[j] & 15 : w[j] >> 4 })
func joinFields(concat *ir.Op) error {
	parts, read := fieldsOf(concat)
	if parts == nil {
		return nil
	}
	concat.Remarkf("fusion", "joins the fields of packed integers, so one op computes them all")
	b, dim, t := ir.Before(concat), tensor.ConcatDim(concat), concat.Operand(0).Type()
	all := ir.IdentityMap(t.Rank() + 1)
	within := ir.Map(all.Dims, slices.Delete(slices.Clone(all.Results), dim, dim+1)...)
	empty := tensor.BuildEmpty(b, t.Elem(), slices.Insert(tensor.Sizes(b, concat.Operand(0)), dim, ir.StaticSize(int64(len(parts))))...)
	var inputs []*ir.Value
	for _, part := range parts {
		inputs = append(inputs, part.Op.Result(0))
	}
	maps := append(slices.Repeat([]*ir.AffineMap{read.Compose(within)}, len(parts)), all)
	joined := linalg.BuildGeneric(b, inputs, []*ir.Value{empty}, linalg.ParallelNest(maps...), func(b *ir.Builder, fields []*ir.Value) []*ir.Value {
		chosen, index := fields[0], linalg.BuildIndex(b, dim)
		for h := 1; h < len(parts); h++ {
			chosen = b.Value(arith.Select, arith.Compare(b, arith.EQ, index, arith.Index(b, int64(h))), fields[h], chosen)
		}
		return []*ir.Value{chosen}
	})
	groups := make(tensor.Reassociation, t.Rank())
	for d, e := range within.Results {
		groups[d] = []int64{e.Value}
	}
	groups[dim] = []int64{int64(dim), int64(dim) + 1}
	replace(concat, tensor.BuildCast(b, tensor.BuildCollapseShape(b, joined.Result(0), groups), concat.Result(0).Type()))
	for _, part := range parts {
		fuse(part, joined)
	}
	simplify.CSE(joined)
	return ir.Rewrite(joined, func(b *ir.Builder, op *ir.Op) bool { return op.Parent() == joined && chooseEarly(b, op) })
}

// chooseEarly moves the choice between two fields in front of the work that is the same for both:
//
//	select(c, f(a, s), f(b, s))   =>   f(select(c, a, b), s)
func chooseEarly(b *ir.Builder, choice *ir.Op) bool {
	if choice.Def != arith.Select || choice.Operand(1).Op() == nil || choice.Operand(2).Op() == nil {
		return false
	}
	x, y := choice.Operand(1).Op(), choice.Operand(2).Op()
	if x.Def != y.Def || !x.Has(ir.Elementwise) || len(x.Results()) != 1 || !x.Attrs().Equal(y.Attrs()) ||
		x.Operand(0).Type() != y.Operand(0).Type() || !slices.Equal(x.Operands()[1:], y.Operands()[1:]) {
		return false
	}
	operands := slices.Clone(x.Operands())
	operands[0] = b.Value(arith.Select, choice.Operand(0), x.Operand(0), y.Operand(0))
	choice.ReplaceWith(b.Recreate(x, operands, ir.TypesOf(x.Results())).Result(0))
	return true
}

// fieldsOf returns the ops that make the parts of a concatenation, if they are alike in shape and all start from one tensor of integers.
// Read maps a part's subscripts to those of its op's result, which differ if parts were given an axis to be stacked along.
func fieldsOf(concat *ir.Op) (parts []linalg.Structured, read *ir.AffineMap) {
	t, ops := concat.Operand(0).Type(), 0
	if count := len(concat.Operands()); count < 2 || count > mostFields || t.Dim(tensor.ConcatDim(concat)) == ir.Dynamic || t.Rank() == ir.MaxRank {
		return nil, nil
	}
	for _, v := range concat.Operands() {
		source, subscripts := v, ir.IdentityMap(t.Rank())
		if expand := v.DefinedBy(tensor.ExpandShape); expand != nil && expand.Operand(0).OnlyUse() != nil {
			source, subscripts = expand.Operand(0), sourceSubscripts(expand)
		}
		part, ok := producerOf(source)
		if !ok || v.Type() != t || v.OnlyUse() == nil || subscripts == nil || read != nil && !read.Equal(subscripts) || !isElementwise(part) || !part.OutputMap(0).IsIdentity() {
			return nil, nil
		}
		parts, read, ops = append(parts, part), subscripts, ops+countOps(part.Body)
	}
	for i, source := range parts[0].Inputs {
		lacks := func(part linalg.Structured) bool { return editInputs(part).find(source, parts[0].Maps[i]) < 0 }
		if source.Type().Elem().IsInteger() && parts[0].VisitsOnce(i) && !slices.ContainsFunc(parts, lacks) && ops <= maxFusedOps {
			return parts, read
		}
	}
	return nil, nil
}
