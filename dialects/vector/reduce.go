package vector

import (
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/ir"
)

// The ops that combine lanes.
var (
	FMA = Dialect.Op(ir.OpDef{
		Name:    "vector.fma",
		Summary: "Computes lhs * rhs + acc in each lane, rounding once.",
		Operands: []ir.Port{
			{Name: "lhs", Is: ir.Constraint{What: "a vector of floats", Holds: func(t *ir.Type) bool { return t.IsVector() && t.Elem().IsFloat() }}},
			{Name: "rhs", Type: ir.SameAs("lhs")},
			{Name: "acc", Type: ir.SameAs("lhs")},
		},
		Results: []ir.Port{{Name: "result", Type: ir.SameAs("lhs")}},
		Traits:  ir.Pure | ir.Elementwise | ir.Commutative,
		Format:  "$lhs `,` $rhs `,` $acc attr-dict `:` type($lhs)",
	})
	Reduction = Dialect.Op(ir.OpDef{
		Name:    "vector.reduction",
		Summary: "Combines an optional initial value and the lanes of a vector into a scalar.",
		Operands: []ir.Port{
			{Name: "vector", Is: ir.Constraint{What: "a vector of rank 0 or 1", Holds: func(t *ir.Type) bool { return t.IsVector() && t.Rank() <= 1 }}},
			{Name: "acc", Type: ir.ElemOf("vector"), Optional: true},
		},
		Results:    []ir.Port{{Name: "result", Type: ir.ElemOf("vector")}},
		Attrs:      []ir.AttrSpec{{Name: kindAttr, Is: anyKind}, arith.FastMath},
		Traits:     ir.Pure,
		Format:     "$kind `,` $vector (`,` $acc^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($vector) `into` type($result)",
		Verify:     verifyKind,
		Implements: maskLike((*ir.Op).Operand),
	})
	multiReductionDef = Dialect.Op(ir.OpDef{
		Name:       "vector.multi_reduction",
		Summary:    "Combines the lanes along some dimensions of a vector into an accumulator.",
		Operands:   []ir.Port{{Name: "source", Is: rankedVector}, {Name: "acc", Type: ir.SameAs("result")}},
		Results:    []ir.Port{{Name: "result"}},
		Attrs:      []ir.AttrSpec{{Name: kindAttr, Is: anyKind}, {Name: "reduction_dims", Is: ir.IntsKind(ir.I64)}},
		Traits:     ir.Pure,
		Format:     "$kind `,` $source `,` $acc attr-dict $reduction_dims `:` type($source) `to` type($result)",
		Verify:     verifyMultiReduction,
		Implements: maskLike((*ir.Op).Operand),
	})
	scanDef = Dialect.Op(ir.OpDef{
		Name:     "vector.scan",
		Summary:  "Returns the running combinations along one dimension of a vector, and the last of them.",
		Operands: []ir.Port{{Name: "source", Is: rankedVector}, {Name: "initial", Is: ir.AnyVector}},
		Results:  []ir.Port{{Name: "result", Type: ir.SameAs("source")}, {Name: "last", Type: ir.SameAs("initial")}},
		Attrs:    []ir.AttrSpec{{Name: kindAttr, Is: anyKind}, {Name: "reduction_dim", Is: ir.IntKind(ir.I64)}, {Name: "inclusive", Is: ir.BoolKind}},
		Traits:   ir.Pure,
		Format:   "$kind `,` $source `,` $initial attr-dict `:` type($source) `,` type($initial)",
		Verify:   verifyScan,
	})
)

// BuildMultiReduction combines acc with the lanes along some dimensions of a vector.
func BuildMultiReduction(b *ir.Builder, kind Kind, source, acc *ir.Value, dims []int64) *ir.Value {
	s := ir.State{Def: multiReductionDef, Operands: []*ir.Value{source, acc}, Types: []*ir.Type{acc.Type()}}
	s.SetAttr(kindAttr, kind.attr())
	s.SetAttr("reduction_dims", ir.Ints(dims...))
	return b.Create(s).Result(0)
}

// BuildFMA returns lhs * rhs + acc.
func BuildFMA(b *ir.Builder, lhs, rhs, acc *ir.Value) *ir.Value { return b.Value(FMA, lhs, rhs, acc) }

// BuildReduction combines acc, unless it is nil, and the lanes of a vector of rank 1.
// With reorder false, a float sum or product takes them strictly in that order.
func BuildReduction(b *ir.Builder, kind Kind, vector, acc *ir.Value, reorder bool) *ir.Value {
	s := ir.State{Def: Reduction, Operands: []*ir.Value{vector}}
	s.SetAttr(kindAttr, kind.attr())
	if acc != nil {
		s.Operands = append(s.Operands, acc)
	}
	if reorder && vector.Type().Elem().IsFloat() {
		s.SetAttr("fastmath", ir.EnumAttr{Name: "arith.fastmath", Value: "reassoc"})
	}
	return b.Fold(b.Create(s))
}

func verifyMultiReduction(op *ir.Op) error {
	t, dims := op.Operand(0).Type(), op.IntsAttr("reduction_dims")
	if !areDims(dims, t.Rank()) {
		return op.Errorf("needs distinct dimensions of %s, but has %v", t, dims)
	}
	if err := verifyResultType(op, dropDims(t, dims...)); err != nil {
		return err
	}
	return verifyKind(op)
}

func verifyScan(op *ir.Op) error {
	t, initial, dim := op.Operand(0).Type(), op.Operand(1).Type(), op.IntAttr("reduction_dim")
	if dim < 0 || dim >= int64(t.Rank()) {
		return op.Errorf("cannot scan dimension %d of %s", dim, t)
	}
	if want := dropDims(t, dim); initial != want && initial != ir.VectorType(want) {
		return op.Errorf("needs an initial value like %s without dimension %d, but has %s", t, dim, initial)
	}
	return verifyKind(op)
}
