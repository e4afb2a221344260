package script

import "github.com/kiln/kiln/ir"

// The ops on loops.
var (
	Peel = step("loop.peel", "Moves the last step of a loop, if it is partial, or the first one into a loop of its own.",
		ops("peeled_loop", "remainder_loop"), may(ir.BoolKind, "peel_front", "fail_if_already_divisible"))
	Unroll           = inPlace("loop.unroll", "", "Repeats the body of a loop.", must(number, "factor"))
	PromoteSingle    = inPlace("loop.promote_if_one_iteration", "", "Replaces a loop that runs once by its body.")
	ForallToFor      = step("loop.forall_to_for", "Rewrites an `scf.forall` on buffers as `scf.for` loops.", []ir.Port{many("transformed", isOps)})
	ForallToParallel = step("loop.forall_to_parallel", "Rewrites an `scf.forall` on buffers as `scf.parallel`.", []ir.Port{many("transformed", isOps)})
)
