// Package script is MLIR's transform dialect, in which users say how the rest of a file is to be tiled, fused and vectorized.
//
// A script is not part of the program. Its values are handles: lists of the program's ops, which is
// called the payload. This package has only the syntax; the pass transform-interpreter gives it meaning.
package script

import (
	"slices"

	"github.com/kiln/kiln/ir"
)

// Dialect is the transform dialect.
var Dialect = &ir.Dialect{Name: "transform", Summary: "Scripts that transform the rest of a file. See [Transform scripts](scripts.md)."}

// The types of handles.
var (
	AnyOp    = Dialect.Type(ir.TypeDef{Name: "transform.any_op", Summary: "A list of ops."})
	NamedOp  = Dialect.Type(ir.TypeDef{Name: "transform.op", Summary: "A list of ops that have the given name.", Params: []ir.AttrKind{ir.StringKind}})
	AnyValue = Dialect.Type(ir.TypeDef{Name: "transform.any_value", Summary: "A list of values."})
	AnyParam = Dialect.Type(ir.TypeDef{Name: "transform.any_param", Summary: "A list of attributes."})
	Param    = Dialect.Type(ir.TypeDef{Name: "transform.param", Summary: "A list of integers of the given type.", Params: []ir.AttrKind{ir.AnyTypeKind}})
)

func typeAmong(what string, defs ...*ir.TypeDef) ir.Constraint {
	return ir.Constraint{What: what, Holds: func(t *ir.Type) bool { return slices.Contains(defs, t.Def()) }}
}

var (
	isOps    = typeAmong("a handle to ops", AnyOp, NamedOp)
	isValues = typeAmong("a handle to values", AnyValue)
	isParams = typeAmong("a parameter", AnyParam, Param)
	isHandle = typeAmong("a handle or a parameter", AnyOp, NamedOp, AnyValue, AnyParam, Param)
)

// ops returns a port for each name, which holds one handle to ops.
func ops(names ...string) (ports []ir.Port) {
	for _, name := range names {
		ports = append(ports, ir.Port{Name: name, Is: isOps})
	}
	return ports
}

func many(name string, is ir.Constraint) ir.Port { return ir.Port{Name: name, Is: is, Variadic: true} }
func optional(name string, is ir.Constraint) ir.Port {
	return ir.Port{Name: name, Is: is, Optional: true}
}

// may returns attributes of one kind that may be left out.
func may(kind ir.AttrKind, names ...string) (specs []ir.AttrSpec) {
	for _, name := range names {
		specs = append(specs, ir.AttrSpec{Name: name, Is: kind, Optional: true})
	}
	return specs
}

func must(kind ir.AttrKind, name string) []ir.AttrSpec { return []ir.AttrSpec{{Name: name, Is: kind}} }

func attrs(lists ...[]ir.AttrSpec) []ir.AttrSpec { return slices.Concat(lists...) }

var (
	anyAttr = ir.AttrKind{What: "an attribute", Holds: func(ir.Attr) bool { return true }}
	ints    = ir.IntsKind(ir.I64)
	intList = ir.ArrayOf(ir.IntKind(ir.I64))
	dict    = ir.AttrKind{What: "a dictionary", Holds: func(a ir.Attr) bool {
		_, ok := a.(ir.DictAttr)
		return ok
	}}
	// number is written without its type.
	number = ir.AttrKind{
		What: ir.IntKind(ir.I64).What, Holds: ir.IntKind(ir.I64).Holds,
		Parse: func(p ir.Parser) ir.Attr { return ir.Int(ir.I64, p.Int()) },
		Print: func(p *ir.Printer, a ir.Attr) { p.Int(a.(ir.IntAttr).Value) },
	}
)

// signature ends the format of most ops.
const signature = " attr-dict `:` functional-type"

// step defines an op that takes one handle, and gives some.
func step(name, summary string, results []ir.Port, attributes ...[]ir.AttrSpec) *ir.OpDef {
	return Dialect.Op(ir.OpDef{Name: "transform." + name, Summary: summary, Operands: ops("target"), Results: results, Attrs: attrs(attributes...), Format: "$target" + signature})
}

// inPlace defines an op that takes one handle after some words, and gives none.
func inPlace(name, words, summary string, attributes ...[]ir.AttrSpec) *ir.OpDef {
	return Dialect.Op(ir.OpDef{Name: "transform." + name, Summary: summary, Operands: ops("target"), Attrs: attrs(attributes...), Format: words + "$target attr-dict `:` type($target)"})
}
