package graph

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

// A product is a number of elements: a constant times some dynamic sizes.
type product struct {
	constant int64
	dynamic  []*ir.Value
}

func productOf(sizes ...ir.Size) product {
	p := product{constant: 1}
	for _, size := range sizes {
		if size.IsStatic() {
			p.constant *= size.Const
		} else {
			p.dynamic = append(p.dynamic, size.Value)
		}
	}
	return p
}

func (p product) times(q product) product {
	return product{p.constant * q.constant, slices.Concat(p.dynamic, q.dynamic)}
}

func (p product) equal(q product) bool {
	return p.constant == q.constant && slices.Equal(p.dynamic, q.dynamic)
}

func (g *Graph) sizeOf(p product) ir.Size {
	size := ir.StaticSize(p.constant)
	for _, v := range p.dynamic {
		size = arith.Mul(g.top, size, ir.Size{Value: v})
	}
	return size
}

// Reshape gives the elements, in row-major order, another shape. Its last dynamic size is
// whatever makes the counts agree, and any before that are x's own dynamic sizes, in order.
func (g *Graph) Reshape(x *Tensor, shape []int64) *Tensor {
	g.checkShape(shape)
	sizes, total := make([]ir.Size, len(shape)), productOf(x.sizes...)
	rest, open := total, -1 // the elements that the other sizes leave, and the axis that takes them
	for i, n := range shape {
		if sizes[i] = ir.StaticSize(n); n != ir.Dynamic {
			continue
		}
		if open >= 0 {
			if len(rest.dynamic) == 0 {
				g.failf("the new shape has more dynamic sizes than can be worked out")
			}
			sizes[open], rest.dynamic = ir.Size{Value: rest.dynamic[0]}, rest.dynamic[1:]
		}
		sizes[i], open = one, i
	}
	factors := make([]product, len(sizes))
	for i, size := range sizes {
		factors[i] = productOf(size)
	}
	if given := productOf(sizes...).constant; open >= 0 {
		factors[open] = g.divide(rest, given)
		sizes[open] = g.sizeOf(factors[open])
	} else {
		g.unify(g.sizeOf(total), ir.StaticSize(given), "the old and new numbers of elements")
	}
	return g.regroup(x, sizes, factors)
}

// divide returns p / n, and requires that nothing is left over.
func (g *Graph) divide(p product, n int64) product {
	if n == 0 {
		g.failf("no size can be worked out beside a size of 0")
	}
	if p.constant%n == 0 {
		return product{p.constant / n, p.dynamic}
	}
	count, divisor := g.sizeOf(p), ir.StaticSize(n)
	g.require(affine.Mod(g.top, count, divisor), arith.EQ, zero, "the elements do not divide by the new shape's %d", n)
	return productOf(affine.FloorDiv(g.top, count, divisor))
}

// Unsqueeze adds an axis of size 1.
func (g *Graph) Unsqueeze(x *Tensor, axis int) *Tensor {
	return g.resize(x, slices.Insert(slices.Clone(x.sizes), g.axis(axis, x.rank()+1), one))
}

// resize reshapes x to sizes that are known to hold as many elements.
func (g *Graph) resize(x *Tensor, sizes []ir.Size) *Tensor {
	g.checkSizes(sizes)
	factors := make([]product, len(sizes))
	for i, size := range sizes {
		factors[i] = productOf(size)
	}
	return g.regroup(x, sizes, factors)
}

// regroup reshapes x to sizes, each of which is the product at its place in factors. It merges
// and splits only the axes that change, since fusion sees through such reshapes but not through flattening:
//
//	?x6x4 to ?x8x3   =>   collapse_shape [[0], [1, 2]], then expand_shape [[0], [1, 2]]
func (g *Graph) regroup(x *Tensor, sizes []ir.Size, factors []product) *Tensor {
	switch {
	case slices.Equal(sizes, x.sizes):
		return x
	case slices.Contains(sizes, zero) || slices.Contains(x.sizes, zero):
		return x.with(tensor.BuildEmpty(g.top, signless(x.elem), sizes...), sizes)
	case x.rank() == 0 || len(sizes) == 0:
		return x.with(tensor.BuildReshape(g.top, x.value, sizes), sizes)
	}
	var merged, split tensor.Reassociation
	for from, to := 0, 0; from < x.rank(); {
		m, n := leastCommonPrefix(x.sizes[from:], factors[to:])
		merged, split = append(merged, span(from, m)), append(split, span(to, n))
		from, to = from+m, to+n
	}
	v := x.value
	if len(merged) < x.rank() {
		v = tensor.BuildCollapseShape(g.top, v, merged)
	}
	if len(split) < len(sizes) {
		v = tensor.BuildExpandShape(g.top, v, split, sizes)
	}
	shape, _ := ir.SplitSizes(sizes)
	return x.with(tensor.BuildCast(g.top, v, v.Type().WithShape(shape...)), sizes)
}

// leastCommonPrefix returns the fewest leading axes of two shapes that are known
// to hold as many elements. It leaves some axes of both over, or none of either.
func leastCommonPrefix(old []ir.Size, factors []product) (m, n int) {
	for m := 1; m < len(old); m++ {
		want, have := productOf(old[:m]...), productOf()
		for n := 1; n < len(factors); n++ {
			if have = have.times(factors[n-1]); have.equal(want) {
				return m, n
			}
		}
	}
	return len(old), len(factors)
}

func span(first, count int) []int64 {
	axes := make([]int64, count)
	for i := range axes {
		axes[i] = int64(first + i)
	}
	return axes
}
