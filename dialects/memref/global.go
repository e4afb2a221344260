package memref

import (
	"github.com/kiln/kiln/dialects/internal/syntax"
	"github.com/kiln/kiln/ir"
)

var staticMemRef = ir.Constraint{What: "a memref of static shape", Holds: func(t *ir.Type) bool { return t.IsMemRef() && t.IsStatic() }}

func defineGlobals() {
	Global = Dialect.Op(ir.OpDef{
		Name: "memref.global", Summary: "Declares or defines a buffer that lives as long as the program.",
		Attrs: []ir.AttrSpec{
			{Name: "sym_name", Is: ir.NameKind},
			syntax.Visibility,
			{Name: "type", Is: ir.AnyTypeKind},
			{Name: "initial_value", Optional: true},
			{Name: "constant", Is: ir.UnitKind, Optional: true},
			alignment,
		},
		Parse: parseGlobal, Print: printGlobal, Verify: verifyGlobal,
	})
	GetGlobal = Dialect.Op(ir.OpDef{
		Name: "memref.get_global", Summary: "Gives the buffer of a global.",
		Results: []ir.Port{{Name: "result", Is: staticMemRef}},
		Attrs:   []ir.AttrSpec{{Name: "name", Is: ir.SymbolKind}},
		Traits:  ir.Pure,
		Format:  "$name `:` type($result) attr-dict",
		Verify:  verifyGetGlobal,
	})
}

func parseGlobal(p ir.Parser, s *ir.State) {
	if p.At(`"`) {
		s.SetAttr("sym_visibility", ir.StringAttr(p.OneOf(syntax.Visibilities...)))
	}
	if p.Accept("constant") {
		s.SetAttr("constant", ir.UnitAttr{})
	}
	s.SetAttr("sym_name", ir.StringAttr(p.Symbol()))
	p.Expect(":")
	loc, t := p.Loc(), p.Type()
	if !staticMemRef.Holds(t) {
		p.Failf(loc, "expected %s, found %s", staticMemRef.What, t)
	}
	s.SetAttr("type", ir.TypeAttr{Type: t})
	switch {
	case !p.Accept("="):
	case p.Accept("uninitialized"):
		s.SetAttr("initial_value", ir.UnitAttr{})
	default:
		s.SetAttr("initial_value", p.AttrOfType(ir.TensorType(t.Elem(), t.Shape()...)))
	}
	p.AttrDict(s)
}

func printGlobal(p *ir.Printer, op *ir.Op) {
	if visibility := op.Attr("sym_visibility"); visibility != nil {
		p.Text(" ")
		p.Attr(visibility)
	}
	if IsConstant(op) {
		p.Text(" constant")
	}
	p.Text(" ")
	p.Attr(ir.SymbolAttr(op.SymbolName()))
	p.Text(" : ")
	p.Type(GlobalType(op))
	switch value := op.Attr("initial_value").(type) {
	case ir.UnitAttr:
		p.Text(" = uninitialized")
	case *ir.DenseAttr:
		p.Text(" = ")
		p.UntypedAttr(value)
	}
	p.AttrDict(op, "sym_name", "sym_visibility", "type", "initial_value", "constant")
}

func verifyGlobal(op *ir.Op) error {
	t := GlobalType(op)
	if !staticMemRef.Holds(t) {
		return op.Errorf("must have as its type %s, but has %s", staticMemRef.What, t)
	}
	switch value := op.Attr("initial_value").(type) {
	case nil, ir.UnitAttr:
	default:
		if want := ir.TensorType(t.Elem(), t.Shape()...); ir.TypeOfAttr(value) != want {
			return op.Errorf("must start uninitialized, or as a constant of type %s", want)
		}
	}
	return verifyAlignment(op)
}

func verifyGetGlobal(op *ir.Op) error {
	name := op.StringAttr("name")
	global := op.Lookup(name)
	if global == nil || global.Def != Global {
		return op.Errorf("refers to @%s, which is not a memref.global", name)
	}
	if got, want := op.Result(0).Type(), GlobalType(global); got != want {
		return op.Errorf("has type %s, but @%s has type %s", got, name, want)
	}
	return nil
}

// GlobalType returns the memref type of a global.
func GlobalType(global *ir.Op) *ir.Type { return global.Attr("type").(ir.TypeAttr).Type }

// IsConstant reports whether a global may not be written.
func IsConstant(global *ir.Op) bool { return global.Attr("constant") != nil }

// IsExternal reports whether a global is defined outside the module.
func IsExternal(global *ir.Op) bool { return global.Attr("initial_value") == nil && global.IsPublic() }

// InitialValue returns the first contents of a global, or nil if it has none.
func InitialValue(global *ir.Op) *ir.DenseAttr {
	value, _ := global.Attr("initial_value").(*ir.DenseAttr)
	return value
}

// GlobalOf returns the global that v is the whole buffer of, or nil.
func GlobalOf(v *ir.Value) *ir.Op {
	if op := v.DefinedBy(GetGlobal); op != nil {
		return op.Lookup(op.StringAttr("name"))
	}
	return nil
}

// ConstantOf returns the elements of v if it is the whole buffer of a constant global, and nil otherwise.
func ConstantOf(v *ir.Value) *ir.DenseAttr {
	if global := GlobalOf(v); global != nil && IsConstant(global) {
		if value := InitialValue(global); value != nil && value.HasData() {
			return value
		}
	}
	return nil
}

// BuildGetGlobal returns the buffer of a global.
func BuildGetGlobal(b *ir.Builder, global *ir.Op) *ir.Value {
	return b.Create(ir.State{
		Def: GetGlobal, Types: []*ir.Type{GlobalType(global)},
		Attrs: []ir.NamedAttr{{Name: "name", Value: ir.SymbolAttr(global.SymbolName())}},
	}).Result(0)
}

// NewConstant adds to a module a private constant global that shares the elements of value.
func NewConstant(module *ir.Op, loc ir.Loc, value *ir.DenseAttr) *ir.Op {
	const cacheLine = 64
	t := value.Type()
	return ir.AtStart(module.Body(), loc).Create(ir.State{Def: Global, Attrs: []ir.NamedAttr{
		{Name: "alignment", Value: ir.Int(ir.I64, cacheLine)},
		{Name: "constant", Value: ir.UnitAttr{}},
		{Name: "initial_value", Value: value.Reshape(ir.TensorType(t.Elem(), t.Shape()...))},
		{Name: "sym_name", Value: ir.StringAttr(module.FreshSymbol("__constant"))},
		{Name: "sym_visibility", Value: ir.StringAttr("private")},
		{Name: "type", Value: ir.TypeAttr{Type: ir.MemRefType(t.Elem(), t.Shape()...)}},
	}})
}

// BuildConstantGlobal returns the buffer of a [NewConstant] in the module that b inserts into.
func BuildConstantGlobal(b *ir.Builder, value *ir.DenseAttr) *ir.Value {
	return BuildGetGlobal(b, NewConstant(b.Block().Parent().Module(), b.Loc, value))
}
