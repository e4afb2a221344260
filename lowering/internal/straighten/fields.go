package straighten

import (
	"cmp"
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/ir"
)

const (
	// mostFields is the number of 4-bit fields in a word.
	mostFields = 8
	// fewestUsesPacked is the number of rows that repay packing. With AVX-512 the two ways take equally long between 32 and 64.
	fewestUsesPacked = 32
)

// splitFields writes out the short loop of a product that picks the fields of packed integers, and reports whether there is one:
//
//	y[n] += x[j, h] * (w[n, j] >> 4*h & 15)   =>   y[n] += x[j, 0] * (w[n, j] & 15) + x[j, 1] * (w[n, j] >> 4)
//
// Each shift is then a constant. If a field may be used many times, the loop stays, and the product takes the fields out as it packs its operand.
func splitFields(op *ir.Op, product *ir.Op) (bool, error) {
	before, s := op.Prev(), sourceOf(op)
	l, factor := s.fieldLoop(product)
	f := formOf(op)
	if factor == nil || !f.isReorderable {
		for op.Prev() != before {
			op.Prev().Erase()
		}
		return false, nil
	}
	if uses := arith.Product(ir.Before(op), s.sizesOf(s.running&^s.loops[factor])...); !uses.IsStatic() || uses.Const >= fewestUsesPacked {
		readIndex(op, l, s.sizes[l].Const)
		return true, nil
	}
	op.Remarkf("schedule", "has a term for each of the %d fields that its integers hold", s.sizes[l].Const)
	var failure error
	unlessEmpty(ir.Before(op), s.sizes, func(b *ir.Builder) {
		var terms []*ir.Op
		for field := range s.sizes[l].Const {
			term := f.replaced(l, ir.ConstExpr(field)).buildRunning(b, nil)
			terms, failure = append(terms, term), cmp.Or(failure, ir.Rewrite(term, ir.Simplify))
		}
		linalg.CopyNotes(op, joinTerms(b, terms))
	})
	op.Erase()
	return true, failure
}

// readIndex has a generic read the step of a loop from a table, since packing takes along operands, but no linalg.index.
func readIndex(op *ir.Op, loop int, steps int64) {
	s, _ := linalg.View(op)
	indices := slices.DeleteFunc(s.IndexOps(), func(index *ir.Op) bool { return linalg.IndexLoop(index) != loop })
	if len(indices) == 0 {
		return
	}
	numbers := make([]uint64, steps)
	for i := range numbers {
		numbers[i] = uint64(i)
	}
	table, at := memref.BuildConstantGlobal(ir.Before(op), ir.DenseFromBits(ir.TensorType(ir.I32, steps), numbers)), len(s.Inputs)
	step := s.Body.InsertArg(at, ir.I32)
	linalg.SetInputs(op, append(slices.Clone(s.Inputs), table), slices.Insert(slices.Clone(s.Maps), at, ir.ProjectionMap(s.NumLoops(), loop)))
	for _, index := range indices {
		index.ReplaceWith(arith.Convert(ir.Before(index), step, ir.Index, false))
	}
}

// fieldLoop finds a short reduction along which a factor changes, though the integers that it comes from do not.
func (s source) fieldLoop(product *ir.Op) (loop int, factor *ir.Value) {
	for _, factor := range product.Operands()[:2] {
		needed, fields, packed := s.needs(excerpt{values: []*ir.Value{factor}}), s.loops[factor]&s.reductions(), loopSet(0)
		for _, arg := range s.Body.Args()[:s.Inputs] {
			// A table of shifts moves along the fields alone.
			if loops := s.loops[arg]; needed[arg] && len(loops.list()) > 1 {
				if fields &^= loops; arg.Type().IsInteger() {
					packed |= loops
				}
			}
		}
		for _, l := range fields.list() {
			if size := s.sizes[l]; size.IsStatic() && size.Const <= mostFields && packed&s.reductions() != 0 {
				return l, factor
			}
		}
	}
	return 0, nil
}

// joinTerms replaces ops that have the same loops, and add to the same output, by one.
func joinTerms(b *ir.Builder, terms []*ir.Op) *ir.Op {
	var operands []nest.Operand
	for _, term := range terms {
		s := nest.StageOf(term)
		for _, o := range s.Operands[:s.Inputs] {
			if !slices.ContainsFunc(operands, o.Same) {
				operands = append(operands, o)
			}
		}
	}
	output := nest.StageOf(terms[0]).Outputs()[0]
	return nest.NewStage(b, append(slices.Clone(operands), output), func(b *ir.Builder, elements []*ir.Value) []*ir.Value {
		sum := elements[len(operands):]
		for _, term := range terms {
			s := nest.StageOf(term)
			var read []*ir.Value
			for _, o := range s.Operands[:s.Inputs] {
				read = append(read, elements[slices.IndexFunc(operands, o.Same)])
			}
			sum = b.CloneBody(s.Body, append(read, sum...)...)
			term.Erase()
		}
		return sum
	}).Build(b)
}
