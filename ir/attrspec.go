package ir

import (
	"slices"
	"strings"
)

// AttrSpec describes one attribute of an op.
type AttrSpec struct {
	Name     string
	Is       AttrKind
	Optional bool
	// Default, if set, is what the attribute means when absent. The parser drops an attribute that equals it.
	Default Attr
}

// AttrKind is a set of attributes, with the short syntax that a Format uses for
// them. The zero AttrKind allows any attribute, in its full syntax.
type AttrKind struct {
	What  string // completes "must be …"
	Holds func(Attr) bool
	Parse func(Parser) Attr
	Print func(*Printer, Attr)
}

func isA[T Attr](a Attr) bool {
	_, ok := a.(T)
	return ok
}

// Common kinds of attribute.
var (
	UnitKind    = AttrKind{What: "a unit", Holds: isA[UnitAttr]}
	StringKind  = AttrKind{What: "a string", Holds: isA[StringAttr]}
	SymbolKind  = AttrKind{What: "a symbol", Holds: isA[SymbolAttr]}
	AnyTypeKind = AttrKind{What: "a type", Holds: isA[TypeAttr]}
	ArrayKind   = AttrKind{What: "an array", Holds: isA[ArrayAttr]}
	DenseKind   = AttrKind{What: "a dense constant", Holds: isA[*DenseAttr]}
	MapKind     = AttrKind{What: "an affine map", Holds: isA[*AffineMap]}
	SetKind     = AttrKind{What: "an integer set", Holds: isA[*IntegerSet]}
	BoolKind    = AttrKind{What: "true or false", Holds: func(a Attr) bool { return a == Bool(true) || a == Bool(false) }}

	// NameKind is a string that a Format spells as a symbol: @name.
	NameKind = AttrKind{
		What:  "a string",
		Holds: isA[StringAttr],
		Parse: func(p Parser) Attr { return StringAttr(p.Symbol()) },
		Print: func(p *Printer, a Attr) { p.Attr(SymbolAttr(a.(StringAttr))) },
	}
)

// IntKind is an integer of type t, which a Format spells without the type.
func IntKind(t *Type) AttrKind {
	return AttrKind{
		What:  "an integer of type " + t.text,
		Holds: func(a Attr) bool { return isA[IntAttr](a) && a.(IntAttr).Type == t },
		Parse: func(p Parser) Attr { return p.AttrOfType(t) },
		Print: func(p *Printer, a Attr) { p.Int(a.(IntAttr).Value) },
	}
}

// IntsKind is array<elem: …>, which a Format spells [1, 2].
func IntsKind(elem *Type) AttrKind {
	return AttrKind{
		What:  "an array<" + elem.text + ">",
		Holds: func(a Attr) bool { return isA[IntsAttr](a) && a.(IntsAttr).Elem == elem },
		Parse: func(p Parser) Attr { return IntsAttr{elem, p.Ints()} },
		Print: func(p *Printer, a Attr) { p.Ints(a.(IntsAttr).Values) },
	}
}

// ArrayOf is a list of attributes of one kind.
func ArrayOf(element AttrKind) AttrKind {
	return AttrKind{What: "an array in which each element is " + element.What, Holds: func(a Attr) bool {
		list, ok := a.(ArrayAttr)
		return ok && !slices.ContainsFunc(list, func(e Attr) bool { return !element.Holds(e) })
	}}
}

// KeywordKind is an integer of type t that a Format spells as the keyword at that position.
func KeywordKind(t *Type, keywords ...string) AttrKind {
	return AttrKind{
		What: "the position of one of " + strings.Join(keywords, ", "),
		Holds: func(a Attr) bool {
			number, ok := a.(IntAttr)
			return ok && number.Type == t && uint64(number.Value) < uint64(len(keywords))
		},
		Parse: func(p Parser) Attr { return IntAttr{t, int64(slices.Index(keywords, p.OneOf(keywords...)))} },
		Print: func(p *Printer, a Attr) { p.Text(keywords[a.(IntAttr).Value]) },
	}
}

// EnumKind is the [EnumAttr] #name<case>, which a Format spells <case>.
func EnumKind(name string, cases ...string) AttrKind { return enumKind(name, cases, false) }

// FlagsKind is [EnumKind] for any number of cases, separated by commas.
func FlagsKind(name string, cases ...string) AttrKind { return enumKind(name, cases, true) }

func enumKind(name string, cases []string, many bool) AttrKind {
	return AttrKind{
		What: "#" + name + "<…> of " + strings.Join(cases, ", "),
		Holds: func(a Attr) bool {
			enum, ok := a.(EnumAttr)
			for word := range strings.SplitSeq(enum.Value, ",") {
				ok = ok && slices.Contains(cases, word) && (many || word == enum.Value)
			}
			return ok && enum.Name == name
		},
		Parse: func(p Parser) Attr {
			if !p.Accept("<") {
				return p.Attr()
			}
			value := p.OneOf(cases...)
			for many && p.Accept(",") {
				value += "," + p.OneOf(cases...)
			}
			p.Expect(">")
			return EnumAttr{name, value}
		},
		Print: func(p *Printer, a Attr) { p.Text("<" + a.(EnumAttr).Value + ">") },
	}
}
