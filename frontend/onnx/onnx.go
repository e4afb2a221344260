// Package onnx turns an ONNX model into the same linalg that everything else uses, through package graph.
//
//	model.go, constant.go   The file becomes a [Model]: its graphs, nodes and tensors.
//	onnx.go                 The nodes that the outputs need are visited in order.
//	value.go                Each value is known as well as it can be: a constant, a list of sizes, or a tensor.
//	sizes.go, fold.go       A node on sizes or on small constants is worked out at once.
//	operators.go            Any other is built by its row in a table, with a file for each family.
//
// Dynamic axes stay dynamic. Where an operator must know something that only a call has, such as
// the axes of a reduction, the import ends with a [Need], and is repeated with that given.
package onnx

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kiln/kiln/dialects/builtin"
	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/frontend/graph"
	"github.com/kiln/kiln/ir"
)

// A Request says which variant of a model to import.
type Request struct {
	// Func names the function, which takes all the inputs in order.
	Func string
	// Outputs are the names of its results.
	Outputs []string
	// Sizes makes some axes static, by their [Port.AxisName].
	Sizes map[string]int
	// Shapes, if set, are the shapes of all the inputs.
	Shapes [][]int64
	// Values are those of some inputs, by position. The function ignores those arguments.
	Values map[int]*Constant
	// CanSpecialize allows a [Need] for what only makes the code smaller or faster.
	CanSpecialize bool
	// Listed gives the ops positions in a text that lists the model's nodes.
	Listed bool
}

// A Need is the error of an import that can go on once the request has more.
type Need struct {
	// Shapes asks for the inputs' shapes, and Values for the values of some.
	Shapes bool
	Values []int
	// Cause is the error if those cannot be had.
	Cause error
}

func (n *Need) Error() string { return n.Cause.Error() }
func (n *Need) Unwrap() error { return n.Cause }

// An importer builds one function.
type importer struct {
	*graph.Graph
	model   *Model
	request Request
	// small holds the inputs whose values could be asked for, and sizing those of them that went into sizes as they are.
	small, sizing inputSet
	nesting       int
	listing       *listing // nil unless the request is for one
	nodes         *int     // that were built, the copies in loops and functions included
}

// maxNodes bounds the nodes of a model once its functions and its loops over sequences are written out.
const maxNodes = 1 << 20

// failure carries an error up to [Model.Import].
type failure struct{ err error }

// Import returns a module with the function that a request describes.
func (m *Model) Import(ctx *ir.Context, r Request) (module *ir.Op, err error) {
	if fileErr := reading(slices.Collect(maps.Values(m.mapped)), func() { module, err = m.build(ctx, r) }); fileErr != nil {
		return nil, fileErr
	}
	return module, err
}

func (m *Model) build(ctx *ir.Context, r Request) (module *ir.Op, err error) {
	im := &importer{Graph: graph.New(), model: m, request: r, nodes: new(int)}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			module, err = nil, im.withNeed(cause.err)
		default:
			panic(cause)
		}
	}()
	if err := m.Check(r.Outputs); err != nil {
		return nil, err
	}
	if r.Listed {
		im.listing = m.list()
	}
	top := &scope{values: map[string]*value{}, opsets: m.opsets}
	var params, results []*ir.Type
	var outputs []graph.Output
	// It is all one step of the graph, which therefore keeps every node's checks.
	im.step("model", top, func(*node) []*value {
		for i, port := range m.Inputs {
			top.values[port.Name], params = im.input(i, port), append(params, port.Elem)
		}
		for i, v := range im.run(m.graph, top, r.Outputs) {
			x := im.step(fmt.Sprintf("output %q", r.Outputs[i]), top, func(n *node) []*value { return one(n.outputOf(v)) })[0].tensor
			outputs, results = append(outputs, graph.Output{Tensor: x, Name: r.Outputs[i]}), append(results, x.Elem())
		}
		return nil
	})
	if module, err = im.Module(ctx, r.Func, im.locOf(""), outputs); err == nil {
		declareSigns(module.Lookup(r.Func), params, results)
	}
	return module, err
}

// withNeed turns an error into a [Need] if knowing more might avoid it.
func (im *importer) withNeed(err error) error {
	switch _, isNeed := err.(*Need); {
	case isNeed:
	case im.request.Shapes == nil && im.model.IsDynamic():
		return &Need{Shapes: true, Cause: err}
	case len(im.sizing) > 0:
		return &Need{Values: im.sizing, Cause: err}
	}
	return err
}

func (im *importer) locOf(label string) ir.Loc {
	loc := ir.Loc{Source: &ir.Source{Name: im.model.Name, Origin: ir.Origin{Name: label}}}
	if l := im.listing; l != nil {
		loc.Source.Text, loc.Line, loc.Col = l.String(), l.lines[label], 1
	}
	return loc
}

// mostSpecialized is the number of elements up to which an input may decide structure.
const mostSpecialized = 64

func (im *importer) input(i int, port Port) *value {
	return im.step(fmt.Sprintf("input %q", port.Name), nil, func(n *node) []*value {
		var axes []graph.Axis
		switch {
		case im.request.Shapes != nil:
			for _, size := range im.request.Shapes[i] {
				axes = append(axes, graph.Axis{Size: ir.StaticSize(size)})
			}
		case port.Axes == nil:
			n.failf("the model does not say how many axes it has")
		default:
			for k, axis := range port.Axes {
				if size, isFixed := im.request.Sizes[port.AxisName(k)]; isFixed && axis.Size < 0 {
					axis = Axis{Size: int64(size)}
				}
				axes = append(axes, graph.Axis{Size: ir.StaticSize(axis.Size), Name: axis.Name})
			}
		}
		v := &value{tensor: im.Input(port.Name, port.Elem, axes), from: inputSet{i}}
		if port.halves != nil {
			v.tensor, v.isHalves = im.Unpack4(im.Bitcast(v.tensor, port.halves)), true
			return []*value{v}
		}
		if known := im.request.Values[i]; known != nil {
			return []*value{{known: &Constant{Elem: port.Elem, Shape: known.Shape, Data: known.Data}}}
		}
		if count, isStatic := elementCount(v.tensor.Shape()); isStatic && count <= mostSpecialized {
			im.small = append(im.small, i)
		}
		return []*value{v}
	})[0]
}

// outputOf returns a value as a caller gets it.
func (n *node) outputOf(v *value) tensor {
	if v.hasHalfBytes() {
		return n.Bitcast(n.Pack4(n.tensorOf(v)), unsignedByte)
	}
	return n.tensorOf(v)
}

// declareSigns gives a function's unsigned arguments and results their types. Within it, integers have no sign.
func declareSigns(function *ir.Op, params, results []*ir.Type) {
	body := function.Body()
	for i, arg := range body.Args() {
		if inside := arg.Type(); params[i].IsUnsigned() {
			arg.SetType(inside.WithElem(params[i]))
			cast := builtin.Cast(ir.Before(body.First()), arg, inside)
			arg.ReplaceUses(cast)
			cast.Op().SetOperand(0, arg)
		}
	}
	exit := body.Last()
	for i, v := range exit.Operands() {
		if results[i].IsUnsigned() {
			exit.SetOperand(i, builtin.Cast(ir.Before(exit), v, v.Type().WithElem(results[i])))
		}
	}
	fn.SetType(function, ir.FuncType(ir.TypesOf(body.Args()), ir.TypesOf(exit.Operands())))
}

// A scope holds the values that the nodes of one graph can name.
type scope struct {
	values map[string]*value
	outer  *scope
	opsets map[string]int64
	// arguments are the attributes of the function call that is being written out.
	arguments map[string]*attribute
}

func (s *scope) inner() *scope {
	return &scope{values: map[string]*value{}, outer: s, opsets: s.opsets, arguments: s.arguments}
}

func (s *scope) lookup(name string) *value {
	for ; s != nil; s = s.outer {
		if v := s.values[name]; v != nil {
			return v
		}
	}
	return nil
}

// run builds the nodes of a graph that some of its values need, and returns those.
func (im *importer) run(g *graphDef, s *scope, outputs []string) []*value {
	for name, c := range g.initializers {
		if s.values[name] == nil {
			s.values[name] = &value{known: c}
		}
	}
	nodes, needed := g.neededFor(outputs)
	for _, def := range nodes {
		results := im.step(def.label, s, func(n *node) []*value { return n.evaluate(def, needed) })
		for i, name := range def.outputs {
			if name != "" && needed[name] {
				s.values[name] = results[i]
			}
		}
	}
	results := make([]*value, len(outputs))
	for i, name := range outputs {
		if results[i] = s.lookup(name); results[i] == nil {
			panic(failure{im.locOf("").Errorf("no node computes the output %q", name)})
		}
	}
	return results
}

// neededFor returns the nodes that some values depend on, and the names of all that those read.
func (g *graphDef) neededFor(outputs []string) (nodes []*nodeDef, needed map[string]bool) {
	needed = map[string]bool{}
	for _, name := range outputs {
		needed[name] = true
	}
	for _, n := range slices.Backward(g.nodes) {
		if !slices.ContainsFunc(n.outputs, func(name string) bool { return name != "" && needed[name] }) {
			continue
		}
		nodes = append(nodes, n)
		for _, name := range n.inputs {
			needed[name] = true
		}
		for _, a := range n.attributes {
			if a.graph != nil {
				_, inner := a.graph.neededFor(NamesOf(a.graph.outputs))
				maps.Copy(needed, inner)
			}
		}
	}
	slices.Reverse(nodes)
	return nodes, needed
}

// NamesOf returns the names of some ports.
func NamesOf(ports []Port) []string {
	names := make([]string, len(ports))
	for i, p := range ports {
		names[i] = p.Name
	}
	return names
}

// step gives the ops that build creates a label, which their errors and their times then carry.
func (im *importer) step(label string, s *scope, build operator) []*value {
	n := &node{importer: im, scope: s, call: graph.Call{Name: label, Loc: im.locOf(label)}}
	results, tensors := n.inStep(build)
	for i, v := range results {
		if v != nil && v.tensor != nil {
			results[i], tensors = &value{tensor: tensors[0], from: v.from, dequantized: v.dequantized, isHalves: v.isHalves, isRescaled: v.isRescaled}, tensors[1:]
		}
	}
	return results
}

// inStep builds values as one step of the graph. It also returns what the step makes of those that are tensors.
func (n *node) inStep(build operator) (results []*value, tensors []tensor) {
	tensors, err := n.Step(n.call, func() (built []tensor) {
		results = slices.Clone(build(n))
		for _, v := range results {
			if v != nil && v.tensor != nil {
				built = append(built, v.tensor)
			}
		}
		return built
	})
	if err != nil {
		panic(failure{err})
	}
	return results, tensors
}
