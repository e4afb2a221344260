package structured

import (
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/ir"
)

// generalizePass spells out what each named op implies:
//
//	linalg.matvec ins(%a, %x) outs(%y)
//
// becomes
//
//	linalg.generic {indexing_maps = [(m, k) -> (m, k), (m, k) -> (k), (m, k) -> (m)],
//	                iterator_types = ["parallel", "reduction"]} ins(%a, %x) outs(%y) { y + a * x }
//
// That is the named op's definition. Softmax, pack and unpack, which are no single
// loop nest, first become several ops that are.
var generalizePass = &ir.Pass{
	Name:    "linalg-generalize-named-ops",
	Summary: "Rewrites every linalg op as linalg.generic.",
	Run: func(module *ir.Op, _ ir.Options) error {
		decompose(module)
		eachNest(module, func(s linalg.Structured) { Generalize(s) })
		return nil
	},
}

// decompose replaces the linalg ops that are not structured.
func decompose(root *ir.Op) {
	root.WalkPost(func(op *ir.Op) {
		if op.Def.Lower != nil && ir.DialectOf(op.Name()) == linalg.Dialect.Name {
			ir.Expand(ir.Before(op), op)
		}
	})
}

// Generalize returns the generic that replaces a named op.
func Generalize(s linalg.Structured) *ir.Op {
	if s.Op.Def == linalg.Generic {
		return s.Op
	}
	generic := linalg.BuildGenericWith(ir.Before(s.Op), s.Inputs, s.Outputs, s.Nest, takeBody(s))
	linalg.CopyNotes(s.Op, generic)
	s.Op.ReplaceWith(generic.Results()...)
	return generic
}
