package arith

import (
	"math"

	"github.com/kiln/kiln/dialects/internal/scalar"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

// The ops on floats.
var (
	AddF = float("addf", "Adds floats.", regroups, func(a, b float64) float64 { return a + b })
	SubF = float("subf", "Subtracts floats.", 0, func(a, b float64) float64 { return a - b })
	MulF = float("mulf", "Multiplies floats.", regroups, func(a, b float64) float64 { return a * b })
	DivF = float("divf", "Divides floats.", 0, func(a, b float64) float64 { return a / b })
	RemF = float("remf", "The exact remainder of a division that rounds toward zero.", 0, math.Mod)

	MaximumF = float("maximumf", "The greater float. NaN wins, and -0 is less than +0.", regroups, func(a, b float64) float64 { return max(a, b) })
	MinimumF = float("minimumf", "The lesser float. NaN wins, and -0 is less than +0.", regroups, func(a, b float64) float64 { return min(a, b) })
	MaxNumF  = float("maxnumf", "The greater float. NaN loses.", regroups, func(a, b float64) float64 { return max(numberOr(a, b), numberOr(b, a)) })
	MinNumF  = float("minnumf", "The lesser float. NaN loses.", regroups, func(a, b float64) float64 { return min(numberOr(a, b), numberOr(b, a)) })

	NegF = Dialect.Op(ir.OpDef{
		Name:     "arith.negf",
		Summary:  "Flips a float's sign.",
		Operands: []ir.Port{{Name: "operand", Is: ir.FloatLike}},
		Results:  []ir.Port{{Name: "result", Type: ir.SameAs("operand")}},
		Attrs:    fastMath.attrs,
		Traits:   ir.Pure | ir.Elementwise,
		Format:   "$operand" + fastMath.format + "attr-dict `:` type($operand)",
		Fold:     scalar.Fold,
		Implements: []ir.Implementation{interp.Elementwise(func(op *ir.Op) interp.Kernel {
			sign := scalar.SignBit(scalar.In(op))
			return func(a, _, _ uint64) uint64 { return a ^ sign }
		})},
	})
)

func float(name, summary string, traits ir.Trait, meaning func(a, b float64) float64) *ir.OpDef {
	return binary(ir.FloatLike, name, summary, fastMath, traits, scalar.Float(meaning))
}

// numberOr returns a unless it is NaN.
func numberOr(a, b float64) float64 {
	if math.IsNaN(a) {
		return b
	}
	return a
}
