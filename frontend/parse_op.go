package frontend

import (
	"slices"
	"strings"

	"github.com/kiln/kiln/ir"
)

// openOp is an op whose text is being read.
type openOp struct {
	state   ir.State
	name    string
	loc     ir.Loc
	block   *ir.Block
	generic bool
	regions int // read so far
	outer   *openOp
}

// resultGroup is %name or %name:count on the left of an op.
type resultGroup struct {
	name  ir.Name
	count int
}

// operation reads one op and appends it to block.
func (p *parser) operation(block *ir.Block) {
	groups := p.resultGroups()
	open := &openOp{loc: p.Loc(), block: block, generic: p.token.kind == tokenString, outer: p.op}
	if open.generic {
		open.name = p.Quoted()
		p.op = open
		p.genericOp(&open.state)
	} else {
		p.customOp(open)
	}
	source := p.trailingLoc()
	dropDefaults(&open.state)
	op := p.Builder().Create(open.state)
	if source != nil {
		p.setSource(op, source)
	}
	p.op = open.outer

	results, named := op.Results(), 0
	for _, group := range groups {
		named += group.count
	}
	if named > 0 && named != len(results) {
		p.Failf(open.loc, "'%s' has %d result(s), but %d are named", op.Name(), len(results), named)
	}
	for _, group := range groups {
		p.define(group.name, results[:group.count])
		results = results[group.count:]
	}
}

func (p *parser) Builder() *ir.Builder { return ir.AtEnd(p.op.block, p.op.loc) }

func (p *parser) resultGroups() (groups []resultGroup) {
	if !p.At("%") {
		return nil
	}
	for more := true; more; more = p.Accept(",") {
		group := resultGroup{p.Operand(), 1}
		if p.Accept(":") {
			loc, count := p.Loc(), p.Int()
			group.count = int(count)
			if count < 1 || count > 1<<24 {
				p.Failf(loc, "a name cannot stand for %d results", count)
			}
		}
		groups = append(groups, group)
	}
	p.Expect("=")
	return groups
}

func (p *parser) customOp(open *openOp) {
	if p.token.kind != tokenWord {
		p.expected("an op")
	}
	open.name = p.advance()
	registry := p.ctx.Registry
	def := registry.Op(open.name)
	if def == nil && !strings.Contains(open.name, ".") {
		def = registry.Op(p.defaultDialect() + "." + open.name)
		if def == nil {
			def = registry.Op("builtin." + open.name)
		}
	}
	if def != nil {
		p.op, open.state.Def = open, def
		if today := reformed[def.Name]; today != "" {
			defer p.recallForm(open, today)
		}
		def.ParseSyntax(p, &open.state)
	} else if parse := registry.Spelling(open.name); parse != nil {
		p.op = open
		parse(p, &open.state)
	} else {
		p.unknownOp(open)
	}
}

// defaultDialect returns the prefix that the next op may leave out.
func (p *parser) defaultDialect() string {
	for open := p.op; open != nil; open = open.outer {
		if def := open.state.Def; def != nil && def.DefaultDialect != "" {
			return def.DefaultDialect
		}
	}
	return "builtin"
}

func (p *parser) unknownOp(open *openOp) {
	if today := renamed[open.name]; today != "" {
		p.Failf(open.loc, "'%s' is from an older MLIR; in MLIR 22 it is %s", open.name, today)
	}
	names := p.ctx.Registry.OpNames()
	for _, name := range names {
		if short, ok := strings.CutPrefix(name, p.defaultDialect()+"."); ok {
			names = append(names, short)
		}
	}
	hint, dialect := ir.DidYouMean(open.name, names), ir.DialectOf(open.name)
	switch {
	case dialect == "transform" && p.ctx.Registry.Dialect(dialect) == nil:
		hint = ": to compile a file with a transform script from Go, add the option transform.WithScript()"
	case dialect == "transform":
		p.Failf(open.loc, "the transform op '%s' is not supported%s", open.name, hint)
	case hint != "" || dialect == open.name || p.ctx.Registry.Dialect(dialect) != nil:
	case open.generic:
		hint = ": Kiln has no dialect '" + dialect + "'; --allow-unregistered-dialect lets it read and print such ops"
	default:
		hint = ": Kiln has no dialect '" + dialect + "'; lower it to linalg, tensor, memref, scf or arith first"
	}
	p.Failf(open.loc, "unknown op '%s'%s", open.name, hint)
}

// genericOp reads (operands)[successors] <{properties}> (regions) {attributes} : type.
func (p *parser) genericOp(s *ir.State) {
	name := p.op.name
	s.Def = p.ctx.Registry.Op(name)
	if s.Def == nil {
		if !p.options.AllowUnregistered || name == "" || p.ctx.Registry.Dialect(ir.DialectOf(name)) != nil {
			p.unknownOp(p.op)
		}
		s.Def = ir.UnregisteredOp(name)
	}
	p.Expect("(")
	operands := p.Operands()
	p.Expect(")")
	if p.At("[") {
		p.List("[", "]", func() { s.Successors = append(s.Successors, p.Successor()) })
	}
	if p.Accept("<") {
		p.AttrDict(s)
		p.Expect(">")
		if !s.Def.IsRegistered() {
			for _, property := range s.Attrs {
				s.Def.Attrs = append(s.Def.Attrs, ir.AttrSpec{Name: property.Name, Optional: true})
			}
		}
	}
	if p.At("(") {
		p.List("(", ")", func() { s.Regions = append(s.Regions, p.Region()) })
	}
	p.AttrDict(s)
	p.Expect(":")
	loc, t := p.Loc(), p.Type()
	if t.Kind() != ir.KindFunction || len(t.Inputs()) != len(operands) {
		p.Failf(loc, "expected a function type with %d input(s), found %s", len(operands), t)
	}
	s.Operands, s.Types = p.ResolveAll(operands, t.Inputs()...), append([]*ir.Type{}, t.Results()...)
	if s.Def.HasSegments() {
		p.segments(s)
	}
}

func (p *parser) segments(s *ir.State) {
	counts := ir.IntsOf(s.Attr(ir.SegmentsAttr))
	if counts == nil {
		counts = ir.IntsOf(s.Attr("operand_segment_sizes"))
	}
	if len(counts) != len(s.Def.Operands) {
		p.Failf(p.op.loc, "'%s' needs %s with %d entries", s.Def.Name, ir.SegmentsAttr, len(s.Def.Operands))
	}
	for _, n := range counts {
		s.Segments = append(s.Segments, int32(n))
	}
}

// dropDefaults removes the attributes that say nothing, so that equal ops have equal attributes.
func dropDefaults(s *ir.State) {
	s.Attrs = slices.DeleteFunc(s.Attrs, func(attr ir.NamedAttr) bool {
		if attr.Name == ir.SegmentsAttr || attr.Name == "operand_segment_sizes" {
			return s.Def.HasSegments()
		}
		spec := s.Def.AttrSpec(attr.Name)
		return spec != nil && spec.Default != nil && ir.AttrEqual(spec.Default, attr.Value)
	})
}
