package onnx

import (
	"context"
	"slices"

	"github.com/kiln/kiln/dialects"
	"github.com/kiln/kiln/frontend/graph"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

// mostFolded bounds the elements of the tensors of a node that is folded, since the interpreter is slow. What is
// larger stays in the program, where a transposed or a reshaped weight is still packed at compile time.
const mostFolded = 1 << 12

// fold works out a node whose inputs are all small constants, or returns nil.
func (n *node) fold(op operator) []*value {
	isOpen := func(v *value) bool {
		return v != nil && (v.known == nil || v.known.Elem == nil || v.known.len() > mostFolded)
	}
	if _, isPlain := unfolded[n.def.name]; isPlain || slices.ContainsFunc(n.in, isOpen) {
		return nil
	}
	if n.def.name == "DequantizeLinear" && n.has(0) && len(n.shapeOf(n.value(0))) > 1 {
		return nil // weights, whose product is computed on the bytes
	}
	if n.def.name == "QuantizeLinear" && n.givesHalfBytes() {
		return nil
	}
	return n.interpret(op)
}

// unfolded are the operators that need no help to give constants, and those whose subgraphs may read anything.
var unfolded = map[string]struct{}{"Constant": {}, "Identity": {}, "If": {}, "Loop": {}, "Scan": {}, "SequenceMap": {}}

// interpret builds an operator that reads only constants in a graph of its own, and runs that. So no operator has a second
// implementation. It returns nil if the results are large or no tensors, or if the run fails, which the call then will too.
func (n *node) interpret(op operator) []*value {
	apart := *n
	apart.importer = &importer{Graph: graph.New(), model: n.model, nodes: n.nodes}
	apart.call.Operands = nil
	constants, tensors := apart.inStep(op)
	var outputs []graph.Output
	for _, x := range tensors {
		if count, isStatic := elementCount(x.Shape()); isStatic && count > mostFolded || !isStatic && !dataDependent[n.def.name] {
			return nil
		}
		outputs = append(outputs, graph.Output{Tensor: x})
	}
	if len(outputs) == 0 {
		return nil
	}
	ctx := ir.NewContext(dialects.Registry())
	defer ctx.Release()
	module, err := apart.Module(ctx, "fold", apart.call.Loc, outputs)
	if err != nil {
		panic(failure{err})
	}
	results, err := new(interp.Interpreter).Call(context.Background(), module.Lookup("fold"))
	if err != nil {
		return nil
	}
	for i, v := range constants {
		if v != nil && v.tensor != nil {
			array := results[0].Array.Clone()
			constants[i], results = &value{known: &Constant{Elem: v.tensor.Elem(), Shape: array.Shape, Data: array.Buffer.Data}}, results[1:]
		}
	}
	return constants
}

// dataDependent are the operators whose results have sizes that only running them tells, and are no larger than their inputs.
var dataDependent = map[string]bool{"NonZero": true, "Compress": true, "Unique": true}

// precomputed returns the tensors that build makes of some of a node's inputs, as constants if those are.
func (n *node) precomputed(inputs []int, build func(n *node) []*value) (tensors []tensor) {
	var values []*value
	if !slices.ContainsFunc(inputs, func(i int) bool { return n.has(i) && n.in[i].known == nil }) {
		values = n.interpret(build)
	}
	if values == nil {
		values = build(n)
	}
	for _, v := range values {
		tensors = append(tensors, n.tensorOf(v))
	}
	return tensors
}
