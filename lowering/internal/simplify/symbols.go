package simplify

import "github.com/kiln/kiln/ir"

// eraseDeadSymbols keeps what is public or has no name, and whatever that refers to.
// A private function that only calls itself goes too.
func eraseDeadSymbols(module *ir.Op) {
	var live ir.Table[*ir.Op, bool]
	var pending []*ir.Op
	keep := func(op *ir.Op) {
		if !live.Get(op) {
			live.Set(op, true)
			pending = append(pending, op)
		}
	}
	hasPrivate := false
	for op := range module.Body().Ops() {
		if op.Has(ir.SymbolTable) {
			eraseDeadSymbols(op)
		}
		if op.SymbolName() == "" || op.IsPublic() {
			keep(op)
		} else {
			hasPrivate = true
		}
	}
	if !hasPrivate {
		return
	}
	visitAttr(module, module.Attrs(), keep)
	for i := 0; i < len(pending); i++ {
		visitReferences(pending[i], keep)
	}
	for op := range module.Body().Ops() {
		if !live.Get(op) {
			op.Erase()
		}
	}
}

// visitReferences calls visit once for each mention of a symbol by root or an op within it.
func visitReferences(root *ir.Op, visit func(symbol *ir.Op)) {
	root.Walk(func(op *ir.Op) {
		for _, attr := range op.Attrs() {
			visitAttr(op, attr.Value, visit)
		}
	})
}

func visitAttr(op *ir.Op, attr ir.Attr, visit func(symbol *ir.Op)) {
	switch attr := attr.(type) {
	case ir.SymbolAttr:
		if symbol := op.Lookup(string(attr)); symbol != nil {
			visit(symbol)
		}
	case ir.ArrayAttr:
		for _, element := range attr {
			visitAttr(op, element, visit)
		}
	case ir.DictAttr:
		for _, entry := range attr {
			visitAttr(op, entry.Value, visit)
		}
	case ir.DialectAttr:
		visitAttr(op, ir.ArrayAttr(attr.Params), visit)
	}
}
