package loops

import (
	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/machine"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
	"github.com/kiln/kiln/lowering/internal/simplify"
)

// optimizeLoops leaves in each innermost loop little but its loads, stores and arithmetic.
//
//	scf.for %k = %c0 to %n step %c1 {          scf.for %p = %a to %end step %c8 {
//	  %o = machine.muli %k, %c4                  %x = machine.load %p
//	  %x = machine.load %a[%o]           =>      …
//	  …                                          %y = machine.load %p + 4
//	} {kiln.unroll = 2}                          …
//	                                           }
//
// Each step has a file of its own, which says why it is legal.
func optimizeLoops(module *ir.Op, _ ir.Options) error {
	if !isMachineLevel(module) {
		if loop := module.Find(func(op *ir.Op) bool { return op.Has(ir.Loop) }); loop != nil {
			return loop.Errorf("is above the machine dialect; run 'convert-to-machine' before 'optimize-loops'")
		}
	}
	for _, function := range fn.Funcs(module) {
		if err := optimizeFunction(function); err != nil {
			return err
		}
	}
	return nil
}

func optimizeFunction(function *ir.Op) error {
	unrollScalarLoops(function)
	if unrollSmallLoops(function) {
		// The copies have constants in place of induction variables.
		if err := simplify.Canonicalize(function); err != nil {
			return err
		}
	}
	cpu := config.Of(function).Target
	if !cpu.MultipliesByLane {
		loadLanesAlone(function)
	}
	divideAccumulators(function, cpu.VectorRegisters)
	hoistInvariants(function)
	simplify.MergeEquivalent(function, effectsOf)
	slideWindows(function, cpu)
	newAddresser(cpu).visit(function)
	thinPrefetches(function)
	ir.EraseDead(function)
	hoistInvariants(function)
	// Loads no longer merge: one that served several unrolled iterations would hold a register through them all.
	simplify.MergeEquivalent(function, (*ir.Op).Effects)
	relievePressure(function, cpu.VectorRegisters)
	return nil
}

// effectsOf is [ir.Op.Effects], but knows what machine ops do to memory.
func effectsOf(op *ir.Op) ir.Effect {
	switch code := machine.Code(op); {
	case code.Reads():
		return ir.Read
	case code.Writes():
		return ir.Write
	case code == machine.Prefetch, op.Def == machine.ExitIf:
		return 0
	}
	return op.Effects()
}

// mayLeave reports whether control might not come back from an op.
func mayLeave(op *ir.Op) bool {
	return machine.Code(op) == machine.NotMachine && !op.Has(ir.Pure|ir.RecursiveEffects)
}

func isInnermost(loop *ir.Op) bool {
	return loop.Find(func(op *ir.Op) bool { return op != loop && op.Has(ir.Loop) }) == nil
}
