package isel

import (
	"github.com/kiln/kiln/asm"
	"github.com/kiln/kiln/asm/arm64"
	"github.com/kiln/kiln/dialects/machine"
	"github.com/kiln/kiln/ir"
)

// neonFloats gives the instruction of each float op. The hardware's minima and
// maxima treat NaN and the zeros just as the ops do.
var neonFloats = [machine.RoundEven + 1]arm64.Float{
	machine.AddF: arm64.FADD, machine.SubF: arm64.FSUB, machine.MulF: arm64.FMUL, machine.DivF: arm64.FDIV,
	machine.MaximumF: arm64.FMAX, machine.MinimumF: arm64.FMIN, machine.MaxNumF: arm64.FMAXNM, machine.MinNumF: arm64.FMINNM,
	machine.Sqrt: arm64.FSQRT, machine.NegF: arm64.FNEG, machine.AbsF: arm64.FABS,
	machine.Floor: arm64.FRINTM, machine.Ceil: arm64.FRINTP, machine.Trunc: arm64.FRINTZ, machine.RoundEven: arm64.FRINTN,
}

func (n *neonRules) float(op *ir.Op, code machine.Opcode, k neonKind) asm.Reg {
	switch {
	case code == machine.FMA:
		return n.fma(op, k)
	case code == machine.MulF && k.Lanes > 1:
		return n.multiply(arm64.FMUL.Vector, arm64.FMULLane, k, op.Operand(0), op.Operand(1))
	case len(op.Operands()) == 1:
		return n.do(k.of(neonFloats[code]), k, n.reg(op.Operand(0)))
	}
	return n.do(k.of(neonFloats[code]), k, n.reg(op.Operand(0)), n.reg(op.Operand(1)))
}

// neonFMAs gives the forms that add a product and those that subtract it.
var neonFMAs = [2]struct{ scalar, vector, byLane *asm.Form }{
	{arm64.FMADD, arm64.FMLA, arm64.FMLALane},
	{arm64.FMSUB, arm64.FMLS, arm64.FMLSLane},
}

func (n *neonRules) fma(op *ir.Op, k neonKind) asm.Reg {
	factors, negations := [2]*ir.Value{op.Operand(0), op.Operand(1)}, 0
	for i, v := range factors {
		if negation := n.local(v, machine.NegF); negation != nil {
			factors[i], negations = negation.Operand(0), negations+1
		}
	}
	forms, addend := neonFMAs[negations%2], n.reg(op.Operand(2))
	if k.Lanes == 1 {
		return n.do(forms.scalar, k, n.reg(factors[0]), n.reg(factors[1]), addend)
	}
	return n.multiply(forms.vector, forms.byLane, k, factors[0], factors[1], addend)
}

// multiply emits a form whose last two inputs are factors. If one of them is the
// broadcast of something that lies in a lane, it uses that lane instead.
func (n *neonRules) multiply(whole, byLane *asm.Form, k neonKind, a, b *ir.Value, first ...asm.Reg) asm.Reg {
	in := k.inst(whole, 0, first...)
	factors := in.Regs[1+len(first):]
	if n.broadcastLane(b) == nil {
		a, b = b, a
	}
	factors[0] = n.reg(a)
	if scalar := n.broadcastLane(b); scalar != nil {
		in.Form = byLane
		factors[1], in.Imm = n.lane(scalar)
	} else {
		factors[1] = n.reg(b)
	}
	return n.result(k, in)
}

// broadcastLane returns the scalar that v is the broadcast of, if that is in a lane, or nil.
func (n *neonRules) broadcastLane(v *ir.Value) *ir.Value {
	if op := v.DefinedBy(machine.Broadcast.Def()); op != nil && n.isInLane(op.Operand(0)) {
		return op.Operand(0)
	}
	return nil
}
