package bufferization

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

// The groups of dealloc's operands.
const memrefsGroup, conditionsGroup, retainedGroup = 0, 1, 2

func defineDealloc() {
	Dealloc = Dialect.Op(ir.OpDef{
		Name: "bufferization.dealloc",
		Summary: "Frees, once, each buffer whose condition holds and that is not retained. " +
			"Each result says whether a retained buffer would otherwise have been freed.",
		Operands: []ir.Port{
			memrefsGroup:    {Name: "memrefs", Is: ir.AnyMemRef, Variadic: true, Effect: ir.Free},
			conditionsGroup: {Name: "conditions", Type: ir.Fixed(ir.I1), Variadic: true},
			retainedGroup:   {Name: "retained", Is: ir.AnyMemRef, Variadic: true},
		},
		Results: []ir.Port{{Name: "updatedConditions", Type: ir.Fixed(ir.I1), Variadic: true}},
		Format:  "(`(` $memrefs^ `:` type($memrefs) `)` `if` `(` $conditions `)`)? (`retain` `(` $retained^ `:` type($retained) `)`)? attr-dict",
		Infer:   func(op *ir.Op) []*ir.Type { return slices.Repeat([]*ir.Type{ir.I1}, len(op.Group(retainedGroup))) },
		Verify: func(op *ir.Op) error {
			if len(op.Group(memrefsGroup)) != len(op.Group(conditionsGroup)) || len(op.Group(retainedGroup)) != len(op.Results()) {
				return op.Errorf("needs a condition for each memref, and a result for each retained memref")
			}
			return nil
		},
		Lower:      lowerDealloc,
		Implements: []ir.Implementation{interp.Eval(evalDealloc)},
	})
}

func evalDealloc(_ *interp.Frame, op *ir.Op, in []interp.Value) []interp.Value {
	conditions, doomed := interp.Group(op, in, conditionsGroup), map[*interp.Buffer]bool{}
	for i, v := range interp.Group(op, in, memrefsGroup) {
		if conditions[i].Bool() {
			doomed[v.Array.Buffer] = true
		}
	}
	var results []interp.Value
	for _, v := range interp.Group(op, in, retainedGroup) {
		results = append(results, interp.Bool(doomed[v.Array.Buffer]))
	}
	for _, v := range interp.Group(op, in, retainedGroup) {
		delete(doomed, v.Array.Buffer)
	}
	for buffer := range doomed {
		buffer.Free()
	}
	return results
}

// lowerDealloc tells the buffers apart by their addresses.
func lowerDealloc(b *ir.Builder, op *ir.Op) ([]*ir.Value, bool) {
	addresses := func(group int) (list []*ir.Value) {
		for _, v := range op.Group(group) {
			list = append(list, b.Value(memref.ExtractAlignedPointer, v))
		}
		return list
	}
	listed, retained, conditions := addresses(memrefsGroup), addresses(retainedGroup), op.Group(conditionsGroup)
	// doomed says whether one of the first n memrefs has the address, and a true condition.
	doomed := func(address *ir.Value, n int) *ir.Value {
		found := arith.Bool(b, false)
		for i := range n {
			found = b.Value(arith.OrI, found, b.Value(arith.AndI, conditions[i], arith.Compare(b, arith.EQ, address, listed[i])))
		}
		return found
	}
	for i, buffer := range op.Group(memrefsGroup) {
		free := b.Value(arith.AndI, conditions[i], arith.Not(b, doomed(listed[i], i)))
		for _, kept := range retained {
			free = b.Value(arith.AndI, free, arith.Compare(b, arith.NE, listed[i], kept))
		}
		scf.BuildIf(b, free, func(b *ir.Builder) []*ir.Value {
			memref.BuildDealloc(b, buffer)
			return nil
		}, nil)
	}
	results := make([]*ir.Value, len(retained))
	for i, address := range retained {
		results[i] = doomed(address, len(listed))
	}
	return results, true
}
