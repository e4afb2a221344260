package isel

import (
	"math"

	"github.com/kiln/kiln/asm"
	"github.com/kiln/kiln/asm/x86"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/machine"
	"github.com/kiln/kiln/ir"
)

// x86Floats gives the instruction that each float op is, or is built on.
var x86Floats = [machine.RoundEven + 1]struct {
	forms x86.Family
	// mode is a rounding direction, with the bit that keeps the inexact flag clear.
	mode int64
}{
	machine.AddF: {forms: x86.VADD}, machine.SubF: {forms: x86.VSUB},
	machine.MulF: {forms: x86.VMUL}, machine.DivF: {forms: x86.VDIV},
	machine.MaximumF: {forms: x86.VMAX}, machine.MinimumF: {forms: x86.VMIN},
	machine.MaxNumF: {forms: x86.VMAX}, machine.MinNumF: {forms: x86.VMIN},
	machine.Sqrt:      {forms: x86.VSQRT},
	machine.RoundEven: {x86.VROUND, 8}, machine.Floor: {x86.VROUND, 9},
	machine.Ceil: {x86.VROUND, 10}, machine.Trunc: {x86.VROUND, 11},
}

func (x x86Rules) float(op *ir.Op, code machine.Opcode, k x86Kind) asm.Reg {
	form, a := k.of(x86Floats[code].forms), op.Operand(0)
	switch code {
	case machine.AddF, machine.SubF, machine.MulF, machine.DivF:
		return x.binary(form, k, a, op.Operand(1), op.Has(ir.Commutative))
	case machine.MaximumF, machine.MinimumF:
		return x.extremum(form, k, a, op.Operand(1), code == machine.MaximumF)
	case machine.MaxNumF, machine.MinNumF:
		return x.extremumOfNumbers(form, k, a, op.Operand(1))
	case machine.FMA:
		return x.multiplyAdd(k, a, op.Operand(1), op.Operand(2))
	case machine.NegF:
		return x.doSplat(k.packed(x86.VXOR), k, x.reg(a), k.signBit())
	case machine.AbsF:
		return x.doSplat(k.packed(x86.VAND), k, x.reg(a), k.signBit()-1)
	}
	if k.Lanes == 1 {
		return x.doImm(form, k, x86Floats[code].mode, x.reg(a), x.reg(a))
	}
	return x.doImm(form, k, x86Floats[code].mode, x.reg(a))
}

// multiplyAdd emits a*b + c. The instruction overwrites one of the three, so it
// picks the order in which that one is dead, and c when it can: an accumulator
// then stays in its register.
func (x x86Rules) multiplyAdd(k x86Kind, a, b, c *ir.Value) asm.Reg {
	a, negatedA := withoutNegation(a)
	b, negatedB := withoutNegation(b)
	c, negatedC := withoutNegation(c)
	orders := &x86.FMA[negatedA^negatedB][negatedC]
	form := k.of(orders.F231)
	reusable := func(v *ir.Value) bool { return !x.fromMemory(v, form) && x.dies(v) }

	if x.fromMemory(a, form) && !x.fromMemory(b, form) {
		a, b = b, a
	}
	switch {
	case reusable(c) || !reusable(a) && !reusable(b):
		return x.doFrom(form, k, x.source(b, form), x.reg(c), x.reg(a))
	case x.fromMemory(b, form):
		return x.doFrom(k.of(orders.F132), k, x.source(b, form), x.reg(a), x.reg(c))
	case !reusable(a):
		a, b = b, a
	}
	return x.doFrom(k.of(orders.F213), k, x.source(c, form), x.reg(a), x.reg(b))
}

// withoutNegation looks through a negf with no other use, and counts it.
func withoutNegation(v *ir.Value) (*ir.Value, int) {
	if negation := v.DefinedBy(machine.NegF.Def()); negation != nil && v.OnlyUse() != nil {
		return negation.Operand(0), 1
	}
	return v, 0
}

// constantNumber returns the value of a float splat that is not NaN.
func constantNumber(v *ir.Value) (float64, bool) {
	bits, ok := machine.SplatBits(v)
	number := ir.FloatFromBits(v.Type().Elem(), bits)
	return number, ok && !math.IsNaN(number)
}

// extremum emits IEEE's maximum or minimum. The instruction gives its second
// operand when the two are equal or either is NaN. So its two orders agree,
// unless they give +0 and -0, or a NaN and the other operand.
func (x x86Rules) extremum(form *asm.Form, k x86Kind, a, b *ir.Value, isMax bool) asm.Reg {
	if machine.IsConstant(a) {
		a, b = b, a
	}
	if c, ok := constantNumber(b); ok {
		// With the constant first NaN comes through, and only a zero that should win can lose.
		if c != 0 || math.Signbit(c) == isMax {
			return x.doFrom(form, k, x.source(a, form), x.reg(b))
		}
		if isMax {
			return x.do(k.of(x86.VADD), k, x.doFrom(form, k, x.source(a, form), x.reg(b)), x.reg(b))
		}
	}
	p, q := x.do(form, k, x.reg(a), x.reg(b)), x.do(form, k, x.reg(b), x.reg(a))
	if isMax && x.avx512 {
		const andInSignElseOr = 0xD4
		ternary := k.packed(x86.VPTERNLOG)
		in := k.inst(ternary, x.splatSource(ternary, k, k.signBit()), p, q)
		in.Imm = andInSignElseOr
		return x.result(k, in)
	}
	// Joining the bits keeps a NaN, and makes -0 of two zeros that differ.
	joined := x.do(k.packed(x86.VOR), k, p, q)
	if !isMax {
		return joined
	}
	// The differing bits are +0 if the orders agree, and -0 - -0 is +0.
	return x.do(k.of(x86.VSUB), k, joined, x.do(k.packed(x86.VXOR), k, p, q))
}

// extremumOfNumbers emits maxnum or minnum, for which the instruction is right unless its second operand is NaN.
func (x x86Rules) extremumOfNumbers(form *asm.Form, k x86Kind, a, b *ir.Value) asm.Reg {
	if machine.IsConstant(a) {
		a, b = b, a
	}
	if _, ok := constantNumber(b); ok {
		return x.binary(form, k, a, b, false)
	}
	isNaN := x.doImm(x.floatComparison(k), k, x86FloatPredicates[arith.FUNO], x.reg(b), x.reg(b))
	return x.blend(k, isNaN, x.reg(a), x.do(form, k, x.reg(a), x.reg(b)))
}
