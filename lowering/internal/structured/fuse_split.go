package structured

import (
	"math/bits"
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

// maxFoldedElements is the size of the largest tensor that is computed at compile time.
const maxFoldedElements = 1 << 14

// dependence says what a value of a body is computed from.
type dependence struct {
	loops uint64 // the loops along which it may change
	cost  int    // of the ops that lead to it
	// variable says that it is not known at compile time, and pinned that it cannot be computed anywhere else.
	variable, pinned bool
}

// splitBroadcastWork is the opposite of fusion, for the part of a body that is the same in many iterations:
//
//	%r = linalg.generic ins(%x : (n, c), %var : (c)) { x * rsqrt(var + eps) }
//
// becomes
//
//	%scale = linalg.generic ins(%var : (c)) { rsqrt(var + eps) }
//	%r = linalg.generic ins(%x : (n, c), %scale : (c)) { x * scale }
//
// The part must be costly, or have only constant inputs and so be computed here and now.
// It has no effect and cannot fail, so it may run even if the other loops are empty.
func splitBroadcastWork(s linalg.Structured) {
	if !s.IsParallel() || s.NumLoops() >= 64 {
		return
	}
	running := uint64(0)
	for loop, size := range s.StaticSizes() {
		if size != 1 {
			running |= 1 << loop
		}
	}
	of := dependences(s, running)
	worthwhile := func(v *ir.Value) bool {
		d := of[v]
		return !d.pinned && d.loops != 0 && d.loops != running && (d.cost >= costlyCost || d.cost > 0 && !d.variable)
	}
	var parts []*ir.Value
	for op := range s.Body.Ops() {
		for _, v := range op.Operands() {
			// A part grows for as long as it stays as small, and as constant, as it is.
			grows := len(op.Results()) == 1 && worthwhile(op.Result(0)) && of[op.Result(0)].loops == of[v].loops && of[op.Result(0)].variable == of[v].variable
			if worthwhile(v) && !grows && !slices.Contains(parts, v) {
				parts = append(parts, v)
			}
		}
	}
	if len(parts) == 0 {
		return
	}
	s.Op.Remarkf("fusion", "is split: work that does not depend on every loop is done once, beforehand")
	list := editInputs(s)
	for _, part := range parts {
		var loops []int
		for set := of[part].loops; set != 0; set &= set - 1 {
			loops = append(loops, bits.TrailingZeros64(set))
		}
		part.ReplaceUses(list.element(buildPart(list, part, loops), ir.ProjectionMap(s.NumLoops(), loops...)))
	}
	ir.EraseDead(s.Op)
	list.commit()
}

// dependences describes the arguments and the results of a body's ops.
func dependences(s linalg.Structured, running uint64) map[*ir.Value]dependence {
	of := map[*ir.Value]dependence{}
	for i, arg := range s.Body.Args() {
		operand := s.Op.Operand(i)
		d := dependence{variable: ir.ConstantOf(operand) == nil || operand.Type().NumElements() > maxFoldedElements, pinned: i >= len(s.Inputs) || !s.Covers(i)}
		for loop := range s.Reduction {
			if s.Maps[i].UsesDim(loop) {
				d.loops |= running & (1 << loop)
			}
		}
		of[arg] = d
	}
	for op := range s.Body.Ops() {
		d := dependence{cost: cost(op), pinned: !op.IsSpeculatable() || len(op.Regions()) > 0 || len(op.Results()) != 1 || !op.Result(0).Type().IsScalar()}
		for _, v := range op.Operands() {
			from, inside := of[v]
			d.loops, d.cost = d.loops|from.loops, min(d.cost+from.cost, costlyCost)
			d.variable, d.pinned = d.variable || from.variable || !inside && ir.ConstantOf(v) == nil, d.pinned || from.pinned
		}
		for _, result := range op.Results() {
			of[result] = d
		}
	}
	return of
}

// buildPart returns the tensor that holds a value of a body at each point of the given loops.
func buildPart(s *operandList, part *ir.Value, loops []int) *ir.Value {
	b := ir.Before(s.Op)
	whole, _ := linalg.View(s.Op)
	sizes, point := make([]ir.Size, len(loops)), slices.Repeat([]*ir.AffineExpr{ir.ConstExpr(0)}, s.NumLoops())
	for i, loop := range loops {
		operand, dim := whole.SizeSource(loop)
		sizes[i], point[loop] = tensor.BuildDim(b, s.Op.Operand(operand), dim), ir.DimExpr(i)
	}
	output, nest := tensor.BuildEmpty(b, part.Type(), sizes...), linalg.ParallelNest(ir.IdentityMap(len(loops)))
	op := linalg.BuildGenericWith(b, nil, []*ir.Value{output}, nest, b.Context().NewBlock(part.Type()))
	small, _ := linalg.View(op)
	list, inner := editInputs(small), ir.AtEnd(small.Body, b.Loc)
	var copies ir.Mapping
	var copyOf func(v *ir.Value) *ir.Value
	copyOf = func(v *ir.Value) *ir.Value {
		switch {
		case v.Block() != s.Body || copies.Value(v) != v:
		case v.Op() == nil:
			copies.Set(v, list.element(s.Inputs[v.Index()], s.Maps[v.Index()].Compose(ir.Map(len(loops), point...))))
		default:
			for _, operand := range v.Op().Operands() {
				copyOf(operand)
			}
			inner.Clone(v.Op(), &copies)
		}
		return copies.Value(v)
	}
	inner.Op(linalg.Yield, copyOf(part))
	list.commit()
	if constant := evaluate(list.Structured); constant != nil {
		s.Op.Remarkf("fusion", "reads only constants, so it is computed at compile time")
		op.Erase()
		return arith.BuildConstant(b, constant)
	}
	return op.Result(0)
}

// foldConstantOp replaces a small elementwise op on constants by its result.
func foldConstantOp(s linalg.Structured) {
	// An op that only moves, widens or broadcasts its inputs is better off in its reader than spelled out.
	if bodyCost(s.Body) == 0 {
		return
	}
	for i := range s.Inputs {
		if s.VisitsOnce(i) {
			if constant := evaluate(s); constant != nil {
				replace(s.Op, arith.BuildConstant(ir.Before(s.Op), constant))
			}
			return
		}
	}
}

// evaluate returns the result of a small elementwise op on constants, or nil.
func evaluate(s linalg.Structured) *ir.DenseAttr {
	t := s.Op.Result(0).Type()
	if !t.IsStatic() || t.NumElements() > maxFoldedElements || t.NumElements() == 0 || !s.OutputMap(0).IsIdentity() || !isElementwise(s) {
		return nil
	}
	// Each value of the body is computed for all iterations at once.
	values := map[*ir.Value]interp.Value{}
	for i, input := range s.Inputs {
		constant, _ := ir.ConstantOf(input).(*ir.DenseAttr)
		if constant == nil || !constant.HasData() || !s.Covers(i) || !input.Type().IsTensor() {
			return nil
		}
		values[s.Body.Arg(i)] = interp.Value{Array: spread(constant, s.Maps[i], t.Shape())}
	}
	for op := range s.Body.Ops() {
		var operands []interp.Value
		for _, v := range op.Operands() {
			value, known := values[v]
			if constant := ir.ConstantOf(v); !known && (ir.TypeOfAttr(constant) == nil || !v.Type().IsScalar()) {
				return nil
			} else if !known {
				value = interp.Constant(constant)
			}
			operands = append(operands, value)
		}
		switch {
		case op.Def == linalg.Yield && operands[0].Array != nil:
			return ir.Dense(t, operands[0].Array.Buffer.Data)
		case op.Has(ir.ConstantLike):
		case !op.IsSpeculatable() || interp.KernelOf(op) == nil || !op.Result(0).Type().IsScalar() || op.Result(0).Type().Bits() > 64:
			return nil
		default:
			values[op.Result(0)] = interp.Map(interp.KernelOf(op), op.Result(0).Type(), operands...)
		}
	}
	return nil
}

// spread returns the element of a constant that each iteration reads.
func spread(constant *ir.DenseAttr, m *ir.AffineMap, sizes []int64) *interp.Array {
	strides, elements, next := ir.RowMajorStrides(constant.Type().Shape()), interp.NewArray(constant.Type().Elem(), sizes...), int64(0)
	for point := range interp.Indices(sizes) {
		position := int64(0)
		for d, e := range m.Results {
			subscript, _ := e.Eval(point, nil)
			position += subscript * strides[d]
		}
		elements.Set(next, interp.Value{Bits: constant.Bits(position)})
		next++
	}
	return elements
}
