package ir

import "strconv"

const (
	symbolNameAttr       = "sym_name"
	symbolVisibilityAttr = "sym_visibility"
)

// SymbolName returns the name by which a function or global is referred to, and "" for other ops.
func (op *Op) SymbolName() string {
	name, _ := op.Attr(symbolNameAttr).(StringAttr)
	return string(name)
}

// IsPublic reports whether a symbol can be referred to from outside its module.
func (op *Op) IsPublic() bool {
	visibility := op.StringAttr(symbolVisibilityAttr)
	return visibility == "" || visibility == "public"
}

// Module returns the nearest symbol table: op itself or an op around it. It is nil for a detached op.
func (op *Op) Module() *Op {
	for op != nil && !op.Has(SymbolTable) {
		op = op.Parent()
	}
	return op
}

// Lookup returns the symbol with the given name in op's [Op.Module], or nil. It takes constant time.
func (op *Op) Lookup(name string) *Op {
	module := op.Module()
	if module == nil || module.Body() == nil {
		return nil
	}
	body := module.Body()
	if body.symbols == nil {
		body.symbols = map[string]*Op{}
		for inner := body.last; inner != nil; inner = inner.prev {
			if name := inner.SymbolName(); name != "" {
				body.symbols[name] = inner
			}
		}
	}
	return body.symbols[name]
}

// FreshSymbol returns base, with a number added if op's module already has that symbol.
func (op *Op) FreshSymbol(base string) string {
	name := base
	// Counting from the size of the table finds a free name at once, however many share the base.
	for n := 0; op.Lookup(name) != nil; n++ {
		name = base + "_" + strconv.Itoa(len(op.Module().Body().symbols)+n)
	}
	return name
}
