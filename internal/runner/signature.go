package runner

import (
	"slices"

	"github.com/kiln/kiln/ir"
)

// Signature returns the type of a function of the runner that a program may call, or nil.
// That leaves out printString, whose pointer cannot be checked.
func Signature(name string) *ir.Type {
	takes := func(types ...*ir.Type) *ir.Type { return ir.FuncType(types, nil) }
	if elem := MemrefElem(name); elem != nil {
		return takes(ir.MemRefType(elem).Unranked())
	}
	switch name {
	case "printI64", "printU64":
		return takes(ir.I64)
	case "printF16":
		return takes(ir.F16)
	case "printBF16":
		return takes(ir.BF16)
	case "printF32":
		return takes(ir.F32)
	case "printF64", "printFlops":
		return takes(ir.F64)
	case "printOpen", "printClose", "printComma", "printNewline":
		return takes()
	case "rtclock":
		return ir.FuncType(nil, []*ir.Type{ir.F64})
	}
	return nil
}

// Fits reports whether a call with the given types passes what a [Signature] expects.
// As in C, an integer or the elements of a memref need only have the right size.
func Fits(signature *ir.Type, inputs, results []*ir.Type) bool {
	fits := func(want, got *ir.Type) bool {
		if want.IsUnranked() {
			return got.IsUnranked() && got.Elem().IsScalar() && got.Elem().Bytes() == want.Elem().Bytes()
		}
		return got == want || want == ir.I64 && got.IsIntOrIndex() && got.Bits() == 64
	}
	return slices.EqualFunc(signature.Inputs(), inputs, fits) && slices.EqualFunc(signature.Results(), results, fits)
}
