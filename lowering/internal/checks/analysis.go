package checks

import (
	"math"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

// analysis finds the number that an integer value holds, read as signed, and the sizes of shaped values.
// What it remembers of a value holds wherever that is visible; only the facts depend on the place.
type analysis struct {
	symbols
	facts
	numbers ir.Table[*ir.Value, []number] // one for an integer, or one for each dimension
}

// of returns the number in a scalar integer.
func (a *analysis) of(v *ir.Value) number {
	if n, ok := ir.ConstantInt(v); ok && v.Type() != ir.I1 {
		return constant(n)
	}
	if known := a.numbers.Get(v); known != nil {
		return known[0]
	}
	x, ok := a.compute(v)
	if !ok || !intervalOf(v.Type()).contains(x.interval()) || v.Type().Bits() > 64 {
		x = a.opaque(v, symbol{interval: intervalOf(v.Type())})
	}
	for _, t := range x.terms {
		if !t.shared && len(x.terms) == 1 && t.factor == 1 && x.constant == 0 {
			t.holdIn(v) // which spares computing it again
		}
		t.shared = true
	}
	if x.value = nil; v.Type() == ir.Index {
		x.value = v
	}
	a.numbers.Set(v, []number{x})
	return x
}

func (a *analysis) all(values []*ir.Value) []number {
	numbers := make([]number, len(values))
	for i, v := range values {
		numbers[i] = a.of(v)
	}
	return numbers
}

func (a *analysis) size(s ir.Size) number {
	if s.IsStatic() {
		return constant(s.Const)
	}
	return a.of(s.Value)
}

func (a *analysis) sizes(sizes []ir.Size) []number {
	numbers := make([]number, len(sizes))
	for i, s := range sizes {
		numbers[i] = a.size(s)
	}
	return numbers
}

// opaque returns a new symbol that v holds.
func (a *analysis) opaque(v *ir.Value, s symbol) number {
	s.holdIn(v)
	return a.fresh(s)
}

func (a *analysis) compute(v *ir.Value) (x number, ok bool) {
	op := v.Op()
	if op == nil {
		return a.argument(v)
	}
	switch op.Def {
	case affine.Apply, affine.Min, affine.Max:
		return a.bound(affine.Bound{Map: affine.MapOf(op), Inputs: op.Operands(), Greatest: op.Def == affine.Max}), true
	case memref.Dim, tensor.Dim:
		if d, known := ir.ConstantInt(op.Operand(1)); known && uint64(d) < uint64(op.Operand(0).Type().Rank()) {
			return a.dim(op.Operand(0), int(d)), true
		}
		return a.opaque(v, symbol{interval: anySize}), true
	case linalg.Index:
		return a.loopIndex(v), true
	case arith.Select:
		cases := a.all(op.Operands()[1:])
		return a.opaque(v, symbol{interval: cases[0].interval().join(cases[1].interval()), cases: cases}), true
	case arith.IndexCast, arith.ExtSI, arith.TruncI:
		return a.of(op.Operand(0)), op.Operand(0).Type().Bits() <= 64
	case arith.IndexCastUI, arith.ExtUI:
		x, bits := a.of(op.Operand(0)), op.Operand(0).Type().Bits()
		if x.interval().low < 0 && bits < 64 {
			return a.opaque(v, symbol{interval: interval{0, 1<<bits - 1}}), true
		}
		return x, x.interval().low >= 0
	}
	if len(op.Operands()) == 2 && op.Has(ir.Elementwise) && op.Operand(0).Type() == v.Type() && len(op.Results()) == 1 {
		return a.arithmetic(v, a.of(op.Operand(0)), a.of(op.Operand(1)))
	}
	return x, false
}

// arithmetic returns the result of an op on two integers.
func (a *analysis) arithmetic(v *ir.Value, x, y number) (result number, ok bool) {
	def, unsigned := v.Op().Def, x.interval().low >= 0 && y.interval().low >= 0
	switch shift := y.isConstant() && uint64(y.constant) < uint64(v.Type().Bits()-1); {
	case def == arith.AddI:
		return a.sum(x, y), true
	case def == arith.SubI:
		return a.difference(x, y), true
	case def == arith.MulI:
		return a.product(x, y), true
	case def == arith.ShLI && shift:
		return a.product(x, constant(1<<y.constant)), true
	case def == arith.MinSI, def == arith.MinUI && unsigned:
		return a.least(x, y), true
	case def == arith.MaxSI, def == arith.MaxUI && unsigned:
		return a.greatest(x, y), true
	case (def == arith.MinUI || def == arith.AndI) && y.interval().low >= 0:
		return a.opaque(v, symbol{interval: interval{0, y.interval().high}, atMost: []number{y}}), true
	case (def == arith.MinUI || def == arith.AndI) && x.interval().low >= 0:
		return a.opaque(v, symbol{interval: interval{0, x.interval().high}, atMost: []number{x}}), true
	case def == arith.RemUI && !unsigned && y.interval().low >= 0:
		return a.opaque(v, symbol{interval: interval{0, max(y.interval().high-1, 0)}, atMost: []number{a.pred(y)}}), true
	case (def == arith.RemUI || def == arith.RemSI) && unsigned:
		return a.divided(ir.AffineMod, x, y), true
	case (def == arith.DivSI || def == arith.DivUI) && unsigned, def == arith.FloorDivSI && y.interval().low >= 0:
		return a.divided(ir.AffineFloorDiv, x, y), true
	case def == arith.CeilDivUI && unsigned, def == arith.CeilDivSI && y.interval().low >= 0:
		return a.divided(ir.AffineCeilDiv, x, y), true
	case def == arith.ShRSI && shift, def == arith.ShRUI && shift && unsigned:
		return a.divided(ir.AffineFloorDiv, x, constant(1<<y.constant)), true
	}
	return result, false
}

// argument returns an induction variable's number.
func (a *analysis) argument(v *ir.Value) (x number, ok bool) {
	loop, d := v.Block().Parent(), v.Index()
	var ranges []scf.Range
	switch loop.Def {
	case scf.For:
		l := scf.ForOp{Op: loop}
		if d == 0 && (!l.IsUnsigned() || a.of(l.Lower()).interval().low >= 0 && a.of(l.Upper()).interval().low >= 0) {
			return a.counter(v, a.of(l.Lower()), a.of(l.Upper()), a.of(l.Step())), true
		}
	case scf.Forall:
		ranges = scf.ForallOp{Op: loop}.Ranges()
	case scf.Parallel:
		ranges = scf.ParallelOp{Op: loop}.Ranges()
	case affine.For, affine.Parallel:
		if ranges := affine.Ranges(loop); d < len(ranges) {
			return a.counter(v, a.bound(ranges[d].Lower), a.bound(ranges[d].Upper), constant(ranges[d].Step)), true
		}
	case tensor.Generate:
		return a.counter(v, number{}, a.dim(loop.Result(0), d), constant(1)), true
	}
	if d < len(ranges) {
		return a.counter(v, a.size(ranges[d].Lower), a.size(ranges[d].Upper), a.size(ranges[d].Step)), true
	}
	return x, false
}

// counter returns the number of a value that runs from lower, by a positive step, to below upper.
func (a *analysis) counter(v *ir.Value, lower, upper, step number) number {
	s := symbol{interval: interval{lower.interval().low, max(upper.interval().high, math.MinInt64+1) - 1}, atLeast: []number{lower}}
	if last, ok := upper.combine(constant(-1), 1); ok {
		s.atMost = []number{last}
	}
	if s.high = max(s.high, s.low); lower.isConstant() && step.isConstant() && step.constant > 0 {
		s.high -= int64(uint64(s.high-s.low) % uint64(step.constant))
	}
	return a.opaque(v, s)
}

func (a *analysis) loopIndex(v *ir.Value) number {
	nest := v.Op().Parent()
	s, ok := linalg.View(nest)
	for !ok {
		nest = nest.Parent()
		s, ok = linalg.View(nest)
	}
	return a.counter(v, number{}, a.loopSize(s, linalg.IndexLoop(v.Op())), constant(1))
}

func (a *analysis) loopSize(s linalg.Structured, loop int) number {
	operand, d := s.SizeSource(loop)
	return a.dim(s.Op.Operand(operand), d)
}

func (a *analysis) bound(bound affine.Bound) number {
	pick := a.least
	if bound.Greatest {
		pick = a.greatest
	}
	results := a.results(bound.Map, bound.Inputs)
	for _, next := range results[1:] {
		results[0] = pick(results[0], next)
	}
	return results[0]
}

func (a *analysis) results(m *ir.AffineMap, inputs []*ir.Value) []number {
	numbers, results := a.all(inputs), make([]number, len(m.Results))
	for i, e := range m.Results {
		results[i] = a.expression(e, numbers[:m.Dims], numbers[m.Dims:])
	}
	return results
}

func (a *analysis) expression(e *ir.AffineExpr, dims, symbols []number) number {
	switch e.Kind {
	case ir.AffineConst:
		return constant(e.Value)
	case ir.AffineDim:
		return dims[e.Value]
	case ir.AffineSymbol:
		return symbols[e.Value]
	}
	x, y := a.expression(e.Left, dims, symbols), a.expression(e.Right, dims, symbols)
	switch e.Kind {
	case ir.AffineAdd:
		return a.sum(x, y)
	case ir.AffineMul:
		return a.product(x, y)
	}
	return a.divided(e.Kind, x, y)
}
