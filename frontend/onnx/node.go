package onnx

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kiln/kiln/frontend/graph"
	"github.com/kiln/kiln/ir"
)

// A node is one use of an operator, while it is built. Through it the operator reads its inputs and attributes, and reaches the graph.
type node struct {
	*importer
	scope   *scope
	call    graph.Call
	def     *nodeDef
	version int64    // of the operator's domain
	in      []*value // nil for one that is left out
	needed  map[string]bool
	// from gathers the inputs on which the results of the node's subgraphs depend.
	from inputSet
	// hasRescaled says that it has combined bytes in place of floats, or reads the result of that.
	hasRescaled bool
}

// checkHalfBytes refuses integers of 4 bits wherever it would show that they are held as bytes.
func (n *node) checkHalfBytes() {
	for i, v := range n.in {
		isRead := slices.Contains([]string{"QuantizeLinear", "DequantizeLinear", "Cast", "GatherBlockQuantized"}, n.def.name)
		n.require(!v.hasHalfBytes() || isRead, "its input %d has 4 bits, which only QuantizeLinear, DequantizeLinear, Cast and GatherBlockQuantized take", i)
	}
}

func (n *node) errorf(format string, args ...any) error {
	return n.call.Loc.Errorf("%s: %s", n.call.Name, fmt.Sprintf(format, args...))
}

func (n *node) failf(format string, args ...any) { panic(failure{n.errorf(format, args...)}) }

func (n *node) require(holds bool, format string, args ...any) {
	if !holds {
		n.failf(format, args...)
	}
}

// evaluate returns a node's outputs: as sizes if they can be, or else as constants, or else as tensors.
func (n *node) evaluate(def *nodeDef, needed map[string]bool) []*value {
	n.def, n.version, n.needed = def, n.scope.opsets[def.domain], needed
	*n.nodes++
	n.require(*n.nodes <= maxNodes, "the model has more than the limit of %d nodes", maxNodes)
	var operands []tensor
	for _, name := range def.inputs {
		var v *value
		if name != "" {
			v = n.scope.lookup(name)
			n.require(v != nil, "no earlier node computes its input %q", name)
		}
		if v == absent {
			v = nil
		}
		if n.in = append(n.in, v); v != nil && v.tensor != nil {
			operands = append(operands, v.tensor)
		}
	}
	n.checkHalfBytes()
	var results []*value
	n.call.Operands = operands
	if _, err := n.Step(n.call, func() []tensor { results = n.build(); return nil }); err != nil {
		panic(failure{err})
	}
	for _, v := range n.in {
		if v != nil {
			n.from = n.from.union(v.from)
			n.hasRescaled = n.hasRescaled || v.isRescaled
		}
	}
	if len(n.in) == 2 && n.has(0) && n.has(1) && n.in[0].dequantized != nil && n.in[1].dequantized != nil {
		n.hasRescaled = true // such as a sum, in which a scale's product need not be rounded
	}
	for i, name := range def.outputs {
		isBuilt := i < len(results) && results[i] != nil
		n.require(isBuilt || !n.wants(i), "its output %d, %q, is not supported", i, name)
		if isBuilt && (results[i].tensor != nil || results[i].sequence != nil) {
			v := results[i]
			isRescaled := n.hasRescaled && v.tensor != nil && v.tensor.Elem().IsFloat()
			results[i] = &value{tensor: v.tensor, sequence: v.sequence, dequantized: v.dequantized, isHalves: v.isHalves, isRescaled: isRescaled, from: n.from}
		}
	}
	return results
}

// absent stands for an argument that a function's call leaves out.
var absent = new(value)

func (n *node) build() []*value {
	if function := n.model.functions[n.def.operatorID]; function != nil {
		return n.inline(function)
	}
	id := operatorID{domain: n.def.domain, name: n.def.name}
	if rule := sizeRules[id]; rule != nil {
		if v := rule(n); v != nil {
			return []*value{v}
		}
	}
	if constants := n.fold(operators[id]); constants != nil {
		return constants
	}
	if picked := n.pickBytes(operators[id]); picked != nil {
		return picked
	}
	return operators[id](n)
}

// inline writes out a function of the model.
func (n *node) inline(function *functionDef) []*value {
	s := &scope{values: map[string]*value{}, opsets: maps.Clone(n.scope.opsets), arguments: maps.Clone(function.defaults)}
	maps.Copy(s.opsets, function.opsets)
	for name := range n.def.attributes {
		if a := n.attribute(name); a != nil {
			s.arguments[name] = a
		}
	}
	args := slices.Repeat([]*value{absent}, len(function.body.inputs))
	for i := range args {
		if n.has(i) {
			args[i] = n.in[i]
		}
	}
	return n.runIn(s, function.body, args)
}

// runIn builds a subgraph or a function on some arguments.
func (n *node) runIn(s *scope, body *graphDef, args []*value) []*value {
	n.require(len(args) == len(body.inputs), "its graph has %d inputs, but must have %d", len(body.inputs), len(args))
	n.nesting++
	defer func() { n.nesting-- }()
	n.require(n.nesting <= maxNesting, "functions and graphs lie within one another deeper than the limit of %d", maxNesting)
	for i, port := range body.inputs {
		s.values[port.Name] = args[i]
	}
	results := n.run(body, s, NamesOf(body.outputs))
	for _, v := range results {
		n.from = n.from.union(v.from)
	}
	return results
}

// wants reports whether anything reads an output.
func (n *node) wants(i int) bool {
	return i < len(n.def.outputs) && n.def.outputs[i] != "" && n.needed[n.def.outputs[i]]
}

func (n *node) has(i int) bool { return i >= 0 && i < len(n.in) && n.in[i] != nil }

func (n *node) value(i int) *value {
	n.require(n.has(i), "its input %d is missing", i)
	return n.in[i]
}

// x returns an input as a tensor.
func (n *node) x(i int) tensor { return n.tensorOf(n.value(i)) }

// ranked is [node.x] for an input that must have from least to most axes.
func (n *node) ranked(i, least, most int) tensor {
	x := n.x(i)
	n.require(x.Rank() >= least, "its input %d is %s, but must have at least %d axes", i, n.Describe(x), least)
	n.require(x.Rank() <= most, "its input %d is %s, but must have at most %d axes", i, n.Describe(x), most)
	return x
}

// single returns an input of one element as a tensor with no axes.
func (n *node) single(i int) tensor {
	if c := n.value(i).known; c != nil && c.Elem != nil && c.len() == 1 {
		return n.scalarOf(c)
	}
	return n.Reshape(n.x(i), nil)
}

// operand is [node.x] for an input that is broadcast to so many axes. A constant of one element becomes a number in the code.
func (n *node) operand(i, rank int) tensor {
	if c := n.value(i).known; c != nil && c.Elem != nil && c.len() == 1 && len(c.Shape) <= rank {
		return n.single(i)
	}
	return n.x(i)
}

// known returns an input that decides structure. If it comes from small inputs of the model, the import ends with a need for them.
func (n *node) known(i int) *Constant {
	v := n.value(i)
	if v.known != nil && v.known.Elem != nil {
		return v.known
	}
	if n.tensorOf(v); n.canAskFor(v) {
		n.askFor(v, i)
	}
	n.failf("its input %d decides structure, so it must not depend on a dynamic size or on a large input", i)
	return nil
}

func (n *node) canAskFor(v *value) bool {
	return len(v.from) > 0 && len(v.from.within(n.small)) == len(v.from)
}

func (n *node) askFor(v *value, i int) {
	var names []string
	for _, input := range v.from {
		names = append(names, fmt.Sprintf("%q", n.model.Inputs[input].Name))
	}
	cause := n.errorf("its input %d decides structure, and depends on the value of %s, which only a call has", i, strings.Join(names, " and "))
	panic(failure{&Need{Values: v.from, Cause: cause}})
}

// sizes returns the elements of an input of integers, which need not be known until the call.
func (n *node) sizes(i int) []ir.Size {
	v := n.value(i)
	if a := v.asSizes(); a != nil {
		return slices.Clone(a.elements)
	}
	x := n.Reshape(n.x(i), static(-1))
	count := n.fixed(n.Size(x, 0))
	n.require(count <= mostSpecialized, "its input %d has %d sizes, which is too many", i, count)
	n.sizing = n.sizing.union(v.from.within(n.small))
	sizes := make([]ir.Size, count)
	for k := range sizes {
		sizes[k] = n.Element(n.Slice(x, 0, sizeOf(k), sizeOf(k+1), 1))
	}
	return sizes
}

func (n *node) size(i int) ir.Size {
	sizes := n.sizes(i)
	n.require(len(sizes) == 1, "its input %d must have one element, but has %d", i, len(sizes))
	return sizes[0]
}

// shape is [node.sizes] for a shape in which 0, 1 and -1 have meanings of their own, and so are better known.
func (n *node) shape(i int) []ir.Size {
	if v := n.value(i); v.asSizes() == nil && n.canAskFor(v) {
		n.askFor(v, i)
	}
	return n.sizes(i)
}

// fixed returns a size that decides structure.
func (n *node) fixed(size ir.Size) int64 {
	n.require(size.IsStatic(), "it needs a static size where it has a dynamic one")
	return size.Const
}

// axis resolves one of rank axes.
func (n *node) axis(axis int64, rank int) int {
	n.require(axis >= -int64(rank) && axis < int64(rank), "there is no axis %d among %d", axis, rank)
	return int(axis+int64(rank)) % rank
}

// axes resolves several, which must differ.
func (n *node) axes(list []int64, rank int) []int {
	axes := make([]int, len(list))
	for i, axis := range list {
		axes[i] = n.axis(axis, rank)
		n.require(!slices.Contains(axes[:i], axes[i]), "axis %d is given twice", axes[i])
	}
	return axes
}

func (n *node) attribute(name string) *attribute {
	a := n.def.attributes[name]
	if a != nil && a.refersTo != "" {
		return n.scope.arguments[a.refersTo]
	}
	return a
}

func (n *node) ints(name string) []int64 {
	if a := n.attribute(name); a != nil {
		return slices.Clone(a.ints)
	}
	return nil
}

// floats also reads the attribute that gives the same list in double precision.
func (n *node) floats(name string) []float64 {
	for _, a := range []*attribute{n.attribute(name), n.attribute(name + "_as_tensor")} {
		if a != nil && a.tensor != nil && a.tensor.Elem != nil {
			return a.tensor.floats()
		} else if a != nil {
			return slices.Clone(a.floats)
		}
	}
	return nil
}

func (n *node) texts(name string) []string {
	if a := n.attribute(name); a != nil {
		return a.strings
	}
	return nil
}

// firstOr returns the single entry of an attribute. A writer may leave out one that is zero.
func firstOr[T any](n *node, name string, list []T, byDefault T) (first T) {
	if n.attribute(name) == nil {
		return byDefault
	} else if len(list) > 0 {
		first = list[0]
	}
	return first
}

func (n *node) int(name string, byDefault int64) int64 {
	return firstOr(n, name, n.ints(name), byDefault)
}
func (n *node) flag(name string) bool { return n.int(name, 0) != 0 }

func (n *node) float(name string, byDefault float64) float64 {
	return firstOr(n, name, n.floats(name), byDefault)
}

// choice returns an attribute that is one of some words, of which the first is the default.
func (n *node) choice(name string, words ...string) string {
	word := firstOr(n, name, n.texts(name), words[0])
	n.require(slices.Contains(words, word), "its %s %q is not one of %q", name, word, words)
	return word
}

// count returns an attribute that must be there, and positive.
func (n *node) count(name string) int64 {
	count := n.int(name, 0)
	n.require(count >= 1 && count <= 1<<24, "its %s must be from 1 to %d, but is %d", name, 1<<24, count)
	return count
}

// list returns what newer opsets give as an input, and older ones as an attribute.
func (n *node) list(i int, name string) []int64 {
	if n.has(i) {
		return n.known(i).ints()
	}
	return n.ints(name)
}

// elem returns the type that an attribute names.
func (n *node) elem(name string, byDefault *ir.Type) *ir.Type {
	code := n.int(name, 0)
	if code == 0 && byDefault != nil {
		return byDefault
	}
	n.require(elemTypes[code] != nil, "tensors of %s are not supported", typeName(code))
	return elemTypes[code]
}

func (n *node) subgraph(name string) *graphDef {
	a := n.attribute(name)
	n.require(a != nil && a.graph != nil, "it has no graph %s", name)
	return a.graph
}
