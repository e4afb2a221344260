package machine

import (
	"github.com/kiln/kiln/dialects/cf"
	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

// ExitIf returns a status from its function if a condition holds. It lets a
// check stand within structured loops, which have no other way out. It has no
// [Opcode]: [ExpandExits] turns it into branches before instruction selection.
var ExitIf = Dialect.Op(ir.OpDef{
	Name:     "machine.exit_if",
	Summary:  "Returns a status from the function if the condition holds.",
	Operands: []ir.Port{{Name: "condition", Type: ir.Fixed(ir.I1)}, {Name: "status", Type: ir.Fixed(ir.I32)}},
	Format:   "$condition `,` $status attr-dict",
	Implements: []ir.Implementation{interp.Eval(func(_ *interp.Frame, _ *ir.Op, in []interp.Value) []interp.Value {
		// Every caller passes a status on, so the whole run ends.
		if in[0].Bool() {
			interp.Failf("ends the run with status %d", in[1].Int())
		}
		return nil
	})},
})

// ExpandExits replaces each [ExitIf] of a function that has no structured
// control flow left by a branch to one block that returns the status.
func ExpandExits(function *ir.Op) {
	region := function.Region(0)
	var exit *ir.Block
	for _, block := range region.TakeBlocks() {
		region.Append(block)
		// Splitting from the end moves each op once.
		var pieces []*ir.Block
		for op := block.Last(); op != nil; op = op.Prev() {
			if op.Def != ExitIf {
				continue
			}
			if exit == nil {
				exit = op.Context().NewBlock(ir.I32)
				ir.AtEnd(exit, op.Loc).Op(fn.Return, exit.Arg(0))
			}
			rest := block.SplitBefore(op.Next())
			pieces = append(pieces, rest)
			branch := cf.BuildCondBr(ir.Before(op), op.Operand(0), exit, op.Operands()[1:], rest, nil)
			op.Erase()
			op = branch
		}
		for i := range pieces {
			region.Append(pieces[len(pieces)-1-i])
		}
	}
	if exit != nil {
		region.Append(exit)
	}
}
