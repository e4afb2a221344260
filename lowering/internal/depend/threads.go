package depend

import (
	"github.com/kiln/kiln/dialects/cf"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
)

// ThreadCycles is the least work that repays waking a thread.
const ThreadCycles = 200_000

func isOnThreads(op *ir.Op) bool { return op.Attr(kilnattr.Threads) != nil }

// IsShareable reports whether a loop is free of threads, and of what only one thread may do: calls, printing and atomic updates.
func IsShareable(l *ir.Op) bool {
	for around := l.Parent(); around != nil; around = around.Parent() {
		if isOnThreads(around) {
			return false
		}
	}
	return l.Find(func(op *ir.Op) bool {
		if op.Has(ir.RecursiveEffects) || op.Def == cf.Assert {
			return isOnThreads(op)
		}
		isUnknown := false
		op.VisitEffects(func(effect ir.Effect, buffer *ir.Value) {
			isUnknown = isUnknown || buffer == nil || effect&ir.Read != 0 && effect&ir.Write != 0 || effect == ir.Free && !l.Defines(ir.Root(buffer))
		})
		return isUnknown
	}) == nil
}
