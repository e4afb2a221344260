// Package syntax reads and prints the phrases that ops of several dialects have in common.
package syntax

import (
	"slices"

	"github.com/kiln/kiln/ir"
)

// Visibilities say from where a symbol may be referred to.
var Visibilities = []string{"public", "private", "nested"}

// Visibility is the attribute that holds one of [Visibilities].
var Visibility = ir.AttrSpec{Name: "sym_visibility", Optional: true, Is: ir.AttrKind{
	What: `"public", "private" or "nested"`,
	Holds: func(a ir.Attr) bool {
		text, _ := a.(ir.StringAttr)
		return slices.Contains(Visibilities, string(text))
	},
}}

// ParsePrefetchHints reads ", read, locality<3>, data".
func ParsePrefetchHints(p ir.Parser, s *ir.State) {
	p.Expect(",")
	s.SetAttr("isWrite", ir.Bool(p.OneOf("read", "write") == "write"))
	p.Expect(",", "locality", "<")
	s.SetAttr("localityHint", ir.Int(ir.I32, p.Int()))
	p.Expect(">", ",")
	s.SetAttr("isDataCache", ir.Bool(p.OneOf("data", "instr") == "data"))
}

// PrintPrefetchHints is the inverse of [ParsePrefetchHints].
func PrintPrefetchHints(p *ir.Printer, op *ir.Op) {
	p.Text(", ", [...]string{"read", "write"}[op.IntAttr("isWrite")], ", locality<")
	p.Int(op.IntAttr("localityHint"))
	p.Text(">, ", [...]string{"instr", "data"}[op.IntAttr("isDataCache")])
}

// IteratorsAttr lists the kinds of an op's loops. The op holds them as enums, and its custom syntax as strings.
const IteratorsAttr = "iterator_types"

// ParseTraits reads {indexing_maps = […], iterator_types = ["parallel", …]} into the state.
// The iterators become cases of the named enum, in which a "window" is a reduction.
func ParseTraits(p ir.Parser, s *ir.State, enum string) {
	loc := p.Loc()
	traits, ok := p.Attr().(ir.DictAttr)
	if !ok {
		p.Failf(loc, "expected {indexing_maps = […], iterator_types = […]}")
	}
	s.Attrs = append(s.Attrs, traits...)
	names, ok := traits.Get(IteratorsAttr).(ir.ArrayAttr)
	if !ok {
		return
	}
	iterators := slices.Clone(names)
	for loop, name := range names {
		switch name, isString := name.(ir.StringAttr); {
		case name == "parallel":
			iterators[loop] = ir.EnumAttr{Name: enum, Value: "parallel"}
		case name == "reduction", name == "window":
			iterators[loop] = ir.EnumAttr{Name: enum, Value: "reduction"}
		case isString:
			p.Failf(loc, `unknown iterator type %q: expected "parallel" or "reduction"`, string(name))
		}
	}
	s.SetAttr(IteratorsAttr, iterators)
}

// IteratorNames returns op's [IteratorsAttr] as its custom syntax spells it.
func IteratorNames(op *ir.Op) ir.ArrayAttr {
	names := slices.Clone(op.Attr(IteratorsAttr).(ir.ArrayAttr))
	for loop, iterator := range names {
		names[loop] = ir.StringAttr(iterator.(ir.EnumAttr).Value)
	}
	return names
}
