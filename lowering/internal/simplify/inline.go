package simplify

import (
	"slices"

	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
)

// The bounds on code growth, in ops. A private function with one caller moves whatever its size.
const (
	maxCopiedFunction = 200
	baseGrowth        = 4096 // the module may grow by this much, plus its own size
)

// inline replaces calls by the bodies of their functions, and erases the private functions that it uses up.
//
//	func.func private @twice(%x) {
//	  %y = arith.addi %x, %x         =>    %r = arith.addi %a, %a
//	  return %y
//	}
//	%r = func.call @twice(%a)
//
// Callers go first, so that each op is moved or copied once for each place where it ends up.
// One function of every cycle of calls is never inlined, so the process ends.
func inline(module *ir.Op) {
	if module.Find(func(op *ir.Op) bool { return op.Def == fn.Call }) == nil {
		return
	}
	in := inliner{growth: baseGrowth}
	visitReferences(module, in.count)
	for _, function := range module.Collect(fn.Func) {
		in.survey(function)
	}
	for _, function := range slices.Backward(in.calleesFirst) {
		if function.Block() == nil {
			continue
		}
		for calls := function.Collect(fn.Call); len(calls) > 0; {
			calls = append(calls[1:], in.inlineCall(calls[0])...)
		}
	}
}

type inliner struct {
	functions    ir.Table[*ir.Op, functionFacts]
	calleesFirst []*ir.Op
	growth       int // the ops that may still be added
}

type functionFacts struct {
	references, size, depth int
	entered, left           bool
	recursive               bool
	// hasScopedOps marks affine loops and accesses, which are valid only on values from a function's top level.
	hasScopedOps bool
	hasTensors   bool
}

func (in *inliner) count(symbol *ir.Op) { in.functions.At(symbol).references++ }

// survey measures a function, and those that it calls.
func (in *inliner) survey(function *ir.Op) {
	facts := in.functions.At(function)
	if facts.entered {
		facts.recursive = facts.recursive || !facts.left
		return
	}
	facts.entered = true
	facts.hasTensors = slices.ContainsFunc(fn.Type(function).Inputs(), (*ir.Type).IsTensor)
	function.Walk(func(op *ir.Op) {
		facts.size, facts.depth = facts.size+1, max(facts.depth, depth(op))
		facts.hasScopedOps = facts.hasScopedOps || !op.Has(ir.Pure) && ir.DialectOf(op.Name()) == "affine"
		facts.hasTensors = facts.hasTensors || slices.ContainsFunc(op.Results(), func(v *ir.Value) bool { return v.Type().IsTensor() })
		if op.Def == fn.Call {
			in.survey(fn.Callee(op))
		}
	})
	facts.left = true
	in.growth += facts.size
	in.calleesFirst = append(in.calleesFirst, function)
}

func depth(op *ir.Op) (n int) {
	for ; op != nil; op = op.Parent() {
		n++
	}
	return n
}

func (in *inliner) canInline(call, callee *ir.Op) bool {
	facts := in.functions.At(callee)
	switch {
	case callee.Body() == nil, facts.recursive, call.Attr("no_inline") != nil, callee.Attr("no_inline") != nil:
		return false
	case len(callee.Region(0).Blocks()) > 1 && (facts.hasTensors || facts.hasScopedOps):
		return false // bufferization follows tensors through calls better than through branches
	}
	return depth(call)+facts.depth <= ir.MaxNesting/2 && (!facts.hasScopedOps || call.Parent().Def == fn.Func)
}

// inlineCall inlines a call if that is allowed, and returns the calls that came with the body.
func (in *inliner) inlineCall(call *ir.Op) (calls []*ir.Op) {
	callee := fn.Callee(call)
	facts := in.functions.At(callee)
	isLast := facts.references == 1 && !callee.IsPublic()
	if !in.canInline(call, callee) || !isLast && facts.size > min(maxCopiedFunction, in.growth) {
		return nil
	}
	facts.references--
	if !isLast {
		callee = call.Context().Detached(call.Loc).Clone(callee, nil)
		in.growth -= facts.size
		callee.Walk(func(op *ir.Op) { visitAttr(call, op.Attrs(), in.count) })
	}
	calls = callee.Collect(fn.Call)
	call.ReplaceWith(splice(ir.Before(call), callee, call)...)
	callee.Erase()
	return calls
}

// splice moves a function's body in front of a call, and returns its results.
// A body of many blocks goes into an scf.execute_region, which may stand anywhere.
func splice(b *ir.Builder, callee, call *ir.Op) []*ir.Value {
	entry := callee.Body()
	if len(callee.Region(0).Blocks()) == 1 && entry.Last().Def == fn.Return {
		return b.Inline(entry, call.Operands()...)
	}
	for _, exit := range fn.Returns(callee) {
		ir.Before(exit).Op(scf.Yield, exit.Operands()...)
		exit.Erase()
	}
	for i, arg := range entry.Args() {
		arg.ReplaceUses(call.Operand(i))
	}
	entry.EraseArgs(func(*ir.Value) bool { return true })
	body := ir.NewRegion(callee.Region(0).TakeBlocks()...)
	return b.Create(ir.State{Def: scf.ExecuteRegion, Types: ir.TypesOf(call.Results()), Regions: []*ir.Region{body}}).Results()
}
