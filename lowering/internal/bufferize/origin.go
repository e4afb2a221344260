package bufferize

import (
	"slices"

	"github.com/kiln/kiln/dialects/bufferization"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/lifetime"
)

// origin is where a size comes from. Sizes with equal origins are equal.
type origin struct {
	size  int64     // a constant, if there is no value
	value *ir.Value // an index, or a tensor
	dim   int       // of that tensor; -1 for an index
}

// keepsShape reports whether a loop's carried tensor i provably has the same shape in every iteration.
func (a *analysis) keepsShape(loop *ir.Op, c lifetime.Carried, i int) bool {
	arg := c.Args[i]
	if arg.Type().IsStatic() || c.Yield == nil {
		return true
	}
	initial := a.originsOf(loop.Operand(c.First + i))
	for d, o := range a.originsOf(c.Yield.Operand(i)) {
		if o != initial[d] && o != (origin{value: arg, dim: d}) {
			return false
		}
	}
	return !arg.Type().IsUnranked()
}

// originsOf traces each size of a tensor back as far as it can.
func (a *analysis) originsOf(v *ir.Value) []origin {
	known := a.origins.At(v)
	if *known != nil {
		return *known
	}
	origins, like := make([]origin, v.Type().Rank()), a.shapedLike(v)
	for d := range origins {
		if size, ok := tensor.KnownSize(v, d); ok {
			origins[d] = a.originOfSize(size)
		} else if like != nil && !like.Type().IsUnranked() {
			origins[d] = a.originsOf(like)[d]
		} else {
			origins[d] = origin{value: v, dim: d}
		}
	}
	*known = origins
	return origins
}

func (a *analysis) originOfSize(size ir.Size) origin {
	if size.IsStatic() {
		return origin{size: size.Const}
	}
	if dim := size.Value.DefinedBy(tensor.Dim); dim != nil {
		if d, ok := tensor.QueriedDim(dim); ok {
			return a.originsOf(dim.Operand(0))[d]
		}
	}
	if n, ok := ir.ConstantInt(size.Value); ok && n >= 0 {
		return origin{size: n}
	}
	return origin{value: size.Value, dim: -1}
}

// shapedLike returns an earlier tensor whose shape v always has, or nil.
func (a *analysis) shapedLike(v *ir.Value) *ir.Value {
	op, i := v.Op(), v.Index()
	switch {
	case v.Type().IsStatic():
		return nil
	case op == nil:
		return a.argumentShapedLike(v)
	case op.Def == tensor.Cast:
		return op.Operand(0)
	case op.Def == bufferization.AllocTensor:
		return bufferization.Copied(op)
	case op.Def == scf.While:
		return a.whileShapedLike(op, op.Body().Last().Operand(i+1))
	case lifetime.IsChoice(op):
		return a.commonShape(lifetime.Exits(op), i)
	}
	if c, ok := lifetime.CarriedBy(op); ok && a.keepsShape(op, c, i) {
		return op.Operand(c.First + i)
	}
	if s := a.calleeSummary(op); s != nil && s.returned[i] >= 0 {
		return op.Operand(s.returned[i])
	}
	return tensor.DestinationOf(v)
}

func (a *analysis) argumentShapedLike(arg *ir.Value) *ir.Value {
	switch loop := arg.Block().Parent(); {
	case loop.Def == scf.While && arg.Block() != loop.Body():
		return loop.Body().Last().Operand(arg.Index() + 1)
	case loop.Def == scf.Forall:
		c, _ := lifetime.CarriedBy(loop)
		return loop.Operand(c.First + arg.Index() - scf.ForallOp{Op: loop}.Rank())
	}
	return nil
}

// whileShapedLike returns the initial value whose shape a tensor that the condition passes on always has, or nil.
func (a *analysis) whileShapedLike(while *ir.Op, passed *ir.Value) *ir.Value {
	c, _ := lifetime.CarriedBy(while)
	for i, arg := range c.Args {
		if arg.Type() == passed.Type() && slices.Equal(a.originsOf(arg), a.originsOf(passed)) && a.keepsShape(while, c, i) {
			return while.Operand(i)
		}
	}
	return nil
}

// commonShape returns operand i of one of the exits, if those of all have the same origins.
func (a *analysis) commonShape(exits []*ir.Op, i int) (like *ir.Value) {
	for _, exit := range exits {
		if like != nil && !slices.Equal(a.originsOf(like), a.originsOf(exit.Operand(i))) {
			return nil
		}
		like = exit.Operand(i)
	}
	return like
}
