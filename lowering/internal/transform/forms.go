package transform

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/ir"
)

// CompleteOrder returns an order of n things that starts as the given one does, and leaves the rest in place.
func CompleteOrder(order []int64, n int) ([]int64, error) {
	whole := slices.Clone(order)
	for len(whole) < n {
		whole = append(whole, int64(len(whole)))
	}
	for i, at := range slices.Sorted(slices.Values(whole)) {
		if at != int64(i) || i >= n {
			return nil, fmt.Errorf("%v is not an order of the numbers below %d", order, n)
		}
	}
	return whole, nil
}

// Interchange replaces a linalg op by a generic whose loop i is the old loop order[i].
func Interchange(op *ir.Op, order []int64) (*ir.Op, error) {
	s, _ := linalg.View(op)
	order, err := CompleteOrder(order, s.NumLoops())
	if err != nil {
		return nil, err
	}
	for i, loop := range order {
		for _, later := range order[i+1:] {
			if later < loop && s.StaticSize(int(loop)) != 1 && s.StaticSize(int(later)) != 1 && isOrdered(s, int(loop)) && isOrdered(s, int(later)) {
				return nil, fmt.Errorf("the steps of loop %d must stay in order with those of loop %d", loop, later)
			}
		}
	}
	loops := reordered(s.Nest, order)
	for _, index := range s.IndexOps() {
		index.ReplaceWith(linalg.BuildIndex(ir.Before(index), slices.Index(order, int64(linalg.IndexLoop(index)))))
	}
	generic := linalg.BuildGenericWith(ir.Before(op), s.Inputs, s.Outputs, loops, op.Region(0).TakeBlocks()[0])
	linalg.CopyNotes(op, generic)
	op.ReplaceWith(generic.Results()...)
	return generic, nil
}

func reordered(n linalg.Nest, order []int64) linalg.Nest {
	loops, renamed := linalg.Nest{Reduction: picked(n.Reduction, order)}, make([]*ir.AffineExpr, len(order))
	for i, loop := range order {
		renamed[loop] = ir.DimExpr(i)
	}
	for _, m := range n.Maps {
		loops.Maps = append(loops.Maps, m.Replace(renamed, nil, len(order), 0))
	}
	return loops
}

// inOrderOfUse numbers loops as the subscripts first mention them, from the output back. Ops that differ only in the order of their loops then have equal maps.
func inOrderOfUse(n linalg.Nest) linalg.Nest {
	var order []int64
	for _, m := range slices.Backward(n.Maps) {
		for _, e := range m.Results {
			if loop, isLoop := e.AsDim(); isLoop && !slices.Contains(order, int64(loop)) {
				order = append(order, int64(loop))
			}
		}
	}
	return reordered(n, order)
}

// specialized lists the named ops that a generic may turn out to be, besides the convolutions and poolings.
const specialized = "fill copy exp log abs ceil floor negf reciprocal round sqrt rsqrt square tanh erf add sub mul div div_unsigned max min powf " +
	"matmul batch_matmul matvec vecmat batch_matvec dot mmt4d"

// Specialize replaces a generic by the named op that has the same subscripts and body.
func Specialize(op *ir.Op) (*ir.Op, error) {
	s, _ := linalg.View(op)
	if op.Def != linalg.Generic {
		return op, nil
	} else if len(s.Outputs) != 1 || len(s.Inputs) == 0 {
		return nil, errors.New("no named op has such operands")
	}
	b, registry, loops := ir.Before(op), op.Context().Registry, inOrderOfUse(s.Nest)
	var kept, others []int64 // the dimensions of the output that the first input has, and lacks
	for dim := range s.OutputMap(0).Results {
		if at := loops.Maps[0].Position(dim); at >= 0 {
			kept = append(kept, int64(at))
		} else {
			others = append(others, int64(dim))
		}
	}
	var maps ir.ArrayAttr
	for _, m := range loops.Maps {
		maps = append(maps, m)
	}
	named := func(name string, attrs ...ir.NamedAttr) {
		_, _ = linalg.BuildNamed(b, registry.Op(name), s.Inputs, s.Outputs[0], attrs...) // which builds nothing if the operands do not suit
	}
	before := op.Prev()
	for _, def := range linalg.Dialect.Ops() {
		name := strings.TrimPrefix(def.Name, "linalg.")
		if slices.Contains(strings.Fields(specialized), name) || strings.Contains(name, "conv_") || strings.HasPrefix(name, "pooling_") {
			named(def.Name)
		}
	}
	if len(s.Inputs) == 2 {
		named("linalg.matmul", ir.NamedAttr{Name: "indexing_maps", Value: maps})
		named("linalg.batch_matmul", ir.NamedAttr{Name: "indexing_maps", Value: maps})
	} else if len(s.Inputs) == 1 && s.Inputs[0].Type().Kind() == s.Outputs[0].Type().Kind() {
		linalg.BuildTranspose(b, s.Inputs[0], s.Outputs[0], kept...)
		linalg.BuildBroadcast(b, s.Inputs[0], s.Outputs[0], others...)
	}
	// The first of the candidates that fits stays.
	var found *ir.Op
	for candidate := op.Prev(); candidate != before; {
		earlier := candidate.Prev()
		if ir.Verify(candidate) == nil && isSameOp(s, candidate) {
			candidate, found = found, candidate
		}
		if candidate != nil {
			candidate.Erase()
		}
		candidate = earlier
	}
	if found == nil {
		return nil, errors.New("no named op has such subscripts and such a body")
	}
	linalg.CopyNotes(op, found)
	op.ReplaceWith(found.Results()...)
	return found, nil
}

func isSameOp(s linalg.Structured, op *ir.Op) bool {
	other, _ := linalg.View(op)
	var isSame func(x, y *ir.Value) bool
	isSame = func(x, y *ir.Value) bool {
		p, q := x.Op(), y.Op()
		switch {
		case p == nil || q == nil:
			return x.Block() == s.Body && p == q && x.Index() == y.Index()
		case p.Def != q.Def || x.Type() != y.Type() || !p.Attrs().Equal(q.Attrs()) || len(p.Operands()) != len(q.Operands()):
			return false
		}
		isSwapped := p.Has(ir.Commutative) && len(p.Operands()) == 2 && isSame(p.Operand(0), q.Operand(1)) && isSame(p.Operand(1), q.Operand(0))
		return isSwapped || slices.EqualFunc(p.Operands(), q.Operands(), isSame)
	}
	hasEffects := s.Op.Find(func(inner *ir.Op) bool { return inner != s.Op && inner.Effects() != 0 }) != nil
	return !hasEffects && s.NumLoops() == other.NumLoops() && isSame(s.Yielded()[0], other.Yielded()[0]) &&
		slices.EqualFunc(inOrderOfUse(s.Nest).Maps, inOrderOfUse(other.Nest).Maps, (*ir.AffineMap).Equal)
}
