package linalg

import (
	"slices"

	"github.com/kiln/kiln/ir"
)

const dimensionsAttr, permutationAttr = "dimensions", "permutation"

var (
	inputPort  = ir.Port{Name: "input", Is: ir.TensorOrMemRef, Effect: ir.Read}
	inputsPort = ir.Port{Name: "inputs", Is: ir.TensorOrMemRef, Variadic: true, Effect: ir.Read}
	initPort   = ir.Port{Name: "init", Is: ir.TensorOrMemRef, Effect: ir.Read | ir.Write, Destination: true}
	initsPort  = ir.Port{Name: "inits", Is: ir.TensorOrMemRef, Variadic: true, Effect: ir.Read | ir.Write, Destination: true}
)

// The structured ops whose maps follow from at most a list of dimensions.
var (
	_ = structuredOp(ir.OpDef{
		Name:     "linalg.map",
		Summary:  "Runs its body on each element of operands of one shape.",
		Operands: []ir.Port{inputsPort, initPort},
		Parse:    simpleSyntax{hasBody: true}.parse,
		Print:    simpleSyntax{hasBody: true}.print,
	}, func(op *ir.Op) Nest {
		operands := op.Operands()
		return ParallelNest(slices.Repeat([]*ir.AffineMap{ir.IdentityMap(operands[len(operands)-1].Type().Rank())}, len(operands))...)
	})
	reduceDef = structuredOp(ir.OpDef{
		Name:        "linalg.reduce",
		Summary:     "Combines, with its body, the elements along the listed dimensions of each input into its output.",
		Operands:    []ir.Port{inputsPort, initsPort},
		EqualGroups: true,
		Attrs:       []ir.AttrSpec{{Name: dimensionsAttr, Is: ir.IntsKind(ir.I64)}},
		Parse:       simpleSyntax{dimensionsAttr, true}.parse,
		Print:       simpleSyntax{dimensionsAttr, true}.print,
		Verify:      verifyReduce,
	}, reduceNest)
	broadcastDef = structuredOp(ir.OpDef{
		Name:     "linalg.broadcast",
		Summary:  "Repeats its input along the listed dimensions of the output.",
		Operands: []ir.Port{inputPort, initPort},
		Attrs:    []ir.AttrSpec{{Name: dimensionsAttr, Is: ir.IntsKind(ir.I64)}},
		Parse:    simpleSyntax{list: dimensionsAttr}.parse,
		Print:    simpleSyntax{list: dimensionsAttr}.print,
		Verify:   func(op *ir.Op) error { return verifyDims(op, dimensionsAttr, op.Operand(1).Type()) },
	}, func(op *ir.Op) Nest {
		rank := op.Operand(1).Type().Rank()
		return ParallelNest(mapWithout(rank, op.IntsAttr(dimensionsAttr)), ir.IdentityMap(rank))
	})
	transposeDef = structuredOp(ir.OpDef{
		Name:     "linalg.transpose",
		Summary:  "Copies its input so that dimension i of the output is dimension permutation[i] of the input.",
		Operands: []ir.Port{inputPort, initPort},
		Attrs:    []ir.AttrSpec{{Name: permutationAttr, Is: ir.IntsKind(ir.I64)}},
		Parse:    simpleSyntax{list: permutationAttr}.parse,
		Print:    simpleSyntax{list: permutationAttr}.print,
		Verify:   func(op *ir.Op) error { return verifyPermutation(op, permutationAttr, op.Operand(0).Type()) },
	}, func(op *ir.Op) Nest {
		permutation := op.IntsAttr(permutationAttr)
		loops := make([]int, len(permutation))
		for loop, d := range permutation {
			loops[d] = loop
		}
		return ParallelNest(ir.ProjectionMap(len(loops), loops...), ir.IdentityMap(len(loops)))
	})
)

// BuildTranspose copies input so that dimension i of output is its dimension permutation[i].
// It returns the new tensor, or the memref.
func BuildTranspose(b *ir.Builder, input, output *ir.Value, permutation ...int64) *ir.Value {
	return buildMover(b, transposeDef, input, output, ir.NamedAttr{Name: permutationAttr, Value: ir.Ints(permutation...)})
}

// BuildBroadcast repeats an input along the listed dimensions of an output. It returns nil on memrefs.
func BuildBroadcast(b *ir.Builder, input, output *ir.Value, dims ...int64) *ir.Value {
	return buildMover(b, broadcastDef, input, output, ir.NamedAttr{Name: dimensionsAttr, Value: ir.Ints(dims...)})
}

// BuildReduce creates the linalg.reduce of one input.
func BuildReduce(b *ir.Builder, input, output *ir.Value, dims []int64, combine BodyFunc) *ir.Op {
	body := NewBody(b.Context(), []*ir.Value{input, output})
	inner := ir.AtEnd(body, b.Loc)
	inner.Op(Yield, combine(inner, body.Args())...)
	s := ir.State{Def: reduceDef, Operands: []*ir.Value{input, output}, Types: tensorTypes([]*ir.Value{output}), Regions: []*ir.Region{ir.NewRegion(body)}}
	s.SetAttr(dimensionsAttr, ir.Ints(dims...))
	return b.Create(s)
}

// mapWithout returns the identity map of the given rank without the listed results.
func mapWithout(rank int, dims []int64) *ir.AffineMap {
	return ir.Map(rank, slices.DeleteFunc(ir.IdentityMap(rank).Results, func(e *ir.AffineExpr) bool { return slices.Contains(dims, e.Value) })...)
}

func reduceNest(op *ir.Op) Nest {
	rank, dims, n := op.Operand(0).Type().Rank(), op.IntsAttr(dimensionsAttr), len(op.Group(0))
	nest := ParallelNest(slices.Concat(
		slices.Repeat([]*ir.AffineMap{ir.IdentityMap(rank)}, n),
		slices.Repeat([]*ir.AffineMap{mapWithout(rank, dims)}, n))...)
	for _, d := range dims {
		nest.Reduction[d] = true
	}
	return nest
}

func verifyReduce(op *ir.Op) error {
	if n := len(op.Operands()); n == 0 || n%2 != 0 {
		return op.Errorf("needs at least one input, and an output for each")
	}
	if dims := op.IntsAttr(dimensionsAttr); !slices.IsSorted(dims) {
		return op.Errorf("needs its dimensions in increasing order, but has %v", dims)
	}
	return verifyDims(op, dimensionsAttr, op.Operand(0).Type())
}

// verifyDims checks that an attribute lists distinct dimensions of t.
func verifyDims(op *ir.Op, attr string, t *ir.Type) error {
	dims := op.IntsAttr(attr)
	for i, d := range dims {
		if d < 0 || d >= int64(t.Rank()) || slices.Contains(dims[:i], d) {
			return op.Errorf("'%s' must list distinct dimensions of %s, but is %v", attr, t, dims)
		}
	}
	return nil
}

func verifyPermutation(op *ir.Op, attr string, t *ir.Type) error {
	if dims := op.IntsAttr(attr); len(dims) != t.Rank() {
		return op.Errorf("'%s' must list every dimension of %s, but is %v", attr, t, dims)
	}
	return verifyDims(op, attr, t)
}

// simpleSyntax is "{ payload } ins(…) outs(…) list = […] (arguments) { body }", in which the payload,
// the name of an op, is short for a body that applies it. The result types are implied.
type simpleSyntax struct {
	list    string // the attribute that lists dimensions, if any
	hasBody bool   // otherwise the body yields the input
}

func (syntax simpleSyntax) parse(p ir.Parser, s *ir.State) {
	loc := p.Loc()
	var payload ir.State
	if syntax.hasBody && p.Accept("{") {
		registry := p.Context().Registry
		payload.Def = registry.Op(p.OneOf(registry.OpNames()...))
		p.AttrDict(&payload)
		p.Expect("}")
	}
	p.AttrDict(s)
	inputs, outputs := parseOperands(p, s)
	switch {
	case s.Def.EqualGroups && len(inputs) != len(outputs):
		p.Failf(loc, "'%s' needs an output for each input", s.Def.Name)
	case len(outputs) == 0 || !s.Def.EqualGroups && len(outputs) > 1 || !syntax.hasBody && len(inputs) != 1:
		p.Failf(loc, "'%s' cannot have %d input(s) and %d output(s)", s.Def.Name, len(inputs), len(outputs))
	}
	s.Types = tensorTypes(outputs)
	if syntax.list != "" {
		p.Expect(syntax.list, "=")
		s.SetAttr(syntax.list, ir.Ints(p.Ints()...))
	}
	p.AttrDict(s)
	switch {
	case !syntax.hasBody:
		s.Regions = append(s.Regions, movingBody(p.Context(), loc, s.Operands))
	case payload.Def != nil:
		s.Regions = append(s.Regions, payloadBody(p.Context(), loc, s, payload))
	default:
		s.Regions = append(s.Regions, parseBody(p, s))
	}
}

// payloadBody applies one op: in a map to the inputs, and in a reduction to the output and then the inputs.
func payloadBody(ctx *ir.Context, loc ir.Loc, s *ir.State, payload ir.State) *ir.Region {
	block, last := NewBody(ctx, s.Operands), len(s.Operands)-1
	payload.Operands = block.Args()[:last]
	if s.Def.EqualGroups {
		payload.Operands = slices.Concat(block.Args()[last:], payload.Operands)
	}
	payload.Types = []*ir.Type{block.Arg(last).Type()}
	b := ir.AtEnd(block, loc)
	b.Op(Yield, b.Create(payload).Result(0))
	return ir.NewRegion(block)
}

func parseBody(p ir.Parser, s *ir.State) *ir.Region {
	var args []ir.Argument
	p.List("(", ")", func() {
		name := p.Operand()
		p.Expect(":")
		args = append(args, ir.Argument{Name: name, Type: p.Type()})
		p.SkipLoc()
	})
	region := p.Region(args...)
	// Before MLIR 22, the body of a map had no argument for its output.
	if last := len(s.Operands) - 1; !s.Def.EqualGroups && len(args) == last && region.Entry() != nil {
		region.Entry().AddArg(elementType(s.Operands[last].Type()))
	}
	return region
}

func (syntax simpleSyntax) print(p *ir.Printer, op *ir.Op) {
	printOperands(p, op)
	if syntax.list != "" {
		p.Text(" ", syntax.list, " = ")
		p.Ints(op.IntsAttr(syntax.list))
	}
	p.AttrDict(op, syntax.list)
	if syntax.hasBody {
		p.Text(" (")
		p.Arguments(op.Body().Args())
		p.Text(") ")
		p.Region(op.Region(0), false)
	}
}
