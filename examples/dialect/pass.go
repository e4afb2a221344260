package main

import "github.com/kiln/kiln/ir"

// MergeAdds is a pass that rewrites (x + a*y) + b*y as x + (a+b)*y. That is
// legal because the arithmetic wraps at 32 bits either way.
var MergeAdds = &ir.Pass{
	Name:    "my-merge-adds",
	Summary: "Merges additions of multiples of one number.",
	Run:     func(module *ir.Op, _ ir.Options) error { return ir.Rewrite(module, mergeAdds) },
}

func mergeAdds(b *ir.Builder, op *ir.Op) bool {
	if op.Def != add {
		return false
	}
	inner := op.Operand(0).DefinedBy(add)
	if inner == nil || inner.Operand(1) != op.Operand(1) {
		return false
	}
	sum := int32(factor(inner) + factor(op))
	op.ReplaceWith(BuildAdd(b, inner.Operand(0), int64(sum), op.Operand(1)))
	return true
}
