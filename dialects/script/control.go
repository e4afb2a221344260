package script

import (
	"slices"

	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/ir"
)

// FailureMode names the attribute that says what a sequence does when a step finds that it does not apply.
const FailureMode = "failure_propagation_mode"

// Suppress is the mode in which the sequence goes on.
const Suppress = 2

var failureMode = must(ir.KeywordKind(ir.I32, "", "propagate", "suppress"), FailureMode)

// The ops that order the steps of a script.
var (
	Yield = Dialect.Op(ir.OpDef{
		Name: "transform.yield", Summary: "Ends a sequence, and gives its results.",
		Operands: []ir.Port{many("operands", isHandle)}, Traits: ir.Terminator,
		Format: "$operands attr-dict (`:` type($operands)^)?",
	})
	NamedSequence = Dialect.Op(ir.OpDef{
		Name: "transform.named_sequence", Summary: "Defines steps that can be included. A script starts at `@__transform_main`.",
		Attrs: fn.Func.Attrs, Regions: []ir.RegionSpec{{Name: "body", SingleBlock: true, Optional: true}}, Traits: ir.Isolated,
		Parse: fn.Func.Parse, Print: fn.Func.Print, Verify: verifyNamedSequence,
	})
	Sequence = Dialect.Op(ir.OpDef{
		Name: "transform.sequence", Summary: "Runs steps in order, on a handle or on the whole file.",
		Operands: []ir.Port{optional("root", isOps), many("extra_bindings", isHandle)}, Results: []ir.Port{many("results", isHandle)},
		Attrs: failureMode, Regions: []ir.RegionSpec{{Name: "body", SingleBlock: true, Terminator: Yield}}, DefaultDialect: "transform",
		Format: "($root^ `:` type($root))? (`,` $extra_bindings^ `:` type($extra_bindings))? (`->` type($results)^)? `failures` `(` $failure_propagation_mode `)` attr-dict-with-keyword $body",
		Verify: func(op *ir.Op) error { return verifyBody(op, max(len(op.Operands()), 1), len(op.Results())) },
	})
	Include = Dialect.Op(ir.OpDef{
		Name: "transform.include", Summary: "Runs a named sequence.",
		Operands: []ir.Port{many("operands", isHandle)}, Results: []ir.Port{many("results", isHandle)}, Attrs: attrs(must(ir.SymbolKind, "target"), failureMode),
		Format: "$target `failures` `(` $failure_propagation_mode `)` `(` $operands `)`" + signature,
	})
	Foreach = Dialect.Op(ir.OpDef{
		Name: "transform.foreach", Summary: "Runs its body once for each element of its handles.",
		Operands: []ir.Port{many("targets", isHandle)}, Results: []ir.Port{many("results", isHandle)}, Attrs: may(ir.UnitKind, "with_zip_shortest"),
		Regions: []ir.RegionSpec{{Name: "body", SingleBlock: true, Terminator: Yield}},
		Format:  "$targets (`with_zip_shortest` $with_zip_shortest^)? `:` type($targets) (`->` type($results)^)? $body attr-dict",
		Verify:  func(op *ir.Op) error { return verifyBody(op, max(len(op.Operands()), 1), len(op.Results())) },
	})
	CollectMatching = Dialect.Op(ir.OpDef{
		Name: "transform.collect_matching", Summary: "Runs a named sequence on each op within a root, and gathers what it yields where it succeeds.",
		Operands: ops("root"), Results: []ir.Port{many("results", isHandle)}, Attrs: must(ir.SymbolKind, "matcher"),
		Format: "$matcher `in` $root" + signature,
	})
)

func verifyNamedSequence(op *ir.Op) error {
	if op.Body() == nil {
		return nil
	}
	return verifyBody(op, len(fn.Type(op).Inputs()), len(fn.Type(op).Results()))
}

func verifyBody(op *ir.Op, args, results int) error {
	body := op.Body()
	switch {
	case len(body.Args()) != args || slices.ContainsFunc(body.Args(), func(v *ir.Value) bool { return !isHandle.Holds(v.Type()) }):
		return op.Errorf("must have a body that takes %d handle(s)", args)
	case body.Last().Def != Yield || len(body.Last().Operands()) != results:
		return op.Errorf("must end in a 'transform.yield' of %d handle(s)", results)
	}
	return nil
}
