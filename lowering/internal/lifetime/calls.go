package lifetime

import (
	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/ir"
)

// Function is a node of the call graph.
type Function struct {
	*ir.Op
	// Calls are the ops that call the function by name.
	Calls []*ir.Op
	// Recursive marks at least one function of every cycle of calls.
	// Only such a function can come after one of its callers.
	Recursive bool
	// Addressed says that the function is also used as a value, so not all its calls are known.
	Addressed bool

	callees      []*Function
	begun, ended bool
}

// CalleesFirst returns the functions within a module, each after those that it calls.
func CalleesFirst(module *ir.Op) (order []*Function) {
	var nodes ir.Table[*ir.Op, Function]
	var listed []*Function
	module.Walk(func(op *ir.Op) {
		switch op.Def {
		case fn.Func:
			nodes.At(op).Op = op
			listed = append(listed, nodes.At(op))
		case fn.Call:
			callee := nodes.At(fn.Callee(op))
			callee.Calls = append(callee.Calls, op)
			if caller := op.Enclosing(fn.Func); caller != nil {
				nodes.At(caller).callees = append(nodes.At(caller).callees, callee)
			}
		case fn.Constant:
			nodes.At(op.Lookup(op.StringAttr("value"))).Addressed = true
		}
	})
	var visit func(f *Function)
	visit = func(f *Function) {
		if f.begun {
			f.Recursive = f.Recursive || !f.ended
			return
		}
		f.begun = true
		for _, callee := range f.callees {
			visit(callee)
		}
		f.ended, order = true, append(order, f)
	}
	for _, f := range listed {
		visit(f)
	}
	return order
}
