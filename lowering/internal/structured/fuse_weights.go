package structured

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/transform"
)

// absorbWeights moves into a product of floats whatever chain of elementwise ops and reshapes makes a factor of small integers:
//
//	matmul(%x, reshape(reshape(unpack(%w)) * %scales))   =>   y[m, n] += x[m, k] * half(w[n, k floordiv 2], k mod 2) * scales[n, k floordiv 32]
//
// Later passes split the loops that are divided, and take the arithmetic out again as the product packs its operand, a block at a time.
func absorbWeights(s linalg.Structured) {
	c, _ := s.Contraction()
	if c.Product == nil || !c.Product.Result(0).Type().IsFloat() {
		return
	}
	for _, input := range s.Inputs {
		chain := chainFromIntegers(input)
		// A lone op that reads each integer once can join the product's nest as it is.
		if len(chain) == 0 || len(chain) == 1 && !picksFields(chain[0]) {
			continue
		}
		producer := joinChain(chain)
		s, _ = linalg.View(s.Op)
		if i := slices.Index(s.Inputs, producer.Op.Result(0)); i >= 0 && canFuse(producer, s) && dividesOnlyTerms(producer, s, i) {
			fuse(producer, s.Op)
		}
		return
	}
}

// chainFromIntegers returns the ops that lead to v and to nothing else, from the first that reads small or packed integers on.
func chainFromIntegers(v *ir.Value) (chain []*ir.Op) {
	const longest = 16
	var path []*ir.Op
	for v.Op() != nil && v.OnlyUse() != nil && v.OnlyUse().Op().Block() == v.Op().Block() && len(path) < longest {
		path = slices.Insert(path, 0, v.Op())
		if isReshape(v.Op()) && sourceSubscripts(v.Op()) != nil {
			v = v.Op().Operand(0)
			continue
		}
		s, ok := producerOf(v)
		if !ok || !isElementwise(s) || len(s.Inputs) == 0 {
			break
		}
		v = slices.MaxFunc(s.Inputs, func(a, b *ir.Value) int { return int(knownCount(a.Type()) - knownCount(b.Type())) })
		// Weights that are broadcast are better made once.
		if !v.Type().IsTensor() || knownCount(s.Outputs[0].Type()) > mostFields*knownCount(v.Type()) {
			break
		} else if elem := v.Type().Elem(); elem.IsInteger() && (elem.Bits() > 1 && elem.Bits() <= 8 || picksFields(s.Op)) {
			chain = slices.Clone(path)
		}
	}
	return chain
}

// picksFields reports whether an elementwise op shifts integers down, and gives several elements for each.
func picksFields(op *ir.Op) bool {
	s, _ := linalg.View(op)
	asLarge := func(v *ir.Value) bool { return knownCount(v.Type()) >= knownCount(s.Outputs[0].Type()) }
	shifts := func(op *ir.Op) bool { return op.Def == arith.ShRUI || op.Def == arith.ShRSI }
	return op.Find(shifts) != nil && !slices.ContainsFunc(s.Inputs, asLarge)
}

// knownCount is the product of the static sizes of a type, and at least 1.
func knownCount(t *ir.Type) int64 {
	count := int64(1)
	for _, size := range t.Shape() {
		count *= max(size, 1)
	}
	return count
}

// joinChain makes one op of a chain, as far as the limits on its size allow, and returns the last.
func joinChain(chain []*ir.Op) (last linalg.Structured) {
	last, _ = linalg.View(chain[0])
	for _, op := range chain[1:] {
		if isReshape(op) {
			op = genericOfReshape(op, last)
		}
		if next, _ := linalg.View(op); canFuse(last, next) {
			fuse(last, op)
		}
		last, _ = linalg.View(op)
	}
	return last
}

// genericOfReshape replaces the reshape of a producer's result by an op that copies.
func genericOfReshape(reshape *ir.Op, producer linalg.Structured) *ir.Op {
	b, source := ir.Before(reshape), reshape.Operand(0)
	empty := tensor.BuildEmptyResult(b, reshape)
	for use := range source.Uses() {
		if use.Op().Def == tensor.Dim {
			use.Set(producer.Outputs[0]) // which has the same shape
		}
	}
	loops := linalg.ParallelNest(sourceSubscripts(reshape), ir.IdentityMap(empty.Type().Rank()))
	op := linalg.BuildGeneric(b, []*ir.Value{source}, []*ir.Value{empty}, loops, func(_ *ir.Builder, elements []*ir.Value) []*ir.Value {
		return elements[:1]
	})
	reshape.ReplaceWith(op.Result(0))
	return op
}

// sourceSubscripts maps the subscripts of a reshape's result to those of its source. It returns nil if that takes a dynamic size.
func sourceSubscripts(reshape *ir.Op) *ir.AffineMap {
	from, to := reshape.Operand(0).Type(), reshape.Result(0).Type()
	m, fine := ir.Map(to.Rank()), from
	if reshape.Def == tensor.ExpandShape {
		fine = to
	}
	for coarse, group := range tensor.ReassociationOf(reshape) {
		sizes := fine.Shape()[group[0]:][:len(group)]
		if slices.Contains(sizes[1:], ir.Dynamic) || slices.Contains(sizes, 0) {
			return nil
		}
		joined := ir.ConstExpr(0)
		for k, stride := range ir.RowMajorStrides(append([]int64{1}, sizes[1:]...)) {
			digit := ir.DimExpr(coarse).FloorDiv(stride)
			if k > 0 {
				digit = digit.Mod(sizes[k])
			}
			if sizes[k] != 1 {
				joined = joined.Add(ir.DimExpr(int(group[k])).Times(stride))
			}
			if fine == from {
				m.Results = append(m.Results, digit.Simplify())
			}
		}
		if fine != from {
			m.Results = append(m.Results, joined.Simplify())
		}
	}
	if len(m.Results) != from.Rank() {
		return nil
	}
	return m
}

// dividesOnlyTerms reports whether, once a producer is fused, the subscripts of its inputs would divide no parallel loop.
func dividesOnlyTerms(producer, consumer linalg.Structured, i int) bool {
	point := producerPoint(producer, consumer.Maps[i])
	for _, m := range producer.Maps[:len(producer.Inputs)] {
		for _, e := range m.Compose(point).Results {
			terms, _ := transform.SimplifyWithin(e, consumer.StaticSizes()).Terms()
			for _, t := range terms {
				for loop, isReduction := range consumer.Reduction {
					if !isReduction && t.Expr.Kind != ir.AffineDim && t.Expr.Uses(ir.AffineDim, loop) {
						return false
					}
				}
			}
		}
	}
	return true
}
