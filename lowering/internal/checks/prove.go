package checks

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
)

// The bounds on the effort for one proof. A proof that is missed costs only a check.
const (
	proofSteps     = 48
	maxBounds      = 6 // of one symbol that are tried, newest first
	conditionDepth = 4
)

// atMost reports whether x <= y + slack is certain.
func atMost(x, y number, slack int64) bool {
	room, ok := y.combine(x, -1)
	room, alsoOK := room.combine(constant(slack), 1)
	steps := proofSteps
	return ok && alsoOK && isNonNegative(room, &steps)
}

// isNonNegative replaces x's newest symbol by its bounds, until the intervals of those left settle it.
// That keeps relations: with i <= n - 1, the number n - i - 1 becomes 0.
func isNonNegative(x number, steps *int) bool {
	if x.interval().low >= 0 {
		return true
	}
	if *steps--; *steps < 0 || x.isConstant() {
		return false
	}
	newest, rest := x.terms[len(x.terms)-1], number{terms: x.terms[:len(x.terms)-1], constant: x.constant}
	holdsWith := func(replacement number) bool {
		y, ok := rest.combine(replacement, newest.factor)
		return ok && isNonNegative(y, steps)
	}
	bounds, extreme := newest.atLeast, newest.low
	if newest.factor < 0 {
		bounds, extreme = newest.atMost, newest.high
	}
	for _, bound := range slices.Backward(bounds[max(0, len(bounds)-maxBounds):]) {
		if holdsWith(bound) {
			return true
		}
	}
	failsWith := func(replacement number) bool { return !holdsWith(replacement) }
	return newest.cases != nil && !slices.ContainsFunc(newest.cases, failsWith) || holdsWith(constant(extreme))
}

// facts holds the bounds that conditions and checks have added to symbols, so that they can be taken back.
type facts struct{ added []*[]number }

func (f *facts) mark() int { return len(f.added) }

func (f *facts) forget(mark int) {
	for _, bounds := range f.added[mark:] {
		*bounds = (*bounds)[:len(*bounds)-1]
	}
	f.added = f.added[:mark]
}

// learn notes that x <= y + slack, as a bound of the newest symbol.
func (f *facts) learn(x, y number, slack int64) {
	room, ok := y.combine(x, -1)
	room, alsoOK := room.combine(constant(slack), 1)
	if !ok || !alsoOK || room.isConstant() {
		return
	}
	newest, rest := room.terms[len(room.terms)-1], number{terms: room.terms[:len(room.terms)-1], constant: room.constant}
	bound, ok := number{}.combine(rest, -newest.factor)
	if !ok || newest.factor != 1 && newest.factor != -1 {
		return
	}
	bounds := &newest.atLeast
	if newest.factor < 0 {
		bounds = &newest.atMost
	}
	*bounds, f.added = append(*bounds, bound), append(f.added, bounds)
}

// enterRegion learns what must be so for a region of op to run.
func (a *analysis) enterRegion(op *ir.Op, region int) {
	switch {
	case op.Def == scf.If:
		a.learnCondition(op.Operand(0), region == 0, conditionDepth)
	case op.Def == affine.If && region == 0:
		set := affine.ConditionOf(op)
		for i, x := range a.results(set.Exprs, op.Operands()) {
			if a.learn(number{}, x, 0); set.IsEquality[i] {
				a.learn(x, number{}, 0)
			}
		}
	}
}

func (a *analysis) learnCondition(condition *ir.Value, holds bool, depth int) {
	switch op := condition.Op(); {
	case op == nil || depth == 0:
	case op.Def == arith.AndI && holds, op.Def == arith.OrI && !holds:
		a.learnCondition(op.Operand(0), holds, depth-1)
		a.learnCondition(op.Operand(1), holds, depth-1)
	case op.Def == arith.CmpI && op.Operand(0).Type().Bits() > 1 && op.Operand(0).Type().Bits() <= 64:
		relation := relations[arith.PredicateOf(op)]
		if !holds {
			relation = relations[relation.negated]
		}
		a.learnRelation(relation, a.of(op.Operand(0)), a.of(op.Operand(1)))
	}
}

// relation says what a comparison means: x <= y + slack, or the same with the two swapped, or both.
type relation struct {
	negated                     arith.Predicate
	forward, backward, unsigned bool
	slack                       int64
}

var relations = [...]relation{
	arith.EQ:  {negated: arith.NE, forward: true, backward: true},
	arith.NE:  {negated: arith.EQ},
	arith.SLT: {negated: arith.SGE, forward: true, slack: -1},
	arith.SLE: {negated: arith.SGT, forward: true},
	arith.SGT: {negated: arith.SLE, backward: true, slack: -1},
	arith.SGE: {negated: arith.SLT, backward: true},
	arith.ULT: {negated: arith.UGE, forward: true, slack: -1, unsigned: true},
	arith.ULE: {negated: arith.UGT, forward: true, unsigned: true},
	arith.UGT: {negated: arith.ULE, backward: true, slack: -1, unsigned: true},
	arith.UGE: {negated: arith.ULT, backward: true, unsigned: true},
}

func (f *facts) learnRelation(r relation, x, y number) {
	if r.backward && !r.forward {
		x, y = y, x
	}
	if r.unsigned {
		if !atMost(number{}, y, 0) {
			return
		}
		f.learn(number{}, x, 0)
	}
	if r.forward || r.backward {
		f.learn(x, y, r.slack)
	}
	if r.forward && r.backward {
		f.learn(y, x, 0)
	}
}
