package vector

import (
	"slices"

	"github.com/kiln/kiln/ir"
)

// Kind says how a reduction combines two lanes.
type Kind string

// The kinds of reduction.
const (
	Add      Kind = "add"
	Mul      Kind = "mul"
	MinUI    Kind = "minui"
	MinSI    Kind = "minsi"
	MinNumF  Kind = "minnumf"
	MinimumF Kind = "minimumf"
	MaxUI    Kind = "maxui"
	MaxSI    Kind = "maxsi"
	MaxNumF  Kind = "maxnumf"
	MaximumF Kind = "maximumf"
	And      Kind = "and"
	Or       Kind = "or"
	Xor      Kind = "xor"
)

const kindAttr, kindEnum = "kind", "vector.kind"

// combiner names the arith ops, if any, that apply a kind to integers and to floats.
type combiner struct {
	kind           Kind
	integer, float string
}

var combiners = [...]combiner{
	{Add, "arith.addi", "arith.addf"},
	{Mul, "arith.muli", "arith.mulf"},
	{MinUI, "arith.minui", ""},
	{MinSI, "arith.minsi", ""},
	{MinNumF, "", "arith.minnumf"},
	{MinimumF, "", "arith.minimumf"},
	{MaxUI, "arith.maxui", ""},
	{MaxSI, "arith.maxsi", ""},
	{MaxNumF, "", "arith.maxnumf"},
	{MaximumF, "", "arith.maximumf"},
	{And, "arith.andi", ""},
	{Or, "arith.ori", ""},
	{Xor, "arith.xori", ""},
}

var anyKind = func() ir.AttrKind {
	names := make([]string, len(combiners))
	for i, c := range combiners {
		names[i] = string(c.kind)
	}
	return ir.EnumKind(kindEnum, names...)
}()

func (k Kind) attr() ir.Attr { return ir.EnumAttr{Name: kindEnum, Value: string(k)} }

// KindOf returns the kind of a reduction, scan, contraction or outer product.
func KindOf(op *ir.Op) Kind {
	if kind := op.StringAttr(kindAttr); kind != "" {
		return Kind(kind)
	}
	return Add
}

// KindFor returns the kind that combines lanes as the given arith op does.
func KindFor(def *ir.OpDef) (kind Kind, ok bool) {
	for _, c := range combiners {
		if def.Name == c.integer || def.Name == c.float {
			return c.kind, true
		}
	}
	return "", false
}

// Combiner returns the arith op that combines two elements of type elem, or nil if the kind does not apply to them.
func (k Kind) Combiner(ctx *ir.Context, elem *ir.Type) *ir.OpDef {
	c := combiners[slices.IndexFunc(combiners[:], func(c combiner) bool { return c.kind == k })]
	if elem.IsIntOrIndex() {
		return ctx.Registry.Op(c.integer)
	}
	return ctx.Registry.Op(c.float)
}

func verifyKind(op *ir.Op, t *ir.Type) error {
	if kind := KindOf(op); kind.Combiner(op.Context(), t.Elem()) == nil {
		return op.Errorf("cannot combine elements of type %s by <%s>", t.Elem(), kind)
	}
	return nil
}
