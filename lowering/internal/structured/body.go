package structured

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/math"
	"github.com/kiln/kiln/ir"
)

// The costs of scalar ops, in additions.
const (
	cheapCost  = 2 // the most that is worth computing again to save storing it
	costlyCost = 8 // a division, a root or a transcendental function
)

// cost estimates the work of one op of a body.
func cost(op *ir.Op) int {
	switch dialect := ir.DialectOf(op.Name()); {
	case op.Has(ir.ConstantLike|ir.Terminator) || op.Def == linalg.Index || isWidening(op):
		return 0
	case op.Def == math.AbsF || op.Def == math.FMA:
		return 1
	case dialect == arith.Dialect.Name && !op.Has(ir.MayTrap) && op.Def != arith.DivF && op.Def != arith.RemF:
		return 1
	}
	return costlyCost
}

// isWidening reports whether op converts a number to a wider type, which a load can do on the way.
func isWidening(op *ir.Op) bool {
	switch op.Def {
	case arith.ExtF, arith.ExtSI, arith.ExtUI, arith.SIToFP, arith.UIToFP:
		return op.Operand(0).Type().Bits() < op.Result(0).Type().Bits()
	}
	return false
}

// bodyCost returns the cost of a body, but stops counting once that is no longer cheap.
func bodyCost(body *ir.Block) (total int) {
	for op := body.First(); op != nil && total <= cheapCost; op = op.Next() {
		total += cost(op)
	}
	return total
}

func countOps(body *ir.Block) (n int) {
	for range body.Ops() {
		n++
	}
	return n
}

// bodyEffects returns what the body does to memory and to the world, apart from the op's operands.
func bodyEffects(s linalg.Structured) (effects ir.Effect) {
	for op := range s.Body.Ops() {
		if !op.Has(ir.Pure) || len(op.Regions()) > 0 {
			effects |= op.Effects()
		}
	}
	return effects
}

// producerOf describes the structured op on tensors that computes v, if there is one.
func producerOf(v *ir.Value) (s linalg.Structured, ok bool) {
	if v.Op() == nil {
		return s, false
	}
	return linalg.View(v.Op())
}

// isElementwise reports whether an op on tensors computes each element of its one result by itself, and does nothing else.
func isElementwise(s linalg.Structured) bool {
	output := len(s.Inputs)
	return len(s.Op.Results()) == 1 && s.Covers(output) && s.VisitsOnce(output) && bodyEffects(s) == 0
}

// filledWith returns the scalar that every element of v is, if a fill makes it. Otherwise it returns nil.
func filledWith(v *ir.Value) *ir.Value {
	s, ok := producerOf(v)
	if !ok || len(s.Outputs) != 1 || s.Body.First() != s.Body.Last() || !s.Overwrites(0) {
		return nil
	}
	element := s.Yielded()[0]
	if element.Block() == s.Body {
		element = s.Op.Operand(element.Index())
	}
	if element.Type() != v.Type().Elem() {
		return nil
	}
	return element
}

// isEpilogue reports whether the op alone reads, once, the result of a contraction or another
// reduction. It can then run on that op's tiles while they are in registers.
func isEpilogue(s linalg.Structured) bool {
	for i, input := range s.Inputs {
		if producer, ok := producerOf(input); ok && !producer.IsParallel() && input.OnlyUse() != nil && s.VisitsOnce(i) {
			return true
		}
	}
	return false
}

// operandList edits the inputs of a generic in place.
type operandList struct {
	linalg.Structured
	at int // where the next new input goes
}

func editInputs(s linalg.Structured) *operandList {
	s.Inputs, s.Maps = slices.Clone(s.Inputs), slices.Clone(s.Maps)
	return &operandList{s, len(s.Inputs)}
}

// find returns the position of an input with the given map, or -1.
func (l *operandList) find(v *ir.Value, m *ir.AffineMap) int {
	for i, input := range l.Inputs {
		if input == v && l.Maps[i].Equal(m) {
			return i
		}
	}
	return -1
}

// element returns the body's value for v at the subscripts m, and makes v an input if need be.
func (l *operandList) element(v *ir.Value, m *ir.AffineMap) *ir.Value {
	if !v.Type().IsTensor() {
		return v
	}
	if i := l.find(v, m); i >= 0 {
		return l.Body.Arg(i)
	}
	l.Inputs, l.Maps = slices.Insert(l.Inputs, l.at, v), slices.Insert(l.Maps, l.at, m)
	l.at++
	return l.Body.InsertArg(l.at-1, v.Type().Elem())
}

// canRemove reports whether the other operands give every loop its size.
func (l *operandList) canRemove(i int) bool {
	nest := linalg.Nest{Maps: slices.Delete(slices.Clone(l.Maps), i, i+1), Reduction: l.Reduction}
	return nest.Fits(l.Op, slices.Concat(l.Inputs[:i], l.Inputs[i+1:], l.Outputs))
}

// remove drops input i, which the body does not read.
func (l *operandList) remove(i int) {
	arg := l.Body.Arg(i)
	l.Body.EraseArgs(func(v *ir.Value) bool { return v == arg })
	l.Inputs, l.Maps = slices.Delete(l.Inputs, i, i+1), slices.Delete(l.Maps, i, i+1)
}

// commit drops the inputs that the body does not read, where it can, and updates the op.
func (l *operandList) commit() {
	before := slices.Clone(l.Op.Operands())
	for i := len(l.Inputs) - 1; i >= 0; i-- {
		if !l.Body.Arg(i).IsUsed() && l.canRemove(i) {
			l.remove(i)
		}
	}
	linalg.SetInputs(l.Op, l.Inputs, l.Maps)
	eraseUnused(before...)
}

// eraseUnused erases the ops that define the values, and those that feed them, as far as nothing
// else needs them. Decisions that count a tensor's users then see only the real ones.
func eraseUnused(values ...*ir.Value) {
	for pending := slices.Clone(values); len(pending) > 0; {
		op := pending[len(pending)-1].Op()
		if pending = pending[:len(pending)-1]; op != nil && op.Block() != nil && op.IsDead() {
			pending = append(pending, op.Operands()...)
			op.Erase()
		}
	}
}

// replace is [ir.Op.ReplaceWith], and erases what only op needed.
func replace(op *ir.Op, values ...*ir.Value) {
	operands := op.Operands()
	op.ReplaceWith(values...)
	eraseUnused(operands...)
}
