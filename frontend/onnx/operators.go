package onnx

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kiln/kiln/ir"
)

// An operator builds a node, and returns its outputs. It may leave out those that are not wanted.
type operator func(n *node) []*value

// A Family is the operators of one file.
type Family struct {
	Name, Domain string
	operators    map[string]operator
}

// Operators returns the names of the family's operators, in order.
func (f Family) Operators() []string { return slices.Sorted(maps.Keys(f.operators)) }

// Families lists every operator that can be imported.
func Families() []Family {
	const ml, microsoft = "ai.onnx.ml", "com.microsoft"
	return []Family{
		{"Elementwise", "", elementwiseOperators},
		{"Activations", "", activationOperators},
		{"Reductions and order", "", reductionOperators},
		{"Normalization and losses", "", normalizationOperators},
		{"Products", "", productOperators},
		{"Attention", "", attentionOperators},
		{"Shapes", "", shapeOperators},
		{"Parts", "", partOperators},
		{"Indices", "", indexOperators},
		{"Sizes that depend on data", "", selectionOperators},
		{"Windows", "", windowOperators},
		{"Resampling", "", resamplingOperators},
		{"Signals", "", signalOperators},
		{"Recurrent", "", recurrentOperators},
		{"Quantization", "", quantizationOperators},
		{"Control", "", controlOperators()},
		{"Sequences and optionals", "", sequenceOperators()},
		{"Classical models", ml, mlOperators},
		{"Fused operators", microsoft, microsoftOperators},
		{"Quantized operators", microsoft, qLinearOperators},
	}
}

var operators = map[operatorID]operator{}

func init() {
	for _, family := range Families() {
		for name, op := range family.operators {
			operators[operatorID{domain: family.Domain, name: name}] = op
		}
	}
}

// single makes an operator of a function with one result.
func single(build func(n *node) tensor) operator {
	return func(n *node) []*value { return one(build(n)) }
}

// The opsets of the default domain that are known.
const OldestOpset, NewestOpset = 7, 26

// Check returns an error that lists all that keeps some outputs from being imported, as far as can be told without building them.
func (m *Model) Check(outputs []string) error {
	var problems []string
	for _, name := range outputs {
		if names := NamesOf(m.Outputs); !slices.Contains(names, name) {
			problems = append(problems, fmt.Sprintf("it has no output %q%s", name, ir.DidYouMean(name, names)))
		}
	}
	for _, port := range m.Inputs {
		if port.Elem == nil {
			problems = append(problems, fmt.Sprintf("its input %q is %s, which is not supported", port.Name, port.Kind))
		}
	}
	if m.opsets[""] > NewestOpset {
		problems = append(problems, fmt.Sprintf("it has opset %d, and the newest that is known is %d", m.opsets[""], NewestOpset))
	}
	s := survey{Model: m, missing: map[string][]*nodeDef{}, seen: map[*functionDef]bool{}}
	s.visit(m.graph, outputs)
	for _, name := range slices.Sorted(maps.Keys(s.missing)) {
		problem := fmt.Sprintf("the operator %s is not supported (%s", name, s.missing[name][0].label)
		if others := len(s.missing[name]) - 1; others > 0 {
			problem += fmt.Sprintf(", and %d more", others)
		}
		problems = append(problems, problem+")")
	}
	if problems == nil {
		return nil
	}
	return errors.New(m.Name + ": error: " + strings.Join(problems, "; "))
}

// A survey finds the nodes whose operators cannot be imported.
type survey struct {
	*Model
	missing map[string][]*nodeDef
	seen    map[*functionDef]bool
}

// unchangedSince1 are the operators that mean the same in every opset before the oldest, which a small model may still name.
var unchangedSince1 = []string{"GlobalAveragePool", "GlobalMaxPool", "Identity", "Not", "Softplus", "Softsign"}

func (s survey) visit(g *graphDef, outputs []string) {
	nodes, _ := g.neededFor(outputs)
	for _, n := range nodes {
		version, name := s.opsets[""], n.operatorID.String()
		switch function := s.functions[n.operatorID]; {
		case function != nil && !s.seen[function]:
			s.seen[function] = true
			s.visit(function.body, NamesOf(function.body.outputs))
		case function != nil:
		case operators[operatorID{domain: n.domain, name: n.name}] == nil:
			s.missing[name] = append(s.missing[name], n)
		case n.domain == "" && version > 0 && version < OldestOpset && !slices.Contains(unchangedSince1, name):
			name = fmt.Sprintf("%s of opset %d", name, version)
			s.missing[name] = append(s.missing[name], n)
		}
		for _, a := range n.attributes {
			if a.graph != nil {
				s.visit(a.graph, NamesOf(a.graph.outputs))
			}
		}
	}
}
