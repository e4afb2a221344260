package promote

import (
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
)

// carry makes the loop carry the registers, and drops the accesses that they stand for.
func (l *loop) carry(registers []register) {
	l.enterOnlyIfItRuns()
	before, first := ir.Before(l.Op), new(ir.Mapping)
	first.Set(l.IV(), l.Lower())
	var changing []register
	var inits []*ir.Value
	for _, r := range registers {
		r.first.known = l.preload(before, r.first, first)
		if r.next != nil {
			changing, inits = append(changing, r), append(inits, r.first.known)
		}
	}
	own := len(l.Results())
	l.ForOp = l.Carry(inits, func(_ *ir.Builder, carried []*ir.Value) (next []*ir.Value) {
		for i, r := range changing {
			r.first.known, next = carried[i], append(next, r.next.value())
		}
		return next
	})
	for _, x := range l.accesses {
		if x.copies != nil {
			x.known = x.copies.value()
		}
		if x.known != nil {
			x.Op.Result(0).ReplaceUses(x.known)
		}
	}
	after := ir.After(l.Op) // a store may use what was computed for an earlier one
	for i, r := range changing {
		if r.sunk != nil {
			l.clone(after, r.next.Op, first, 1).SetOperand(0, l.Result(own+i))
		}
		for _, store := range r.sunk {
			store.Op.Erase()
		}
	}
	ir.EraseDead(l.Op)
}

// enterOnlyIfItRuns puts the loop under an scf.if, unless it is known to have an iteration.
func (l *loop) enterOnlyIfItRuns() {
	if trips, known := l.TripCount(); known && trips > 0 {
		return
	}
	b := ir.Before(l.Op)
	skip := func(*ir.Builder) []*ir.Value { return l.Inits() }
	guard := scf.BuildIf(b, arith.Compare(b, arith.SLT, l.Lower(), l.Upper()), skip, skip)
	for i, result := range l.Results() {
		result.ReplaceUses(guard.Result(i))
	}
	yield := guard.Region(0).Entry().Last()
	l.MoveBefore(yield)
	yield.SetOperands(l.Results()...)
}

// preload makes a load as the first iteration does. If the place is out of bounds, the load's check fails before the value is used.
func (l *loop) preload(b *ir.Builder, x *access, first *ir.Mapping) *ir.Value {
	if !l.followsCheck(x) {
		return l.clone(b, x.Op, first, 0).Result(0)
	}
	inside := arith.Bool(b, true)
	for d, index := range x.indices {
		size := arith.ValueOf(b, memref.BuildDim(b, x.Buffer, d))
		inside = b.Value(arith.AndI, inside, arith.Compare(b, arith.ULT, l.compute(b, index, first), size))
	}
	load := func(b *ir.Builder) []*ir.Value { return b.Clone(x.Op, first).Results() }
	zero := func(b *ir.Builder) []*ir.Value { return []*ir.Value{arith.Zero(b, x.value().Type())} }
	return scf.BuildIf(b, inside, load, zero).Result(0)
}

// clone copies an op out of the loop, with what computes its operands from the given one on.
func (l *loop) clone(b *ir.Builder, op *ir.Op, first *ir.Mapping, from int) *ir.Op {
	for _, v := range op.Operands()[from:] {
		l.compute(b, v, first)
	}
	return b.Clone(op, first)
}

// compute returns what a value is in the first iteration.
func (l *loop) compute(b *ir.Builder, v *ir.Value, first *ir.Mapping) *ir.Value {
	if l.Defines(v) && first.Value(v) == v {
		l.clone(b, v.Op(), first, 0)
	}
	return first.Value(v)
}
