package checks

import (
	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
)

func checkSteps(c *checker, op *ir.Op) {
	why := because("the step is not positive")
	for _, step := range op.Group(2) { // where each of the loops has its steps
		if op.Def == scf.For && (scf.ForOp{Op: op}).IsUnsigned() {
			c.differ(why, exclusion{step, 0})
		} else {
			c.atLeast(c.of(step), 1, why)
		}
	}
}

var notPositive = because("a divisor is not positive")

func checkDivisors(c *checker, op *ir.Op) {
	switch op.Def {
	case affine.For, affine.Parallel:
		for _, r := range affine.Ranges(op) {
			c.divisors(r.Lower.Map, r.Lower.Inputs)
			c.divisors(r.Upper.Map, r.Upper.Inputs)
		}
	case affine.If:
		c.divisors(affine.ConditionOf(op).Exprs, op.Operands())
	default:
		c.divisors(affine.MapOf(op), op.Group(len(op.Def.Operands)-1))
	}
}

func (c *checker) divisors(m *ir.AffineMap, inputs []*ir.Value) {
	var visit func(e *ir.AffineExpr)
	visit = func(e *ir.AffineExpr) {
		if e.Left == nil {
			return
		}
		visit(e.Left)
		if visit(e.Right); e.Kind >= ir.AffineFloorDiv {
			c.atLeast(c.expression(e.Right, c.all(inputs[:m.Dims]), c.all(inputs[m.Dims:])), 1, notPositive)
		}
	}
	for _, e := range m.Results {
		visit(e)
	}
}

func checkBasis(c *checker, op *ir.Op) {
	for _, size := range affine.Basis(op) {
		c.atLeast(c.size(size), 1, notPositive)
	}
}

func checkUnsignedDivision(c *checker, op *ir.Op) {
	c.differ(because("integer division by zero"), exclusion{op.Operand(1), 0})
}

func checkSignedDivision(c *checker, op *ir.Op) {
	checkUnsignedDivision(c, op)
	least := intervalOf(op.Operand(0).Type().Elem()).low
	c.differ(because("integer division overflows"), exclusion{op.Operand(0), least}, exclusion{op.Operand(1), -1})
}

// exclusion says that the elements of a scalar, vector or tensor must not be n.
type exclusion struct {
	v *ir.Value
	n int64
}

// differ requires that each element meets at least one of the exclusions.
func (c *checker) differ(why cause, exclusions ...exclusion) {
	for _, e := range exclusions {
		if c.isExcluded(e) {
			return
		}
	}
	check := func(element func(*ir.Value) *ir.Value) {
		var differs *ir.Value
		for _, e := range exclusions {
			x := element(e.v)
			differs = c.join(arith.OrI, differs, arith.Compare(c.b, arith.NE, x, arith.Int(c.b, x.Type(), e.n)))
		}
		c.assert(c.allLanes(differs), why)
	}
	if first := exclusions[0].v; first.Type().IsTensor() {
		c.forEach(c.shape(first), func(at []*ir.Value) {
			check(func(v *ir.Value) *ir.Value { return tensor.BuildExtract(c.b, v, at...) })
		})
	} else {
		check(func(v *ir.Value) *ir.Value { return v })
	}
}

func (c *checker) isExcluded(e exclusion) bool {
	if e.v.Type().IsScalar() {
		x := c.of(e.v)
		return atMost(x, constant(e.n), -1) || atMost(constant(e.n), x, -1)
	}
	dense, ok := ir.ConstantOf(e.v).(*ir.DenseAttr)
	if !ok || !dense.HasData() {
		return false
	}
	for i := range dense.Len() {
		if dense.Int(i) == ir.WrapInt(e.v.Type().Elem(), e.n) {
			return false
		}
		if dense.IsSplat() {
			break
		}
	}
	return true
}

// join applies an op to two conditions, of which the first may be missing.
func (c *checker) join(def *ir.OpDef, x, y *ir.Value) *ir.Value {
	if x == nil {
		return y
	}
	return c.b.Value(def, x, y)
}

func (c *checker) flatten(v *ir.Value) *ir.Value {
	return vector.BuildShapeCast(c.b, v.Type().WithShape(v.Type().NumElements()), v)
}

// allLanes returns whether a condition, or each lane of one, holds.
func (c *checker) allLanes(condition *ir.Value) *ir.Value {
	if condition.Type().IsScalar() {
		return condition
	}
	return vector.BuildReduction(c.b, vector.And, c.flatten(condition), nil, true)
}

// forEach states requirements for each point of a box, in a nest of loops.
func (c *checker) forEach(sizes []number, requirements func(at []*ir.Value)) {
	bounds := make([]ir.Size, len(sizes))
	for d, size := range sizes {
		bounds[d] = size.build(c.b)
	}
	scf.BuildNest(c.b, scf.UpTo(bounds...), nil, func(b *ir.Builder, at, _ []*ir.Value) []*ir.Value {
		c.inside(b, func() { requirements(at) })
		return nil
	})
}
