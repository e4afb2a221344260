package vector

import (
	"github.com/kiln/kiln/dialects/arith"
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

var anyKind = ir.EnumKind(kindEnum, "add", "mul", "minui", "minsi", "minnumf", "minimumf", "maxui", "maxsi", "maxnumf", "maximumf", "and", "or", "xor")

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
	if c := arith.CombinerOf(def); c != nil {
		return Kind(c.Kind), true
	}
	return "", false
}

// combinerOf returns how a reducing op combines lanes, or nil if its kind does not apply to them.
func combinerOf(op *ir.Op) *arith.Combiner {
	return arith.CombinerByKind(string(KindOf(op)), op.Result(0).Type())
}

func verifyKind(op *ir.Op) error {
	if combinerOf(op) == nil {
		return op.Errorf("cannot combine elements of type %s by <%s>", op.Result(0).Type().Elem(), KindOf(op))
	}
	return nil
}
