package vectorize

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/cf"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/symbolic"
)

// Whole replaces a linalg op by vectors that have a dimension for each loop, as MLIR's scripts expect to find them:
//
//	linalg.matmul ins(%a, %b) outs(%c)   =>   transfer_write (vector.contract (transfer_read %a), (transfer_read %b), (transfer_read %c)), %c
//
// Such vectors know no target, unlike those of [Vectorize]; they are cut into registers when they become machine code.
// Lanes gives their size for each loop, or is nil for the op's own sizes. Lanes beyond those are neither read nor written.
func Whole(op *ir.Op, lanes []int64) error {
	s, _ := linalg.View(op)
	w := &whole{Structured: s, numbers: symbolic.Exact(), lanes: lanes, window: nest.None}
	if err := w.plan(); err != nil {
		return err
	}
	w.b = ir.Before(op)
	w.sizes = s.Sizes(w.b)
	for loop, size := range w.sizes {
		if w.isPartial[loop] && !w.numbers.Proves(w.numbers.Size(size), symbolic.AtMost, symbolic.Constant(w.lanes[loop])) {
			fits := arith.CompareSizes(w.b, arith.SLE, size, ir.StaticSize(w.lanes[loop]))
			cf.BuildAssert(w.b, fits, fmt.Sprintf("loop %d has more steps than its vectors' %d lanes", loop, w.lanes[loop]))
		}
	}
	values := make([]*ir.Value, len(s.Outputs))
	for i := range values {
		if s.OutputArg(i).IsUsed() {
			values[i] = w.read(len(s.Inputs)+i, w.resultLoops(i), nil)
		}
	}
	for w.offset = 0; w.offset < w.windowSteps; w.offset++ {
		if w.isContraction() {
			values[0] = w.contract(values[0])
		} else {
			values = w.compute(values)
		}
	}
	var results []*ir.Value
	for i, v := range values {
		if result := w.write(i, v); result != nil {
			results = append(results, result)
		}
	}
	op.ReplaceWith(results...)
	return nil
}

type whole struct {
	linalg.Structured
	b       *ir.Builder
	numbers *symbolic.Analysis
	sizes   []ir.Size
	lanes   []int64
	// isPartial says of each loop that it may have fewer steps than lanes.
	isPartial []bool
	// window is the loop that a convolution slides along, or [nest.None]. It has no lanes: each of its steps is at an offset.
	window              int
	windowSteps, offset int64
}

// plan settles the lanes, or says why the op cannot be vectorized.
func (w *whole) plan() error {
	if w.lanes != nil && len(w.lanes) != w.NumLoops() {
		return fmt.Errorf("it has %d loops, but there are %d vector sizes", w.NumLoops(), len(w.lanes))
	}
	given, count := w.lanes, int64(1)
	w.lanes, w.isPartial, w.windowSteps = make([]int64, w.NumLoops()), make([]bool, w.NumLoops()), 1
	for loop := range w.lanes {
		size := w.knownSize(loop)
		if w.lanes[loop] = size; given != nil {
			w.lanes[loop] = given[loop]
		}
		switch {
		case w.lanes[loop] == ir.Dynamic:
			return fmt.Errorf("loop %d has a dynamic size, so it needs a vector size", loop)
		case w.lanes[loop] < max(size, 1):
			return fmt.Errorf("loop %d has %d steps, which a vector of %d lanes cannot hold", loop, max(size, 0), w.lanes[loop])
		}
		w.isPartial[loop] = w.lanes[loop] != size
	}
	if err := w.findWindow(); err != nil {
		return err
	}
	for _, m := range w.Maps {
		if count = w.shape(loopsOf(m, w.window)).NumElements(); count > ir.MaxVectorElements {
			break
		}
	}
	if !w.isContraction() {
		count = max(count, w.shape(w.allLoops()).NumElements())
	}
	if count > ir.MaxVectorElements || count < 0 {
		return fmt.Errorf("its vectors would have more than the limit of %d elements; tile it first", ir.MaxVectorElements)
	}
	return w.checkBody()
}

// knownSize also finds the sizes that are constants, though no type says so.
func (w *whole) knownSize(loop int) int64 {
	for i, m := range w.Maps {
		if dim := m.Position(loop); dim >= 0 && w.numbers.Dim(w.Op.Operand(i), dim).IsConstant() {
			return w.numbers.Dim(w.Op.Operand(i), dim).Constant
		}
	}
	return ir.Dynamic
}

func (w *whole) findWindow() error {
	for i, m := range w.Maps {
		for _, e := range m.Results {
			terms, _ := e.Terms()
			slides := slices.IndexFunc(terms, func(t ir.AffineTerm) bool { return t.Expr.Kind == ir.AffineDim && w.Reduction[t.Expr.Value] })
			switch {
			case e.Kind == ir.AffineDim || e.Kind == ir.AffineConst:
			case !nest.IsRising(e, m.Dims) || i >= len(w.Inputs) || len(terms) > 2 || len(terms) == 2 && (slides < 0 || w.window != nest.None):
				return errors.New("its subscripts must be loops, but for the window of a convolution along one dimension")
			case len(terms) == 2:
				w.window = int(terms[slides].Expr.Value)
			}
		}
	}
	for _, m := range w.Maps {
		if loops := loopsOf(m, w.window); len(slices.Compact(slices.Sorted(slices.Values(loops)))) < len(loops) {
			return errors.New("it reads a diagonal")
		}
	}
	if w.window == nest.None {
		return nil
	} else if w.windowSteps = w.knownSize(w.window); w.windowSteps == ir.Dynamic {
		return errors.New("its window has a dynamic size")
	}
	w.isPartial[w.window] = false
	return nil
}

func (w *whole) checkBody() error {
	for op := range w.Body.Ops() {
		isLanewise := op.Has(ir.Elementwise|ir.ConstantLike|ir.Terminator) || op.Def == linalg.Index
		if !isLanewise || slices.ContainsFunc(op.Results(), func(v *ir.Value) bool { return !v.Type().IsScalar() }) {
			return fmt.Errorf("the '%s' in its body has no form on vectors", op.Name())
		}
	}
	for i := range w.Outputs {
		if w.gathers(i) && w.stepOf(i) == nil {
			return fmt.Errorf("output %d does not gather its terms with one op whose order is free", i)
		}
	}
	if slices.ContainsFunc(w.Op.Operands(), func(v *ir.Value) bool { return !v.Type().Elem().IsScalar() }) {
		return errors.New("its elements are not numbers")
	}
	return nil
}

// loopsOf returns the loop that each subscript of a map runs along, but for constants and one loop.
func loopsOf(m *ir.AffineMap, but int) (loops []int) {
	for _, e := range m.Results {
		for loop := range m.Dims {
			if loop != but && e.Uses(ir.AffineDim, loop) {
				loops = append(loops, loop)
			}
		}
	}
	return loops
}

// allLoops returns the loops that the vectors of the body have a dimension for.
func (w *whole) allLoops() (loops []int) {
	for loop, lanes := range w.lanes {
		isInOutput := slices.ContainsFunc(w.Maps[len(w.Inputs):], func(m *ir.AffineMap) bool { return m.UsesDim(loop) })
		if loop != w.window && (lanes > 1 || isInOutput || w.isPartial[loop]) {
			loops = append(loops, loop)
		}
	}
	return loops
}

func (w *whole) resultLoops(output int) []int {
	if w.isContraction() {
		return loopsOf(w.OutputMap(output), w.window)
	}
	return slices.DeleteFunc(w.allLoops(), func(loop int) bool { return !w.OutputMap(output).UsesDim(loop) })
}

// gathers reports whether several lanes go into each element of an output.
func (w *whole) gathers(output int) bool {
	return slices.ContainsFunc(w.allLoops(), func(loop int) bool { return !w.OutputMap(output).UsesDim(loop) })
}

// stepOf returns the op that adds a term to an output, if that is all that reads the output.
func (w *whole) stepOf(output int) *ir.Op {
	combiner, use := w.Combiner(output), w.OutputArg(output).OnlyUse()
	if combiner == nil || use == nil || use.Op().Def != combiner.Def || use.Op().Result(0) != w.Yielded()[output] || use.Op().Result(0).OnlyUse() == nil {
		return nil
	}
	return use.Op()
}

// shape returns a mask's type with a dimension for each of some loops, or i1 if there are none.
func (w *whole) shape(loops []int) *ir.Type {
	var shape []int64
	for _, loop := range loops {
		shape = append(shape, min(w.lanes[loop], ir.MaxVectorElements+1))
	}
	if shape == nil {
		return ir.I1
	}
	return ir.VectorType(ir.I1, shape...)
}

// isContraction reports whether the op adds products of its two inputs, which may be widened, and one vector.contract can.
func (w *whole) isContraction() bool {
	c, _ := w.Contraction()
	if c.Product == nil || len(w.Inputs) != 2 || len(c.Product.Operands()) != 2 || w.factorOf(c.Product, 0) == nil || w.factorOf(c.Product, 1) == nil {
		return false
	}
	sums := false
	for loop := range w.lanes {
		left, right := w.Maps[0].UsesDim(loop), w.Maps[1].UsesDim(loop)
		switch isSum := !w.OutputMap(0).UsesDim(loop); {
		case loop == w.window:
		case isSum && (w.Maps[0].Position(loop) < 0 || w.Maps[1].Position(loop) < 0), !left && !right:
			return false
		default:
			sums = sums || isSum
		}
	}
	return sums
}

// factorOf returns the operand of a product that is an input, or its widening.
func (w *whole) factorOf(product *ir.Op, input int) *ir.Value {
	for _, v := range product.Operands() {
		isWidened := v.Op() != nil && slices.Contains([]*ir.OpDef{arith.ExtF, arith.ExtSI, arith.ExtUI}, v.Op().Def) && v.Op().Operand(0) == w.Body.Arg(input)
		if v == w.Body.Arg(input) || isWidened {
			return v
		}
	}
	return nil
}

// contract pads the factors so that each product beyond the op's sizes is -0, which adds nothing.
func (w *whole) contract(sum *ir.Value) *ir.Value {
	c, _ := w.Contraction()
	var factors [2]*ir.Value
	var maps [3]*ir.AffineMap
	for i, m := range w.Maps {
		loops := loopsOf(m, w.window)
		if i < len(factors) {
			var padding ir.Attr
			if elem := w.Body.Arg(i).Type(); i == 0 && elem.IsFloat() {
				padding = w.Combiner(0).Identity(elem)
			}
			factors[i] = w.read(i, loops, padding)
			if widening := w.factorOf(c.Product, i).Op(); widening != nil {
				factors[i] = w.b.Typed(widening.Def, factors[i].Type().WithElem(sum.Type().Elem()), factors[i])
			}
		}
		count := w.NumLoops()
		if w.window != nest.None {
			count--
			for k := range loops {
				if loops[k] > w.window {
					loops[k]--
				}
			}
		}
		maps[i] = ir.ProjectionMap(count, loops...)
	}
	return vector.BuildContract(w.b, factors[0], factors[1], sum, maps)
}

// compute runs the body on vectors, and returns what the outputs become.
func (w *whole) compute(outputs []*ir.Value) []*ir.Value {
	loops, results := w.allLoops(), make([]*ir.Value, len(outputs))
	var m ir.Mapping
	lanesOf := func(v *ir.Value) *ir.Value {
		if v = m.Value(v); v.Type().IsVector() || len(loops) == 0 {
			return v
		}
		return vector.BuildBroadcast(w.b, w.shape(loops).WithElem(v.Type()), v)
	}
	// inside replaces the lanes that lie beyond the op's sizes.
	inside := func(v *ir.Value, otherwise ir.Attr) *ir.Value {
		if !slices.Contains(w.isPartial, true) {
			return v
		}
		var bounds []*ir.Value
		for _, loop := range loops {
			bounds = append(bounds, arith.ValueOf(w.b, w.sizes[loop]))
		}
		return w.b.Value(arith.Select, w.b.Typed(vector.CreateMask, w.shape(loops), bounds...), v, arith.Splat(w.b, v.Type(), otherwise))
	}
	steps := map[*ir.Op]bool{}
	for i, arg := range w.Body.Args() {
		switch output := i - len(w.Inputs); {
		case !arg.IsUsed():
		case output < 0:
			m.Set(arg, w.read(i, loops, nil))
		case w.gathers(output):
			steps[w.stepOf(output)] = true
		default:
			m.Set(arg, outputs[output])
		}
	}
	for op := w.Body.First(); op.Next() != nil; op = op.Next() {
		switch {
		case steps[op]:
		case op.Def == linalg.Index:
			m.Set(op.Result(0), w.index(loops, linalg.IndexLoop(op)))
		case op.Has(ir.ConstantLike):
			w.b.Clone(op, &m)
		default:
			operands, types := make([]*ir.Value, len(op.Operands())), ir.TypesOf(op.Results())
			for i, v := range op.Operands() {
				if operands[i] = lanesOf(v); op.Has(ir.MayTrap) && i == 1 && v.Type().IsIntOrIndex() {
					operands[i] = inside(operands[i], ir.Int(v.Type(), 1)) // a divisor
				}
			}
			for i, t := range types {
				types[i] = w.shape(loops).WithElem(t)
			}
			m.SetAll(op.Results(), w.b.Recreate(op, operands, types).Results())
		}
	}
	for i, yielded := range w.Yielded() {
		if !w.gathers(i) {
			results[i] = lanesOf(yielded)
			continue
		}
		var dims []int64
		for dim, loop := range loops {
			if !w.OutputMap(i).UsesDim(loop) {
				dims = append(dims, int64(dim))
			}
		}
		step := w.stepOf(i)
		terms := inside(lanesOf(step.Operand(1-w.OutputArg(i).OnlyUse().Index())), w.Combiner(i).Identity(yielded.Type()))
		results[i] = vector.BuildMultiReduction(w.b, vector.Kind(w.Combiner(i).Kind), terms, outputs[i], dims)
	}
	return results
}

// index returns the step of a loop in each lane.
func (w *whole) index(loops []int, loop int) *ir.Value {
	at := slices.Index(loops, loop)
	if loop == w.window {
		return arith.Index(w.b, w.offset)
	} else if at < 0 {
		return arith.Index(w.b, 0)
	}
	shape := slices.Repeat([]int64{1}, len(loops))
	shape[at] = w.lanes[loop]
	steps := vector.BuildShapeCast(w.b, ir.VectorType(ir.Index, shape...), w.b.Typed(vector.Step, ir.VectorType(ir.Index, w.lanes[loop])))
	return vector.BuildBroadcast(w.b, w.shape(loops).WithElem(ir.Index), steps)
}
