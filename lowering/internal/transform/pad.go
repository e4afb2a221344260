package transform

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/symbolic"
)

// Bound returns the most steps that a loop of an op can have, or [ir.Dynamic].
func Bound(s linalg.Structured, loop int) int64 {
	numbers, bound := symbolic.Exact(), int64(largestBound+1)
	for i, m := range s.Maps {
		if dim := m.Position(loop); dim >= 0 {
			bound = min(bound, numbers.Dim(s.Op.Operand(i), dim).Interval().High)
		}
	}
	if size := s.StaticSize(loop); size != ir.Dynamic || bound > largestBound {
		return size
	}
	return bound
}

// Pad lengthens loops of an op on tensors to their bounds, and then to multiples, by padding each operand with its value.
// Multiples has a 0 for each loop that stays as it is. It returns the new op, its paddings, and what stands for its results.
func Pad(op *ir.Op, multiples []int64, values []ir.Attr) (padded *ir.Op, pads []*ir.Op, results []*ir.Value, err error) {
	s, _ := linalg.View(op)
	b, n := ir.Before(op), nest.View(op)
	if len(op.Results()) == 0 {
		return nil, nil, nil, errors.New("it must work on tensors")
	}
	sizes := slices.Clone(n.Sizes)
	var longer []int
	for loop, multiple := range multiples {
		if multiple == 0 {
			continue
		} else if bound := Bound(s, loop); bound != ir.Dynamic {
			sizes[loop] = ir.StaticSize(bound)
		} else if multiple == 1 {
			return nil, nil, nil, fmt.Errorf("loop %d has no static bound to be padded to", loop)
		}
		sizes[loop] = affine.BuildApply(b, ir.DimExpr(0).CeilDiv(multiple).Times(multiple), sizes[loop])
		if sizes[loop] != n.Sizes[loop] {
			longer = append(longer, loop)
		}
	}
	if err := checkPadding(s, longer, values); err != nil {
		return nil, nil, nil, err
	}
	for i, o := range n.Core.Operands {
		if !slices.ContainsFunc(longer, o.Moves) {
			continue
		}
		old, shape := tensor.Sizes(b, o.Value), slices.Clone(o.Value.Type().Shape())
		low, high := make([]ir.Size, len(old)), make([]ir.Size, len(old))
		for dim, e := range o.Map.Results {
			if slices.ContainsFunc(longer, func(loop int) bool { return e.Uses(ir.AffineDim, loop) }) {
				_, extent := window(b, e, nil, sizes)
				if e.Kind != ir.AffineDim && old[dim].IsStatic() {
					extent = affine.Greatest(b, extent, old[dim])
				} else if loop, isLoop := e.AsDim(); isLoop {
					extent = sizes[loop]
				}
				high[dim], shape[dim] = affine.Sub(b, extent, old[dim]), extent.Static()
			}
		}
		pad := tensor.BuildPad(b, o.Value, arith.BuildConstant(b, values[i]), low, high)
		if pad != o.Value {
			pad.SetType(pad.Type().WithShape(shape...))
			pads, n.Core.Operands[i].Value = append(pads, pad.Op()), pad
		}
	}
	padded = n.Core.Build(b)
	for i, result := range padded.Results() {
		part := tensor.BuildExtractSlice(b, result, tensor.Box(make([]ir.Size, result.Type().Rank()), tensor.Sizes(b, s.Outputs[i])))
		results = append(results, tensor.BuildCast(b, part, s.Outputs[i].Type()))
	}
	op.ReplaceWith(results...)
	return padded, pads, results, nil
}

// checkPadding says why further steps of some loops, at which the operands have the given values, might change an op's results.
func checkPadding(s linalg.Structured, loops []int, values []ir.Attr) error {
	for _, loop := range loops {
		for _, m := range s.Maps {
			if slices.ContainsFunc(m.Results, func(e *ir.AffineExpr) bool { return e.Uses(ir.AffineDim, loop) && !nest.IsRising(e, m.Dims) }) {
				return fmt.Errorf("loop %d cannot be padded, since a subscript runs backwards or divides", loop)
			}
		}
		known := paddedValues(s, loop, values)
		for op := range s.Body.Ops() {
			if op.Next() != nil && !op.IsSpeculatable() && op.Def != linalg.Index && (len(op.Results()) != 1 || known[op.Result(0)] == nil) {
				return fmt.Errorf("loop %d cannot be padded, since the '%s' in the body might fail there", loop, op.Name())
			}
		}
		for i := range s.Outputs {
			if s.OutputMap(i).Position(loop) < 0 && !addsNothing(s, i, known) {
				return fmt.Errorf("loop %d cannot be padded, since the padding would change output %d", loop, i)
			}
		}
	}
	return nil
}

// paddedValues returns the values of a body that are constants at the padded steps of a loop.
func paddedValues(s linalg.Structured, loop int, values []ir.Attr) map[*ir.Value]ir.Attr {
	known := map[*ir.Value]ir.Attr{}
	for i, m := range s.Maps {
		if m.Position(loop) >= 0 {
			known[s.Body.Arg(i)] = values[i]
		}
	}
	scratch := s.Op.Context().NewBlock()
	b := ir.AtEnd(scratch, s.Op.Loc)
	for op := range s.Body.Ops() {
		var operands []*ir.Value
		for _, v := range op.Operands() {
			if known[v] == nil {
				known[v] = ir.ConstantOf(v)
			}
			if known[v] != nil {
				operands = append(operands, arith.BuildConstant(b, known[v]))
			}
		}
		switch {
		case len(op.Results()) != 1 || len(op.Regions()) > 0 || len(operands) == 0:
		case len(operands) == len(op.Operands()):
			known[op.Result(0)] = ir.ConstantOf(b.Fold(b.Recreate(op, operands, ir.TypesOf(op.Results()))))
		case op.Def == arith.MulI && isZero(ir.ConstantOf(operands[0])):
			known[op.Result(0)] = ir.ConstantOf(operands[0])
		}
	}
	return known
}

func isZero(a ir.Attr) bool {
	float, isFloat := a.(ir.FloatAttr)
	integer, isInt := a.(ir.IntAttr)
	return isFloat && float.Value() == 0 || isInt && integer.Value == 0
}

// addsNothing reports whether the term that an output gathers is known to be the identity.
func addsNothing(s linalg.Structured, output int, known map[*ir.Value]ir.Attr) bool {
	combiner, step := s.Combiner(output), s.Yielded()[output].Op()
	if combiner == nil || step.Def != combiner.Def || !slices.Contains(step.Operands(), s.OutputArg(output)) {
		return false
	}
	term := known[step.Operand(1-slices.Index(step.Operands(), s.OutputArg(output)))]
	return term != nil && (ir.AttrEqual(term, combiner.Identity(step.Result(0).Type())) || step.Def == arith.AddF && isZero(term))
}

// Promote gives some operands of an op on buffers copies of their own, if they are slices. Outputs are copied back.
func Promote(op *ir.Op, operands []int) error {
	s, _ := linalg.View(op)
	if !s.OnMemRefs() {
		return errors.New("it must work on buffers")
	}
	before, after := ir.Before(op), ir.After(op)
	for _, i := range operands {
		view := op.Operand(i)
		if view.DefinedBy(memref.SubView) == nil {
			continue
		}
		own := AllocBlock(before, view.Type().Elem(), memref.Sizes(before, view))
		memref.BuildCopy(before, view, own)
		if op.SetOperand(i, own); i >= len(s.Inputs) {
			memref.BuildCopy(after, own, view)
		}
		memref.BuildDealloc(after, ir.Root(own))
	}
	return nil
}
