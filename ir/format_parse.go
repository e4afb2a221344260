package ir

// ParseSyntax reads the custom syntax of an op, after its name, into the state.
func (d *OpDef) ParseSyntax(p Parser, s *State) {
	switch {
	case d.Parse != nil:
		d.Parse(p, s)
	case d.Format != "":
		f := formatParser{Parser: p, def: d, state: s, loc: p.Loc(), ports: make([]parsedPort, len(d.Operands)+len(d.Results))}
		f.elements(d.compileFormat().elements)
		f.resolve()
	default:
		p.Failf(p.Loc(), "'%s' has only the generic form: \"%[1]s\"(operands) : type", d.Name)
	}
}

// formatParser reads one op by its Format.
type formatParser struct {
	Parser
	def   *OpDef
	state *State
	loc   Loc
	ports []parsedPort // operands, then results
	// signature has the types of all of them, if the format gives those together.
	signature *Type
}

// parsedPort is what the text says about one group of operands or results.
type parsedPort struct {
	names  []Name
	values []*Value // if already resolved
	types  []*Type
	typed  bool
}

func (f *formatParser) port(ref portRef) *parsedPort {
	if ref.kind == refResult {
		return &f.ports[len(f.def.Operands)+ref.index]
	}
	return &f.ports[ref.index]
}

func (f *formatParser) setTypes(ref portRef, types []*Type) {
	port := f.port(ref)
	port.types, port.typed = types, true
}

func (f *formatParser) elements(elements []formatElement) {
	for _, e := range elements {
		switch e.kind {
		case formatLiteral:
			if e.text != "" {
				f.Expect(e.text)
			}
		case formatRef:
			f.ref(e.ref)
		case formatType:
			f.types(e.ref)
		case formatSignature:
			f.signature = f.funcType()
		case formatFuncType:
			t := f.funcType()
			f.setTypes(e.ref, t.inputs)
			f.setTypes(e.arg, t.results)
		case formatSizes:
			f.state.SetAttr(f.def.Attrs[e.arg.index].Name, Ints(f.sizes(e.ref)...))
		case formatAttrDict:
			if e.text == "" || f.Accept(e.text) {
				f.AttrDict(f.state)
			}
		case formatGroup:
			if f.At(e.group[0].firstToken()) {
				f.elements(e.group)
			}
		}
	}
}

func (e *formatElement) firstToken() string {
	switch {
	case e.kind == formatLiteral:
		return e.text
	case e.kind == formatSizes:
		return "["
	case e.ref.kind == refRegion:
		return "{"
	case e.ref.kind == refSuccessor:
		return "^"
	}
	return "%"
}

func (f *formatParser) funcType() *Type {
	loc, t := f.Loc(), f.Type()
	if t.kind != KindFunction {
		f.Failf(loc, "expected a function type, found %s", t)
	}
	return t
}

func (f *formatParser) sizes(ref portRef) (static []int64) {
	port := f.port(ref)
	if f.def.port(ref).isIndex() {
		static, port.values = f.Sizes("[", "]")
		return static
	}
	f.List("[", "]", func() {
		if f.At("%") {
			static, port.names = append(static, Dynamic), append(port.names, f.Operand())
		} else {
			static = append(static, f.Int())
		}
	})
	return static
}

func (f *formatParser) resolveBySignature() {
	count := 0
	for _, port := range f.ports {
		count += len(port.names)
	}
	types := f.signature.inputs
	if count != len(types) {
		f.Failf(f.loc, "'%s' has %d operand(s), but %d type(s)", f.def.Name, count, len(types))
	}
	for _, port := range f.ports[:len(f.def.Operands)] {
		var values []*Value
		for _, name := range port.names {
			values, types = append(values, f.Resolve(name, types[0])), types[1:]
		}
		f.state.AddGroup(values...)
	}
	f.state.Types = append([]*Type{}, f.signature.results...)
}

func (f *formatParser) types(ref portRef) {
	switch port := f.def.port(ref); {
	case port.flexible() && (ref.kind == refOperand && len(f.port(ref).names) == 0 || f.At(")")):
	case port.Variadic:
		f.setTypes(ref, f.Types())
	default:
		f.setTypes(ref, []*Type{f.Type()})
	}
}

func (f *formatParser) ref(ref portRef) {
	switch ref.kind {
	case refOperand:
		if port := &f.def.Operands[ref.index]; port.Variadic {
			f.port(ref).names = f.Operands()
		} else if !port.Optional || f.At("%") {
			f.port(ref).names = []Name{f.Operand()}
		}
	case refRegion:
		for len(f.state.Regions) < ref.index {
			f.state.Regions = append(f.state.Regions, new(Region))
		}
		f.state.Regions = append(f.state.Regions, f.Region())
	case refSuccessor:
		f.state.Successors = append(f.state.Successors, f.Successor())
	case refAttr:
		switch spec := &f.def.Attrs[ref.index]; {
		case spec.isUnit():
			f.state.SetAttr(spec.Name, UnitAttr{})
		case spec.Is.Parse != nil:
			f.state.SetAttr(spec.Name, spec.Is.Parse(f.Parser))
		default:
			f.state.SetAttr(spec.Name, f.Attr())
		}
	}
}

// resolve turns the names into values, and finds the result types.
func (f *formatParser) resolve() {
	if f.signature != nil {
		f.resolveBySignature()
		return
	}
	for g := range f.def.Operands {
		ref := portRef{refOperand, g}
		port := f.port(ref)
		if port.typed && len(port.types) != len(port.names) {
			f.Failf(f.loc, "'%s' has %d operand(s) as '%s', but %d type(s)", f.def.Name, len(port.names), f.def.Operands[g].Name, len(port.types))
		}
		if len(port.names) > 0 {
			port.values = f.ResolveAll(port.names, f.typesOf(ref)...)
		}
		f.state.AddGroup(port.values...)
	}
	for g := range f.def.Results {
		ref := portRef{refResult, g}
		if !f.port(ref).typed && f.def.Infer != nil {
			f.state.Types = nil
			return
		}
		if f.port(ref).typed || !f.def.Results[g].flexible() {
			f.state.Types = append(f.state.Types, f.typesOf(ref)...)
		}
	}
}

// typesOf returns the types that the text gives a port, or the one that its rule gives.
func (f *formatParser) typesOf(ref portRef) []*Type {
	port := f.def.port(ref)
	if parsed := f.port(ref); parsed.typed {
		for _, t := range parsed.types {
			if port.Is.Holds != nil && !port.Is.Holds(t) {
				f.Failf(f.loc, "'%s' of '%s' must be %s, but has type %s", port.Name, f.def.Name, port.Is.What, t)
			}
		}
		return parsed.types
	}
	t := port.Type.fixed
	if port.source.kind == refAttr {
		t = TypeOfAttr(f.state.Attr(port.Type.from))
	} else if port.source.kind != refNone {
		if from := f.typesOf(port.source); len(from) > 0 {
			t = from[0]
		}
	}
	if t != nil && port.Type.derive != nil {
		t = port.Type.derive(t)
	}
	if t == nil {
		f.Failf(f.loc, "cannot tell the type of '%s' of '%s'", port.Name, f.def.Name)
	}
	return []*Type{t}
}
