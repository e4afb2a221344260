package ir

// Effect is something that an op does to memory. Effects combine with |.
type Effect uint8

// The effects.
const (
	Read Effect = 1 << iota
	Write
	Allocate
	Free

	// AnyEffect is what an op that declares nothing may do.
	AnyEffect = Read | Write | Allocate | Free
)

// VisitEffects calls visit for each effect of op and of the ops within it, with
// the memref that it concerns. A nil memref stands for all memory and for the world outside.
func (op *Op) VisitEffects(visit func(effect Effect, memref *Value)) {
	if op.Has(Pure) && len(op.regions) == 0 {
		return
	}
	declared := op.Has(Pure | RecursiveEffects)
	for kind, ports := range [...][]Port{refOperand: op.Def.Operands, refResult: op.Def.Results} {
		for g := range ports {
			if ports[g].Effect == 0 {
				continue
			}
			declared = true
			for _, v := range op.values(portRef{refKind(kind), g}) {
				if v.typ.kind == KindMemRef {
					visit(ports[g].Effect, v)
				}
			}
		}
	}
	if !declared {
		visit(AnyEffect, nil)
		return
	}
	for _, region := range op.regions {
		for _, block := range region.blocks {
			for inner := block.first; inner != nil; inner = inner.next {
				inner.VisitEffects(visit)
			}
		}
	}
}

// Effects returns all the effects of op and of the ops within it.
func (op *Op) Effects() Effect {
	var all Effect
	op.VisitEffects(func(effect Effect, _ *Value) { all |= effect })
	return all
}

// IsDead reports whether op can be erased: nothing uses it, and it only reads or allocates.
func (op *Op) IsDead() bool {
	return !op.IsUsed() && !op.Has(Terminator|Isolated) && op.Effects()&(Write|Free) == 0 && op.SymbolName() == ""
}

// IsSpeculatable reports whether op may run where it would not have.
func (op *Op) IsSpeculatable() bool {
	return !op.Has(Terminator) && op.Find(func(inner *Op) bool { return !inner.Has(Pure) || inner.Has(MayTrap) }) == nil
}

// Root returns the memref that v is a view of, through any number of [View] ops.
func Root(v *Value) *Value {
	for v.op != nil && v.index == 0 && v.op.Has(View) {
		v = v.op.operands[0]
	}
	return v
}

// IsAllocation reports whether v is fresh memory, which no value defined before it can alias.
func IsAllocation(v *Value) bool {
	return v.op != nil && len(v.op.Def.Results) > 0 && v.op.Def.Results[0].Effect&Allocate != 0
}
