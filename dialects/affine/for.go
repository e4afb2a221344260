package affine

import (
	"cmp"
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/internal/control"
	"github.com/kiln/kiln/dialects/internal/shapes"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/check"
	"github.com/kiln/kiln/ir/symbolic"
)

// forBounds names the maps of affine.for, whose inputs are its first two groups of operands.
var forBounds = [2]string{"lowerBoundMap", "upperBoundMap"}

const (
	stepAttr   = "step"
	initsGroup = 2
)

var symbolMap = &ir.AffineMap{Symbols: 1, Results: []*ir.AffineExpr{ir.SymbolExpr(0)}}

// Range is the values of one induction variable.
type Range struct {
	Lower, Upper Bound
	Step         int64
}

// BuildFor creates an affine.for that counts from 0 to a size, which must be a valid symbol. Its body has only the terminator.
func BuildFor(b *ir.Builder, size ir.Size) *ir.Op {
	s, upper := ir.State{Def: For, Types: []*ir.Type{}}, ir.Map(0, ir.ConstExpr(size.Const))
	s.AddGroup()
	if size.IsStatic() {
		s.AddGroup()
	} else {
		s.AddGroup(size.Value)
		upper = &ir.AffineMap{Symbols: 1, Results: []*ir.AffineExpr{ir.SymbolExpr(0)}}
	}
	s.AddGroup()
	s.SetAttr(forBounds[0], ir.Map(0, ir.ConstExpr(0)))
	s.SetAttr(forBounds[1], upper)
	s.SetAttr(stepAttr, ir.Int(ir.Index, 1))
	return withEmptyBody(b.Create(s))
}

func withEmptyBody(loop *ir.Op) *ir.Op {
	ir.AtEnd(loop.Region(0).AddBlock(ir.Index), loop.Loc).Op(loop.Def.Regions[0].Terminator)
	return loop
}

// Ranges returns the ranges of an affine.for or affine.parallel, whose body's first arguments are the induction variables.
func Ranges(loop *ir.Op) []Range {
	if loop.Def == Parallel {
		return parallelRanges(loop)
	}
	return []Range{{forBound(loop, 0), forBound(loop, 1), loop.IntAttr(stepAttr)}}
}

func forBound(op *ir.Op, g int) Bound {
	return Bound{op.Attr(forBounds[g]).(*ir.AffineMap), op.Group(g), g == 0}
}

func expandRanges(b *ir.Builder, loop *ir.Op) (ranges []scf.Range) {
	for _, r := range Ranges(loop) {
		ranges = append(ranges, scf.Range{Lower: r.Lower.expand(b), Upper: r.Upper.expand(b), Step: ir.StaticSize(r.Step)})
	}
	return ranges
}

var anyResults = []ir.Port{{Name: "results", Variadic: true}}

func body(name string) ir.RegionSpec {
	return ir.RegionSpec{Name: name, SingleBlock: true, Terminator: yieldDef}
}

func defineYield() {
	yieldDef = Dialect.Op(ir.OpDef{
		Name:     "affine.yield",
		Summary:  "Ends a region, and hands values to the op around it.",
		Operands: []ir.Port{{Name: "operands", Variadic: true}},
		Traits:   ir.Pure | ir.Terminator,
		Format:   "attr-dict ($operands^ `:` type($operands))?",
		Verify: func(op *ir.Op) error {
			parent := op.Parent()
			if parent == nil || !slices.Contains([]*ir.OpDef{For, If, Parallel}, parent.Def) {
				return op.Errorf("must be directly within 'affine.for', 'affine.if' or 'affine.parallel'")
			}
			if got, want := ir.TypesOf(op.Operands()), ir.TypesOf(parent.Results()); !slices.Equal(got, want) {
				return op.Errorf("yields (%s), but the results of '%s' are (%s)", ir.TypeList(got), parent.Name(), ir.TypeList(want))
			}
			return nil
		},
	})
}

func defineFor() {
	For = Dialect.Op(ir.OpDef{
		Name:     "affine.for",
		Summary:  "Runs its body at a constant step between bounds that affine maps give, carrying values along.",
		Operands: []ir.Port{shapes.Indices("lowerBoundOperands"), shapes.Indices("upperBoundOperands"), {Name: "inits", Variadic: true}},
		Results:  anyResults,
		Attrs: []ir.AttrSpec{
			{Name: forBounds[0], Is: ir.MapKind}, {Name: forBounds[1], Is: ir.MapKind}, {Name: stepAttr, Is: ir.IntKind(ir.Index)},
		},
		Regions:      []ir.RegionSpec{body("body")},
		Traits:       ir.RecursiveEffects | ir.Loop,
		Parse:        parseFor,
		Print:        printFor,
		Verify:       verifyFor,
		Canonicalize: canonicalizeFor,
		Lower: func(b *ir.Builder, op *ir.Op) ([]*ir.Value, bool) {
			return scf.BuildNest(b, expandRanges(b, op), op.Group(initsGroup), func(b *ir.Builder, ivs, carried []*ir.Value) []*ir.Value {
				return b.Inline(op.Body(), append(ivs, carried...)...)
			}), true
		},
		Implements: meaning(runFor, check.By(checkRanges), symbolic.Integer(counter), symbolic.Shape(symbolic.LoopShape)),
	})
}

// boundKeywords say how the results of a lower and of an upper bound combine.
var boundKeywords = [2]string{"max", "min"}

func parseFor(p ir.Parser, s *ir.State) {
	iv := ir.Argument{Name: p.ArgumentName(), Type: ir.Index}
	for g, keyword := range [...]string{"=", "to"} {
		p.Expect(keyword)
		m, inputs := parseBound(p, boundKeywords[g])
		s.SetAttr(forBounds[g], m)
		s.AddGroup(inputs...)
	}
	step := int64(1)
	if p.Accept("step") {
		step = p.Int()
	}
	s.SetAttr(stepAttr, ir.Int(ir.Index, step))
	carried, inits := control.ParseCarried(p, s, "iter_args")
	s.AddGroup(inits...)
	s.Regions = append(s.Regions, p.Region(append([]ir.Argument{iv}, carried...)...))
	p.AttrDict(s)
}

func parseBound(p ir.Parser, keyword string) (*ir.AffineMap, []*ir.Value) {
	loc, combined := p.Loc(), p.Accept(keyword)
	switch {
	case p.At("%"):
		return symbolMap, []*ir.Value{p.Resolve(p.Operand(), ir.Index)}
	case p.At("0") || p.At("-"):
		return ir.Map(0, ir.ConstExpr(p.Int())), nil
	}
	m, inputs := parseApplied(p)
	if len(m.Results) > 1 && !combined {
		p.Failf(loc, "a bound with several results needs '%s' in front", keyword)
	}
	return m, inputs
}

func printFor(p *ir.Printer, op *ir.Op) {
	p.Text(" ")
	p.Value(op.Body().Arg(0))
	for g, keyword := range [...]string{" = ", " to "} {
		p.Text(keyword)
		printBound(p, forBound(op, g), boundKeywords[g])
	}
	if step := op.IntAttr(stepAttr); step != 1 {
		p.Text(" step ")
		p.Int(step)
	}
	control.PrintCarried(p, "iter_args", op.Body().Args()[1:], op.Group(initsGroup))
	p.Text(" ")
	p.Region(op.Region(0), false)
	p.AttrDict(op, forBounds[0], forBounds[1], stepAttr)
}

func printBound(p *ir.Printer, bound Bound, keyword string) {
	switch value, isConstant := bound.constant(); {
	case isConstant && len(bound.Inputs) == 0:
		p.Int(value)
	case bound.Map.Equal(symbolMap):
		p.Value(bound.Inputs...)
	default:
		if len(bound.Map.Results) > 1 {
			p.Text(keyword, " ")
		}
		p.Attr(bound.Map)
		printInputs(p, bound.Map, bound.Inputs)
	}
}

func verifyFor(op *ir.Op) error {
	if len(op.Body().Args()) == 0 {
		return op.Errorf("needs an induction variable")
	}
	return cmp.Or(verifyRanges(op), control.VerifyCarried(op, op.Group(initsGroup), op.Body().Args()[1:]))
}

func verifyRanges(loop *ir.Op) error {
	for d, r := range Ranges(loop) {
		switch t := loop.Body().Arg(d).Type(); {
		case t != ir.Index:
			return loop.Errorf("needs induction variables of type index, but has one of type %s", t)
		case r.Step <= 0:
			return loop.Errorf("needs a positive step, but has %d", r.Step)
		case len(r.Lower.Map.Results) == 0 || len(r.Upper.Map.Results) == 0:
			return loop.Errorf("needs at least one result in each bound")
		}
		if err := cmp.Or(verifyInputs(loop, r.Lower.Map, r.Lower.Inputs), verifyInputs(loop, r.Upper.Map, r.Upper.Inputs)); err != nil {
			return err
		}
	}
	return nil
}

func canonicalizeFor(b *ir.Builder, op *ir.Op) bool {
	for g, name := range forBounds {
		if bound, changed := forBound(op, g).simplified(); changed {
			op.SetAttr(name, bound.Map)
			op.SetGroup(g, bound.Inputs...)
			return true
		}
	}
	lower, lowerKnown := forBound(op, 0).constant()
	upper, upperKnown := forBound(op, 1).constant()
	switch inits := op.Group(initsGroup); {
	case !lowerKnown || !upperKnown || upper > lower && uint64(upper-lower) > uint64(op.IntAttr(stepAttr)):
		return control.DropCarried(op)
	case upper <= lower:
		op.ReplaceWith(inits...)
	default:
		op.ReplaceWith(b.Inline(op.Body(), append([]*ir.Value{arith.ValueOf(b, ir.StaticSize(lower))}, inits...)...)...)
	}
	return true
}
