package interp

import (
	"context"

	"github.com/kiln/kiln/ir"
)

var loweredYield = (&ir.Dialect{Name: "interp"}).Op(ir.OpDef{
	Name:     "interp.yield",
	Operands: []ir.Port{{Name: "results", Variadic: true}},
	Traits:   ir.Terminator,
})

// expansion returns a detached region that holds what op's Lower hook makes of a copy of it, or
// nil. Its arguments are the operands. The copy's types are those that retype makes of op's.
func expansion(op *ir.Op, retype func(*ir.Type) *ir.Type) *ir.Region {
	if op.Def.Lower == nil || len(op.Regions()) > 0 {
		return nil
	}
	body, types := op.Context().NewBlock(), ir.TypesOf(op.Results())
	for _, operand := range op.Operands() {
		body.AddArg(retype(operand.Type()))
	}
	for i, t := range types {
		types[i] = retype(t)
	}
	b := ir.AtEnd(body, op.Loc)
	clone := b.Recreate(op, body.Args(), types)
	results, ok := op.Def.Lower(b, clone)
	if !ok {
		return nil
	}
	clone.Erase()
	b.Create(ir.State{Def: loweredYield, Operands: results})
	return ir.NewRegion(body)
}

// lowered returns the step that runs op's expansion, or nil.
func (c *Compiler) lowered(op *ir.Op) Step {
	region := expansion(op, func(t *ir.Type) *ir.Type { return t })
	if region == nil {
		return nil
	}
	code, in, out := c.Region(region), c.Slots(op.Operands()), c.Slots(op.Results())
	return func(f *Frame) { f.Put(out, code.Run(f, f.Get(in)...)) }
}

// LoweredKernel returns the kernel that computes an elementwise op's first result by the
// ops that its Lower hook creates for scalars. It is nil if the hook declines.
func LoweredKernel(op *ir.Op) Kernel {
	region := expansion(op, (*ir.Type).Elem)
	if region == nil {
		return nil
	}
	c := &Compiler{in: &Interpreter{ctx: context.Background()}}
	code := c.Region(region)
	f := &Frame{Interpreter: c.in, Slots: make([]Value, c.function.slots)}
	return func(a, b, c uint64) uint64 {
		return code.Run(f, Value{Bits: a}, Value{Bits: b}, Value{Bits: c})[0].Bits
	}
}
