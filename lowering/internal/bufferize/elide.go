package bufferize

import (
	"slices"

	"github.com/kiln/kiln/dialects/bufferization"
	"github.com/kiln/kiln/dialects/cf"
	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/lifetime"
)

// transfer is a memref.copy that bufferization made.
type transfer struct {
	op     *ir.Op
	reason string
	// exclusive says that the destination's memory is reached only through views of its root.
	exclusive bool
	// fits says that the destination is valid, and of the source's size, whatever any assertion finds.
	fits bool
}

// elideAll removes the copies that it can, and explains the others.
func elideAll(copies []transfer) {
	for _, t := range copies {
		if !t.elide() {
			t.op.Remarkf("copy", "copies %s, because %s", t.op.Operand(0).Type(), t.reason)
		}
	}
}

// elide computes the source of a copy in the copy's destination, and reports whether it could.
//
//	%tmp = memref.alloc()                    %part = memref.subview %whole
//	linalg.generic outs(%tmp)          =>    linalg.generic outs(%part)
//	%part = memref.subview %whole
//	memref.copy %tmp, %part
//
// That is legal if nothing can tell the two buffers apart: nothing touches the destination between
// the first access to the source and the copy, and neither is written from then on while the source is in use.
func (t transfer) elide() bool {
	source, dest := t.op.Operand(0), t.op.Operand(1)
	temporary := wholeAllocation(source)
	if !t.exclusive || temporary == nil || temporary.Block() != t.op.Block() || ir.Root(dest) == temporary.Result(0) {
		return false
	}
	e := elision{transfer: t, temporary: temporary, budget: elisionBudget}
	replacement := e.replacementType()
	if replacement == nil || !e.traceSource(temporary.Result(0), replacement) || !e.destinationIsQuiet() || !e.planHoisting() {
		return false
	}
	for _, op := range e.hoisted {
		op.MoveBefore(temporary)
	}
	temporary.ReplaceWith(e.replacement(ir.Before(temporary)))
	for _, r := range e.views {
		r.view.SetType(r.t)
	}
	t.op.Erase()
	eraseUnusedViews(source)
	return true
}

// elisionBudget bounds the ops that are looked at for one copy, to keep the pass linear.
const elisionBudget = 2048

// elision is an attempt to remove one copy.
type elision struct {
	transfer
	temporary   *ir.Op
	first, last *ir.Op // the ops of the copy's block between which the temporary is accessed
	views       []retyping
	hoisted     []*ir.Op // what must move in front of the temporary, in order
	budget      int
}

// retyping is a view of the temporary, with the type that it gets.
type retyping struct {
	view *ir.Value
	t    *ir.Type
}

// isRegrouping reports whether op gives all of a memref's elements, in the same order.
func isRegrouping(op *ir.Op) bool {
	return op != nil && (op.Def == memref.CastOp || op.Def == memref.ExpandShapeOp || op.Def == memref.CollapseShapeOp)
}

// wholeAllocation returns the op that allocates the temporary buffer that v is all of, or nil.
func wholeAllocation(v *ir.Value) *ir.Op {
	for isRegrouping(v.Op()) {
		v = v.Op().Operand(0)
	}
	if op := v.DefinedBy(memref.AllocOp); op != nil && op.Attr(bufferization.TemporaryAttr) != nil {
		return op
	}
	return nil
}

func (e *elision) isReshaped() bool { return uncast(e.op.Operand(0)) != e.temporary.Result(0) }

// replacementType returns the type of the destination in the temporary's shape, or nil if it cannot have that shape.
func (e *elision) replacementType() *ir.Type {
	dest, t := e.op.Operand(1).Type(), e.temporary.Result(0).Type()
	switch {
	case !memref.IsStrided(dest) || dest.Space() != nil:
		return nil
	case !e.isReshaped():
		if !ir.CompatibleSizes(dest.Shape(), t.Shape()) {
			return nil
		}
		return castType(dest, t)
	}
	flat, certain := memref.CollapsedType(dest, oneGroup(dest.Rank()))
	if !certain || dest.Rank() == 0 || t.Rank() == 0 || !ir.CompatibleSizes(flat.Shape(), []int64{t.NumElements()}) {
		return nil
	}
	return memref.ExpandedType(castType(flat, t.WithShape(t.NumElements())), oneGroup(t.Rank()), t.Shape())
}

// replacement returns the destination as the [elision.replacementType].
func (e *elision) replacement(b *ir.Builder) *ir.Value {
	dest, t := e.op.Operand(1), e.temporary.Result(0).Type()
	if !e.isReshaped() {
		return memref.Cast(b, dest, castType(dest.Type(), t))
	}
	flat := memref.CollapseShape(b, dest, oneGroup(dest.Type().Rank()))
	flat = memref.Cast(b, flat, castType(flat.Type(), t.WithShape(t.NumElements())))
	return memref.ExpandShape(b, flat, oneGroup(t.Rank()), ir.JoinSizes(t.Shape(), e.temporary.Operands()))
}

func oneGroup(rank int) memref.Reassociation {
	group := make([]int64, rank)
	for d := range group {
		group[d] = int64(d)
	}
	return memref.Reassociation{group}
}

// viewType returns the type that a view has once its source has the type t, or nil if it cannot be taken.
func viewType(view *ir.Op, t *ir.Type) *ir.Type {
	old := view.Result(0).Type()
	switch {
	case t == view.Operand(0).Type():
		return old
	case view.Def == memref.SubViewOp:
		return memref.SubViewType(t, memref.SliceOf(view), memref.DroppedDims(view))
	case view.Def == memref.ExpandShapeOp:
		return expandedType(view, t)
	case view.Def == memref.CollapseShapeOp:
		return collapsedType(view, t)
	case view.Def == memref.CastOp && old.Layout() == nil:
		return castType(t, old)
	}
	return nil
}

// access returns what an op does to a memref operand. It fails if the op may keep the memref or pass it on.
func access(use *ir.Use) (effect ir.Effect, ok bool) {
	op := use.Op()
	if op.Def == memref.DimOp || op.Def == memref.RankOp {
		return 0, true
	}
	if op.Def == fn.Call {
		return ir.Read | ir.Write, lifetime.Borrows(fn.Callee(op), use.Index())
	}
	effect = lifetime.EffectOn(use)
	return effect, effect != 0 && effect&ir.Free == 0
}

// traceSource checks that every user of a view of the temporary can do with the type t, and notes when they run.
func (e *elision) traceSource(v *ir.Value, t *ir.Type) bool {
	for use := range v.Uses() {
		user := use.Op()
		if e.budget--; e.budget < 0 {
			return false
		}
		if user.Has(ir.View) && user.Has(ir.Pure) {
			next := viewType(user, t)
			if e.views = append(e.views, retyping{user.Result(0), next}); next == nil || !e.traceSource(user.Result(0), next) {
				return false
			}
			continue
		}
		effect, ok := access(use)
		at := e.op.Block().AncestorOf(user)
		if !ok || at == nil || t != v.Type() && !takesAnyLayout(user) || effect&ir.Write != 0 && e.op.IsBefore(at) {
			return false
		}
		if effect != 0 && (e.first == nil || at.IsBefore(e.first)) {
			e.first = at
		}
		if effect != 0 && (e.last == nil || e.last.IsBefore(at)) {
			e.last = at
		}
	}
	return true
}

func takesAnyLayout(op *ir.Op) bool {
	return op.Def != fn.Call && op.Def != bufferization.CloneOp && !op.Has(ir.View)
}

// destinationIsQuiet checks the other accesses to the destination's buffer.
func (e *elision) destinationIsQuiet() bool {
	dest := e.op.Operand(1)
	root := ir.Root(dest)
	isArgument := root.Op() == nil && root.Block().Parent().Def == fn.Func && root.Block() == root.Block().Parent().Body()
	if !isArgument && !ir.IsAllocation(root) && root.DefinedBy(fn.Call) == nil {
		return false
	}
	whole := rootPlace(root.Type())
	return e.leavesAlone(root, whole, placeOf(dest, whole))
}

func placeOf(v *ir.Value, root *place) *place {
	if v == ir.Root(v) {
		return root
	}
	return placeOf(v.Op().Operand(0), root).viewedBy(v.Op())
}

// leavesAlone reports whether the users of v, which lies at the given place, keep off the target while they must.
func (e *elision) leavesAlone(v *ir.Value, held, target *place) bool {
	for use := range v.Uses() {
		user := use.Op()
		if e.budget--; e.budget < 0 {
			return false
		}
		if user.Has(ir.View) && use.Index() == 0 {
			if part := held.viewedBy(user); !part.avoids(target) && !e.leavesAlone(user.Result(0), part, target) {
				return false
			}
			continue
		}
		effect, ok := access(use)
		switch at := e.op.Block().AncestorOf(user); {
		case user.Def == fn.Return || user == e.op || ok && effect == 0:
		case !ok:
			if !e.comesAfterwards(user, ir.Root(v).Block()) { // whatever receives the memref may touch it from then on
				return false
			}
		case at == nil || at.IsBefore(e.first) || e.last.IsBefore(at):
		case at.IsBefore(e.op) || effect&ir.Write != 0:
			return false
		}
	}
	return true
}

// comesAfterwards reports whether op can run only once the temporary is dead, in one run of the block that holds both.
func (e *elision) comesAfterwards(op *ir.Op, block *ir.Block) bool {
	at, last := block.AncestorOf(op), block.AncestorOf(e.last)
	if at == nil || last == nil {
		return false
	}
	return last.IsBefore(at) || at == last && op.Parent() == at && op == op.Block().Last() && len(op.Successors()) == 0 && lifetime.IsChoice(at)
}

// planHoisting finds the ops that must run before the temporary is allocated: those that give the destination
// and, unless it is known to fit, the assertions that guard the copy, since the writes now come earlier.
func (e *elision) planHoisting() bool {
	if !e.hoist(e.op.Operand(1)) || !e.fits && !e.fitsByType() && !e.hoistAssertions() {
		return false
	}
	slices.SortFunc(e.hoisted, func(x, y *ir.Op) int {
		if x.IsBefore(y) {
			return -1
		}
		return 1
	})
	return true
}

// fitsByType reports whether the types alone show that the temporary fits into a valid destination.
func (e *elision) fitsByType() bool {
	isDynamic := func(v *ir.Value) bool { return !v.Type().IsMemRef() || !v.Type().IsStatic() }
	return !isDynamic(e.temporary.Result(0)) && e.temporary.Result(0).Type().NumElements() == e.op.Operand(1).Type().NumElements() &&
		!slices.ContainsFunc(e.hoisted, func(op *ir.Op) bool { return slices.ContainsFunc(op.Operands(), isDynamic) })
}

func (e *elision) isLate(op *ir.Op) bool {
	return op.Block() == e.temporary.Block() && !op.IsBefore(e.temporary)
}

// hoist plans to compute v before the temporary is allocated.
func (e *elision) hoist(v *ir.Value) bool {
	op := v.Op()
	if op == nil || !e.isLate(op) || slices.Contains(e.hoisted, op) {
		return true
	}
	movable := len(op.Regions()) == 0 && op.IsSpeculatable() || op.Def == memref.AllocOp
	if e.budget -= 8; !movable || op == e.temporary || e.budget < 0 {
		return false
	}
	e.hoisted = append(e.hoisted, op)
	return !slices.ContainsFunc(op.Operands(), func(operand *ir.Value) bool { return !e.hoist(operand) })
}

// hoistAssertions fails if an assertion would overtake an op that may print or fail.
func (e *elision) hoistAssertions() bool {
	observable := false
	for op := e.temporary; op != e.op; op = op.Next() {
		if e.budget--; e.budget < 0 {
			return false
		}
		if op.Def != cf.Assert {
			observable = observable || op.Effects() == ir.AnyEffect
		} else if e.hoisted = append(e.hoisted, op); observable || !e.hoist(op.Operand(0)) {
			return false
		}
	}
	return true
}

func eraseUnusedViews(v *ir.Value) {
	for op := v.Op(); isRegrouping(op) && op.Block() != nil && !op.IsUsed(); {
		source := op.Operand(0)
		op.Erase()
		op = source.Op()
	}
}
