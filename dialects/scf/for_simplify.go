package scf

import (
	"slices"

	"github.com/kiln/kiln/ir"
)

func canonicalizeFor(b *ir.Builder, op *ir.Op) bool {
	l := ForOp{op}
	switch trips, known := l.TripCount(); {
	case known && trips == 0:
		op.ReplaceWith(l.Inits()...)
	case known && trips == 1:
		op.ReplaceWith(b.Inline(op.Body(), append([]*ir.Value{l.Lower()}, l.Inits()...)...)...)
	default:
		return DropCarried(op)
	}
	return true
}

// DropCarried makes a loop stop carrying the values that never change, and those
// that nothing needs. It reports whether there were any. What the loop carries
// must come last among its operands and among its body's arguments.
func DropCarried(loop *ir.Op) bool {
	body, n := loop.Body(), len(loop.Results())
	fixed, inits := loop.Operands()[:len(loop.Operands())-n], loop.Operands()[len(loop.Operands())-n:]
	carried, yield := body.Args()[len(body.Args())-n:], body.Last()
	var dropped []bool
	for i, arg := range carried {
		next, budget := yield.Operand(i), cycleBudget
		if next != arg && next != inits[i] && (loop.Result(i).IsUsed() || !feedsOnly(arg, yield.Use(i), &budget)) {
			continue
		}
		if dropped == nil {
			dropped = make([]bool, n)
		}
		dropped[i] = true
		arg.ReplaceUses(inits[i])
		loop.Result(i).ReplaceUses(inits[i])
	}
	if dropped == nil {
		return false
	}
	yield.SetOperands(without(yield.Operands(), dropped)...)
	first := len(body.Args()) - n
	body.EraseArgs(func(arg *ir.Value) bool { return arg.Index() >= first && dropped[arg.Index()-first] })
	operands := slices.Concat(fixed, without(inits, dropped))
	if loop.Def.HasSegments() {
		loop.SetGroup(len(loop.Def.Operands)-1, operands[len(fixed):]...)
	}
	dropResults(loop, operands, dropped)
	return true
}

// cycleBudget bounds the uses that are followed to show that a carried value feeds only itself.
const cycleBudget = 64

// feedsOnly reports whether v has no influence on anything but the given use.
func feedsOnly(v *ir.Value, sink *ir.Use, budget *int) bool {
	for use := range v.Uses() {
		if use == sink {
			continue
		}
		user := use.Op()
		if *budget--; *budget < 0 || !user.Has(ir.Pure) || user.Has(ir.Terminator|ir.MayTrap) || len(user.Regions()) > 0 {
			return false
		}
		for _, result := range user.Results() {
			if !feedsOnly(result, sink, budget) {
				return false
			}
		}
	}
	return true
}
