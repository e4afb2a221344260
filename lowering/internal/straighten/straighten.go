// Package straighten rewrites the linalg ops on buffers that could not be nests, or would be slow
// ones, into ops that can. It works in steps, each of which gives up less than the next:
//
//	cuts.go         a branch or a clamp on a loop's index     =>  the loop is cut where it changes
//	branches.go     any other branch                          =>  selects
//	loads.go        a load at an affine index                 =>  an operand, checked in front of the op
//	divisions.go    floordiv and mod                          =>  two loops in place of one
//	subscripts.go   a negative step                           =>  a view that runs backwards
//	plain.go        what is still awkward                     =>  a plain loop around a good nest
//	outputs.go      results that move along different loops   =>  an op for each
//	tables.go       work that depends on only one loop        =>  a table, filled beforehand
//	separable.go    gathers from the same rows, many times    =>  each row is gathered once
//	columns.go      the same columns from every row           =>  rows of a transposed copy
//	zero_points.go  a product of small integers less offsets  =>  a plain product, and a correction
//	fields.go       a loop over the fields of packed integers =>  a term for each
//	spread.go       a convolution of an image among zeros     =>  a smaller one for each phase
//
// The first steps change a [form], whose subscripts may be any affine expressions. Only at the end does
// build.go find the views of the buffers that make those subscripts plain. The later steps
// move parts of a body into ops of their own, each of which is an [excerpt].
package straighten

import (
	"slices"

	"github.com/kiln/kiln/dialects/cf"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/alias"
	"github.com/kiln/kiln/lowering/internal/transform"
)

// Passes lists the package's passes.
var Passes = []*ir.Pass{
	{Name: "straighten-ops", Summary: "Rewrites linalg ops with awkward subscripts, branches or loads into ops that can be nests.", Run: straightenOps},
}

// mostPieces bounds the ops that one op is cut into, and so the size of the code.
const mostPieces = 32

func straightenOps(module *ir.Op, _ ir.Options) error {
	for _, op := range generics(module) {
		pieces := 1
		if err := straighten(op, &pieces); err != nil {
			return err
		}
	}
	return nil
}

// generics lists the generics on buffers that have steps to run, and are neither in another's body nor stages of a nest.
func generics(module *ir.Op) []*ir.Op {
	return slices.DeleteFunc(module.Collect(linalg.Generic), func(op *ir.Op) bool {
		s, _ := linalg.View(op)
		isInner := op.Parent().Enclosing(linalg.Generic) != nil || op.Parent().Def == linalg.Generic || op.Parent().Def == nest.Stages
		return isInner || !s.OnMemRefs() || len(s.Outputs) == 0 || s.NumLoops() > transform.MaxLoops || slices.Contains(s.StaticSizes(), 0)
	})
}

// straighten replaces one op. Pieces counts the ops that have come of the program's op so far.
func straighten(op *ir.Op, pieces *int) error {
	if isPlain(op) {
		return simplifyProduct(op)
	}
	if parts := cutAtCondition(op, pieces); parts != nil {
		for _, part := range parts {
			if err := ir.Rewrite(part, ir.Simplify); err != nil {
				return err
			}
			if err := straighten(part, pieces); err != nil {
				return err
			}
		}
		return nil
	}
	convertBranches(op)
	if op.Find(func(inner *ir.Op) bool { return inner != op && len(inner.Regions()) > 0 }) != nil || !hasIndependentSteps(op) {
		return nil
	}
	hoistChecks(op)
	separate := separateOutputs(op)
	if separate == nil {
		separate = []*ir.Op{op}
	}
	for _, op := range separate {
		for _, part := range straightenSubscripts(op, pieces) {
			tabulate(part)
			if !separateRows(part) {
				transposeColumns(part)
			}
			if err := simplifyProduct(part); err != nil {
				return err
			}
		}
	}
	return nil
}

// simplifyProduct takes out of a sum of products the work that its terms need not do.
func simplifyProduct(op *ir.Op) error {
	if !hasPlainSubscripts(op) {
		return nil
	}
	c, _ := nest.StageOf(op).Structured().Contraction()
	if c.Product == nil || !hasIndependentSteps(op) || skipZeros(op) {
		return nil
	}
	if split, err := splitFields(op, c.Product); split || err != nil {
		return err
	}
	takeOutZeroPoints(op)
	return nil
}

// isPlain reports, cheaply, that an op can be a good nest as it is.
func isPlain(op *ir.Op) bool {
	for inner := range op.Body().Ops() {
		if inner.Def == scf.If || inner.Def == memref.Load || inner.Def == linalg.Index {
			return false
		}
	}
	outputs := nest.StageOf(op).Outputs()
	differs := func(o nest.Operand) bool { return movedBy(o) != movedBy(outputs[0]) }
	return hasPlainSubscripts(op) && !slices.ContainsFunc(outputs, differs) && op.Find(isCheck) == nil
}

func hasPlainSubscripts(op *ir.Op) bool {
	s := nest.StageOf(op)
	return hasPlainOutputs(s) && !slices.ContainsFunc(s.Operands, func(o nest.Operand) bool { return !o.IsRising() })
}

func hasPlainOutputs(s nest.Stage) bool {
	return !slices.ContainsFunc(s.Outputs(), func(o nest.Operand) bool {
		_, ok := o.OwnLoops()
		return !ok
	})
}

// hasIndependentSteps reports whether the steps of an op meet only where they update one element of an output.
func hasIndependentSteps(op *ir.Op) bool {
	s := nest.StageOf(op)
	var loaded []*ir.Value
	obstacle := op.Find(func(inner *ir.Op) bool {
		if inner.Def == memref.Load {
			loaded = append(loaded, inner.Operand(0))
		}
		isKnown := inner == op || inner.Def == memref.Load || inner.Def == cf.Assert || inner.Def == scf.If
		return !isKnown && !inner.Has(ir.Pure|ir.Terminator)
	})
	if obstacle != nil || slices.ContainsFunc(s.Operands, func(o nest.Operand) bool { return !isSliceable(o.Value) }) {
		return false
	}
	for k, output := range s.Outputs() {
		if slices.ContainsFunc(loaded, func(buffer *ir.Value) bool { return alias.MayOverlap(buffer, output.Value) }) {
			return false
		}
		for i, o := range s.Operands {
			inPlace := i < s.Inputs && o.Same(output) && o.Map.IsPermutation()
			if i != s.Inputs+k && s.Touches(i) && ir.Root(o.Value) == ir.Root(output.Value) && !inPlace {
				return false
			}
		}
	}
	return true
}

// isSliceable reports whether v is a scalar, or a buffer of scalars of which views can be taken.
func isSliceable(v *ir.Value) bool {
	t := v.Type()
	return t.IsScalar() || t.IsMemRef() && t.Elem().IsScalar() && memref.IsStrided(t)
}
