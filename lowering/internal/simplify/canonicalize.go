package simplify

import "github.com/kiln/kiln/ir"

// maxRounds bounds how often simpler control flow gets the ops another look.
const maxRounds = 8

// Canonicalize applies the Fold and Canonicalize hooks of the ops within root until none applies.
//
//	%c2 = arith.constant 2 : i32           %c4 = arith.constant 4 : i32
//	%a = arith.addi %c2, %c2         =>    %b = arith.muli %x, %c4
//	%b = arith.muli %a, %x
//
// Each hook answers for its own legality. The pass adds only what holds for all ops:
// dead ops and unreachable blocks go, and a constant means the same wherever it stands.
func Canonicalize(root *ir.Op) error {
	branches, _ := simplifyBlocks(root)
	for range maxRounds {
		if err := ir.Rewrite(root, simplifyOp); err != nil {
			return err
		}
		if !branches {
			break
		}
		if _, changed := simplifyBlocks(root); !changed {
			break
		}
	}
	new(gatherer).visit(root)
	return nil
}

// simplifyOp moves a constant to the right of a commutative op, where hooks look for it.
func simplifyOp(b *ir.Builder, op *ir.Op) bool {
	if op.Has(ir.Commutative) && isConstant(op.Operand(0)) && !isConstant(op.Operand(1)) {
		constant := op.Operand(0)
		op.SetOperand(0, op.Operand(1))
		op.SetOperand(1, constant)
		return true
	}
	return ir.Simplify(b, op)
}

func isConstant(v *ir.Value) bool { return v.Op() != nil && v.Op().Has(ir.ConstantLike) }

// gatherer moves the constants of an isolated op to the start of its body, and keeps one of each.
type gatherer struct {
	known opTable
	entry *ir.Block
	last  *ir.Op // of the constants gathered so far
}

func (g *gatherer) visit(parent *ir.Op) {
	for _, region := range parent.Regions() {
		if parent.Has(ir.Isolated) {
			g = &gatherer{entry: region.Entry()}
		}
		for _, block := range region.Blocks() {
			for op := range block.Ops() {
				if op.Has(ir.ConstantLike) && g.entry != nil {
					g.gather(op)
				} else {
					g.visit(op)
				}
			}
		}
	}
}

func (g *gatherer) gather(constant *ir.Op) {
	hash := constant.Hash()
	if earlier := g.known.find(constant, hash); earlier != nil {
		constant.ReplaceWith(earlier.op.Results()...)
		return
	}
	g.known.add(entry{op: constant, hash: hash})
	if g.last == nil {
		constant.MoveBefore(g.entry.First())
	} else {
		constant.MoveAfter(g.last)
	}
	g.last = constant
}
