package loops

import (
	"github.com/kiln/kiln/dialects/machine"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/target"
)

// thinPrefetches keeps one prefetch into the L2 cache for each line, where unrolled steps each ask for a part of it.
func thinPrefetches(function *ir.Op) {
	const intoL2 = 2
	var kept *ir.Op
	function.WalkPost(func(op *ir.Op) {
		if machine.Code(op) != machine.Prefetch {
			return
		}
		if locality, _ := machine.PrefetchOf(op); locality != intoL2 {
			return
		}
		if kept != nil && kept.Block() == op.Block() {
			a, first := machine.AccessOf(op), machine.AccessOf(kept)
			if gap := a.Disp - first.Disp; a.Base == first.Base && a.Index == first.Index && gap >= 0 && gap < target.CacheLine {
				op.Erase()
				return
			}
		}
		kept = op
	})
}
