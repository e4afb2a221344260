package ir

import "strings"

// formatPrinter prints one op by its Format.
type formatPrinter struct {
	*Printer
	op    *Op
	shown []string // attributes that have a place of their own
	// The spacing is MLIR's: glue suppresses the next space, and afterWord lets a bracket attach.
	glue, afterWord bool
}

func (p *Printer) formatted(op *Op) {
	f := formatPrinter{Printer: p, op: op}
	elements := op.Def.compileFormat().elements
	f.findShown(elements)
	f.elements(elements)
}

func (f *formatPrinter) findShown(elements []formatElement) {
	for _, e := range elements {
		if e.kind == formatGroup {
			f.findShown(e.group)
			continue
		}
		for _, ref := range [...]portRef{e.ref, e.arg} {
			if ref.kind == refAttr {
				f.shown = append(f.shown, f.op.Def.Attrs[ref.index].Name)
			}
		}
	}
}

func (f *formatPrinter) space() {
	if !f.glue {
		f.Text(" ")
	}
	f.glue, f.afterWord = false, true
}

func (f *formatPrinter) literal(text string) {
	switch {
	case text == "":
		f.glue = true
		return
	case len(text) == 1 && (strings.Contains(">)]},", text) || f.afterWord && strings.Contains("<([", text)):
		f.glue = true
	}
	f.space()
	f.Text(text)
	f.glue = len(text) == 1 && strings.Contains("<([{", text)
	f.afterWord = text[0] == '_' || text[0]|0x20 >= 'a' && text[0]|0x20 <= 'z'
}

func (f *formatPrinter) elements(elements []formatElement) {
	op := f.op
	for _, e := range elements {
		switch e.kind {
		case formatLiteral:
			f.literal(e.text)
		case formatRef:
			f.ref(e.ref)
		case formatType:
			if values := op.values(e.ref); len(values) > 0 {
				f.space()
				f.TypeOf(values...)
			}
		case formatFuncType:
			f.space()
			f.FuncType(op.values(e.ref), op.values(e.arg))
		case formatSignature:
			f.space()
			f.FuncType(op.Operands(), op.Results())
		case formatSizes:
			f.space()
			f.Sizes("[", "]", op.IntsAttr(op.Def.Attrs[e.arg.index].Name), op.values(e.ref))
		case formatAttrDict:
			if e.text == "" {
				f.AttrDict(op, f.shown...)
			} else {
				f.AttrDictWithKeyword(op, f.shown...)
			}
		case formatGroup:
			if f.present(e.ref) {
				f.elements(e.group)
			}
		}
	}
}

func (f *formatPrinter) present(anchor portRef) bool {
	switch anchor.kind {
	case refAttr:
		spec := &f.op.Def.Attrs[anchor.index]
		value := f.op.Attr(spec.Name)
		return value != nil && !AttrEqual(value, spec.Default)
	case refRegion:
		return len(f.op.regions[anchor.index].blocks) > 0
	}
	return len(f.op.values(anchor)) > 0
}

func (f *formatPrinter) ref(ref portRef) {
	switch ref.kind {
	case refOperand:
		if values := f.op.Group(ref.index); len(values) > 0 {
			f.space()
			f.Value(values...)
		}
	case refRegion:
		f.space()
		f.Region(f.op.regions[ref.index], true)
	case refSuccessor:
		f.space()
		f.Successor(f.op.successors[ref.index])
	case refAttr:
		f.attr(&f.op.Def.Attrs[ref.index])
	}
}

func (f *formatPrinter) attr(spec *AttrSpec) {
	value := f.op.Attr(spec.Name)
	if value == nil {
		value = spec.Default
	}
	if value == nil || spec.isUnit() {
		return
	}
	f.space()
	if spec.Is.Print != nil {
		spec.Is.Print(f.Printer, value)
	} else {
		f.Attr(value)
	}
}

func (s *AttrSpec) isUnit() bool { return s.Is.What == UnitKind.What }
