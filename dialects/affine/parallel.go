package affine

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/internal/control"
	"github.com/kiln/kiln/dialects/internal/rmw"
	"github.com/kiln/kiln/dialects/internal/shapes"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/check"
	"github.com/kiln/kiln/ir/symbolic"
)

// One map holds all the lower bounds of an affine.parallel, and one all the upper. The
// groups say how many of its results belong to each induction variable.
var parallelBounds = [2]struct{ m, groups string }{{"lowerBoundsMap", "lowerBoundsGroups"}, {"upperBoundsMap", "upperBoundsGroups"}}

const (
	stepsAttr      = "steps"
	reductionsAttr = "reductions"
)

func reduction(op *ir.Op, result int) *arith.Combiner {
	return arith.CombinerOf(rmw.Ops[op.IntsAttr(reductionsAttr)[result]])
}

func parallelMap(op *ir.Op, side int) *ir.AffineMap {
	return op.Attr(parallelBounds[side].m).(*ir.AffineMap)
}

// BuildParallel creates an affine.parallel without results over one range. Its body has only the terminator.
func BuildParallel(b *ir.Builder, r Range) *ir.Op {
	s := ir.State{Def: Parallel, Operands: slices.Concat(r.Lower.Inputs, r.Upper.Inputs), Types: []*ir.Type{}}
	for side, bound := range [...]Bound{r.Lower, r.Upper} {
		s.SetAttr(parallelBounds[side].m, bound.Map)
		s.SetAttr(parallelBounds[side].groups, ir.DenseFromBits(ir.TensorType(ir.I32, 1), []uint64{uint64(len(bound.Map.Results))}))
	}
	s.SetAttr(stepsAttr, ir.ArrayAttr{ir.Int(ir.I64, r.Step)})
	s.SetAttr(reductionsAttr, ir.ArrayAttr{})
	return withEmptyBody(b.Create(s))
}

func parallelRanges(op *ir.Op) []Range {
	var bounds [2][]Bound
	inputs := op.Operands()
	for side, names := range parallelBounds {
		m := parallelMap(op, side)
		results, n := m.Results, m.Dims+m.Symbols
		for _, count := range op.IntsAttr(names.groups) {
			bounds[side] = append(bounds[side], Bound{&ir.AffineMap{Dims: m.Dims, Symbols: m.Symbols, Results: results[:count]}, inputs[:n], side == 0})
			results = results[count:]
		}
		inputs = inputs[n:]
	}
	var ranges []Range
	for d, step := range op.IntsAttr(stepsAttr) {
		ranges = append(ranges, Range{bounds[0][d], bounds[1][d], step})
	}
	return ranges
}

func defineParallel() {
	Parallel = Dialect.Op(ir.OpDef{
		Name:     "affine.parallel",
		Summary:  "Runs its body for each point of a grid in any order, and reduces what the iterations yield.",
		Operands: []ir.Port{shapes.Indices("mapOperands")},
		Results:  []ir.Port{{Name: "results", Is: ir.AnyScalar, Variadic: true}},
		Attrs: []ir.AttrSpec{
			{Name: parallelBounds[0].m, Is: ir.MapKind}, {Name: parallelBounds[0].groups, Is: ir.DenseKind},
			{Name: parallelBounds[1].m, Is: ir.MapKind}, {Name: parallelBounds[1].groups, Is: ir.DenseKind},
			{Name: stepsAttr, Is: ir.ArrayOf(ir.IntKind(ir.I64))},
			{Name: reductionsAttr, Is: ir.ArrayOf(rmw.Kind)},
		},
		Regions:    []ir.RegionSpec{body("body")},
		Traits:     ir.RecursiveEffects | ir.Loop,
		Parse:      parseParallel,
		Print:      printParallel,
		Verify:     verifyParallel,
		Lower:      lowerParallel,
		Implements: meaning(runParallel, check.By(checkRanges), symbolic.Integer(counter)),
	})
}

func parseParallel(p ir.Parser, s *ir.State) {
	ivs := control.ParseInductionVars(p)
	for side, keyword := range [...]string{"=", "to"} {
		p.Expect(keyword)
		parseBoundGroups(p, s, side)
	}
	steps, reductions := slices.Repeat(ir.ArrayAttr{ir.Int(ir.I64, 1)}, len(ivs)), ir.ArrayAttr{}
	if p.Accept("step") {
		steps = steps[:0]
		p.List("(", ")", func() { steps = append(steps, ir.Int(ir.I64, p.Int())) })
	}
	if p.Accept("reduce") {
		p.List("(", ")", func() {
			reductions = append(reductions, ir.Int(ir.I64, int64(slices.Index(rmw.Names, p.OneOf(rmw.Names...)))))
		})
	}
	s.SetAttr(stepsAttr, steps)
	s.SetAttr(reductionsAttr, reductions)
	control.ParseResults(p, s)
	s.Regions = append(s.Regions, p.Region(ivs...))
	p.AttrDict(s)
}

// parseBoundGroups reads (0, max(%i, 4)), and joins the expressions into one map.
func parseBoundGroups(p ir.Parser, s *ir.State, side int) {
	var dims, symbols []*ir.Value
	var results []*ir.AffineExpr
	var groups []uint64
	p.List("(", ")", func() {
		open, close := "", ""
		if p.Accept(boundKeywords[side]) {
			open, close = "(", ")"
		}
		m, inputs := p.AffineOperands(open, close)
		newDims, newSymbols := place(&dims, inputs[:m.Dims], ir.DimExpr), place(&symbols, inputs[m.Dims:], ir.SymbolExpr)
		for _, e := range m.Results {
			results = append(results, e.Replace(newDims, newSymbols))
		}
		groups = append(groups, uint64(len(m.Results)))
	})
	s.Operands = slices.Concat(s.Operands, dims, symbols)
	s.SetAttr(parallelBounds[side].m, &ir.AffineMap{Dims: len(dims), Symbols: len(symbols), Results: results})
	s.SetAttr(parallelBounds[side].groups, ir.DenseFromBits(ir.TensorType(ir.I32, int64(len(groups))), groups))
}

// place adds to a list the values that it lacks, and returns the leaf for the position of each.
func place(list *[]*ir.Value, values []*ir.Value, leaf func(int) *ir.AffineExpr) (leaves []*ir.AffineExpr) {
	for _, v := range values {
		if !slices.Contains(*list, v) {
			*list = append(*list, v)
		}
		leaves = append(leaves, leaf(slices.Index(*list, v)))
	}
	return leaves
}

func printParallel(p *ir.Printer, op *ir.Op) {
	ranges := Ranges(op)
	list := func(before string, n int, element func(i int)) {
		p.Text(before, "(")
		for i := range n {
			p.Comma(i)
			element(i)
		}
		p.Text(")")
	}
	list(" ", len(ranges), func(d int) { p.Value(op.Body().Arg(d)) })
	list(" = ", len(ranges), func(d int) { printBoundGroup(p, ranges[d].Lower, boundKeywords[0]) })
	list(" to ", len(ranges), func(d int) { printBoundGroup(p, ranges[d].Upper, boundKeywords[1]) })
	if slices.ContainsFunc(ranges, func(r Range) bool { return r.Step != 1 }) {
		list(" step ", len(ranges), func(d int) { p.Int(ranges[d].Step) })
	}
	if kinds := op.IntsAttr(reductionsAttr); len(kinds) > 0 {
		list(" reduce ", len(kinds), func(i int) { p.Attr(ir.StringAttr(rmw.Names[kinds[i]])) })
	}
	control.PrintResults(p, op.Results())
	p.Text(" ")
	p.Region(op.Region(0), false)
	p.AttrDict(op, parallelBounds[0].m, parallelBounds[0].groups, parallelBounds[1].m, parallelBounds[1].groups, stepsAttr, reductionsAttr)
}

func printBoundGroup(p *ir.Printer, bound Bound, keyword string) {
	if len(bound.Map.Results) > 1 {
		p.Text(keyword, "(")
		defer p.Text(")")
	}
	p.AffineOperands(bound.Map, bound.Inputs)
}

func verifyParallel(op *ir.Op) error {
	rank, inputs := len(op.Body().Args()), 0
	for side, names := range parallelBounds {
		m, groups, results := parallelMap(op, side), op.IntsAttr(names.groups), 0
		for _, count := range groups {
			results += int(count)
		}
		inputs += m.Dims + m.Symbols
		if len(groups) != rank || results != len(m.Results) || len(op.IntsAttr(stepsAttr)) != rank {
			return op.Errorf("needs a lower bound, an upper bound and a step for each of its %d induction variable(s)", rank)
		}
	}
	if inputs != len(op.Operands()) {
		return op.Errorf("has bounds with %d input(s), but %d operand(s)", inputs, len(op.Operands()))
	}
	kinds := op.IntsAttr(reductionsAttr)
	if len(kinds) != len(op.Results()) {
		return op.Errorf("needs a reduction for each of its %d result(s), but has %d", len(op.Results()), len(kinds))
	}
	for i, kind := range kinds {
		if def, t := rmw.Ops[kind], op.Result(i).Type(); def == nil || !def.Operands[0].Is.Holds(t) {
			return op.Errorf("cannot reduce %s by '%s'", t, rmw.Names[kind])
		}
	}
	return verifyRanges(op)
}

// lowerParallel runs the iterations in order, and carries the reductions along.
func lowerParallel(b *ir.Builder, op *ir.Op) ([]*ir.Value, bool) {
	var identities []*ir.Value
	for i, result := range op.Results() {
		identities = append(identities, arith.BuildConstant(b, reduction(op, i).Identity(result.Type())))
	}
	return scf.BuildNest(b, expandRanges(b, op), identities, func(b *ir.Builder, ivs, totals []*ir.Value) []*ir.Value {
		for i, v := range b.Inline(op.Body(), ivs...) {
			totals[i] = b.Value(reduction(op, i).Def, totals[i], v)
		}
		return totals
	}), true
}
