package nest

import (
	"slices"

	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
)

// formNests wraps each linalg.generic on buffers in a nest. A reduction takes in
// the op that gives its output a starting value, and the elementwise ops that
// consume the output:
//
//	fill(%t); matmul(%a, %b, %t); relu(%t, %c)   =>   nest { fill; matmul; relu }
//
// That is legal when each element of %t passes through the stages on its own, and
// nothing between the ops touches what they touch.
func formNests(module *ir.Op, _ ir.Options) error {
	var generics []*ir.Op
	var early error
	module.Walk(func(op *ir.Op) {
		if op.Def == memref.Copy {
			op = generalizeCopy(op)
		}
		view, ok := linalg.View(op)
		switch {
		case !ok || !standsAlone(op):
		case !view.OnMemRefs():
			early = op.Errorf("works on tensors; run --one-shot-bufferize first")
		case op.Def != linalg.Generic:
			early = op.Errorf("is a named op; run --linalg-generalize-named-ops first")
		case slices.Contains(view.StaticSizes(), 0):
			op.Erase()
		default:
			generics = append(generics, op)
		}
	})
	if early != nil {
		return early
	}
	var f former
	for _, op := range generics {
		f.single.Set(op, normalized(ir.Before(op), op))
	}
	for _, reductions := range []bool{true, false} {
		for _, op := range generics {
			if n := f.single.Get(op); n != nil && n.reduces() == reductions {
				f.form(n)
			}
		}
	}
	return nil
}

// standsAlone reports whether a linalg op is neither in another's body nor a stage of a nest.
func standsAlone(op *ir.Op) bool {
	parent := op.Parent()
	return parent.Def != linalg.Generic && !isNest(parent) && (parent.Def != scf.If || !isNest(parent.Parent()))
}

func generalizeCopy(op *ir.Op) *ir.Op {
	from, to := op.Operand(0), op.Operand(1)
	if from.Type().IsUnranked() || to.Type().IsUnranked() || !from.Type().Elem().IsScalar() {
		return op
	}
	b, all := ir.Before(op), ir.IdentityMap(from.Type().Rank())
	defer op.Erase()
	return copyStage(b, operand{from, all}, operand{to, all}).emit(b)
}

// former holds, for each generic that no nest has taken in yet, the nest of that op alone.
type former struct{ single ir.Table[*ir.Op, *nest] }

// searchWindow bounds how far apart the ops of a nest may be, and so keeps the pass linear.
const searchWindow = 100

func (f *former) form(n *nest) {
	members := []*ir.Op{n.op}
	if n.reduces() {
		for i := range n.stages[0].inputs {
			if op := f.takeProducer(n, i); op != nil {
				members = slices.Insert(members, 0, op)
				op.Remarkf("fusion", "is done as the product at %s packs its operand, a block at a time", n.op.Loc)
			}
		}
		for _, output := range n.stages[0].outputs() {
			if op := f.takeInit(n, output); op != nil {
				members = slices.Insert(members, 0, op)
				op.Remarkf("fusion", "gives the reduction at %s its starting values, tile by tile, so they need no loop of their own", n.op.Loc)
			}
		}
		for op := f.takeEpilogue(n, members); op != nil; op = f.takeEpilogue(n, members) {
			members = append(members, op)
			op.Remarkf("fusion", "runs on each tile of the reduction at %s as soon as the tile is complete", n.op.Loc)
		}
	}
	n.markTransient(members)
	n.emit(ir.Before(members[len(members)-1]))
	for _, op := range members {
		f.single.Set(op, nil)
		op.Erase()
	}
}

// takeInit adds the elementwise op that last wrote the output, and returns it.
func (f *former) takeInit(n *nest, output operand) *ir.Op {
	op := lastWriter(n.op, output.value, func(op *ir.Op) bool { return f.startsOther(n, op, output) })
	if op == nil {
		return nil
	}
	s, ok := f.aligned(n, op, output)
	if !ok || len(s.outputs()) != 1 || !s.outputs()[0].same(output) {
		return nil
	}
	n.stages, n.core = slices.Insert(n.stages, 0, s), n.core+1
	return op
}

// lastWriter returns the last op before user that may touch the buffer, if it can be moved down to user. It passes over those that ignore names.
func lastWriter(user *ir.Op, buffer *ir.Value, ignore func(*ir.Op) bool) *ir.Op {
	var between []access
	for op, left := user.Prev(), searchWindow; op != nil && left > 0; op, left = op.Prev(), left-1 {
		switch touched := accessesOf(op); {
		case !anyConflict(touched, []access{{buffer, true}}) || ignore(op):
			between = append(between, touched...)
		case anyConflict(touched, between):
			return nil
		default:
			return op
		}
	}
	return nil
}

// startsOther reports whether op only fills another of the core's outputs, which cannot overlap this one.
func (f *former) startsOther(n *nest, op *ir.Op, output operand) bool {
	touched := accessesOf(op)
	return len(touched) == 1 && touched[0].buffer != output.value && n.stages[n.core].writesTo(touched[0].buffer)
}

// takeEpilogue adds the next op that depends on the nest, if it is elementwise, and returns it. The nest moves down to it.
func (f *former) takeEpilogue(n *nest, members []*ir.Op) *ir.Op {
	var own []access
	for _, s := range n.stages {
		own = append(own, s.accesses()...)
	}
	for op, left := members[len(members)-1].Next(), searchWindow; op != nil && left > 0; op, left = op.Next(), left-1 {
		if !anyConflict(accessesOf(op), own) {
			continue
		}
		for _, output := range n.stages[n.core].outputs() {
			if s, ok := f.aligned(n, op, output); ok {
				n.stages = append(n.stages, s)
				return op
			}
		}
		break
	}
	return nil
}

// aligned returns op as a stage over the nest's parallel loops, if it is elementwise, visits
// each element of the core's output once, and can take turns with the nest's stages.
func (f *former) aligned(n *nest, op *ir.Op, output operand) (stage, bool) {
	other := f.single.Get(op)
	if other == nil || other.reduces() || len(other.sizes) != n.parallel() {
		return stage{}, false
	}
	s := other.stages[0]
	shared := slices.IndexFunc(s.operands, func(o operand) bool { return o.value == output.value })
	if shared < 0 {
		return stage{}, false
	}
	to := make([]int, s.loops())
	for loop := range to {
		dim := s.operands[shared].index.Position(loop)
		if dim < 0 || output.index.Results[dim].Kind != ir.AffineDim {
			return stage{}, false
		}
		to[loop], _ = output.index.Results[dim].AsDim()
	}
	s = s.renumbered(to, len(to))
	for _, earlier := range n.stages {
		if !interleaves(earlier, s, operand.same) {
			return stage{}, false
		}
	}
	return s, s.operands[shared].same(output)
}

// markTransient finds the core's outputs that are temporary buffers which only the members use.
func (n *nest) markTransient(members []*ir.Op) {
	if len(n.stages) == n.core+1 {
		return
	}
	for i, output := range n.stages[n.core].outputs() {
		inside := func(user *ir.Op) bool { return slices.Contains(members, user) }
		if i < 63 && output.value.DefinedBy(memref.Alloc) != nil && output.value.Block() == n.op.Block() && onlyUsedBy(output.value, inside) {
			n.transient |= 1 << i
			n.op.Remarkf("fusion", "only the ops fused with it read result %d, so that can stay in registers", i)
		}
	}
}

// onlyUsedBy reports whether every op that touches the buffer's contents, directly or through views, satisfies inside.
func onlyUsedBy(buffer *ir.Value, inside func(*ir.Op) bool) bool {
	for use := range buffer.Uses() {
		switch user := use.Op(); {
		case inside(user), user.Def == memref.Dim, user.Def == memref.Dealloc:
		case !user.Has(ir.View) || !onlyUsedBy(user.Result(0), inside):
			return false
		}
	}
	return true
}
