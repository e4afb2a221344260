package nest

import (
	"cmp"
	"math"
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/ir"
)

// sortLoops drops the loops of size one, and orders the rest as memory is laid out: the parallel
// loops by the output's strides and, if their order is free, the reductions by the inputs'.
func (n *nest) sortLoops(b *ir.Builder, reorderable bool) {
	core, parallel := n.stages[n.core], n.parallel()
	distance := make([]int64, len(n.sizes))
	for i, o := range core.operands {
		// A constant is packed in whatever order the loops have.
		if !core.touches(i) || i > core.inputs || memref.ConstantOf(o.value) != nil {
			continue
		}
		for loop, stride := range o.strides(len(n.sizes)) {
			if stride == ir.Dynamic {
				stride = math.MaxInt64
			}
			stride = max(stride, -stride)
			if (loop < parallel) == (i == core.inputs) && stride != 0 && (distance[loop] == 0 || stride < distance[loop]) {
				distance[loop] = stride
			}
		}
	}
	var order []int
	for loop, size := range n.sizes {
		// Only a reduction has stages around it, so such a nest stays one, even if of a single term.
		if !size.Is(1) || loop == parallel && len(n.stages) > 1 {
			order = append(order, loop)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int {
		if (a < parallel) != (b < parallel) || a >= parallel && !reorderable {
			return cmp.Compare(a, b)
		}
		return cmp.Compare(distance[b], distance[a])
	})
	to := slices.Repeat([]int{-1}, len(n.sizes))
	for position, loop := range order {
		to[loop] = position
	}
	n.renumber(b, to)
}

// mergeLoops joins neighbouring loops that step through every operand as one longer loop would.
// A 14x14 image then fills its vectors and tiles as well as a row of 196.
func (n *nest) mergeLoops(b *ir.Builder) {
	for inner := len(n.sizes) - 1; inner > 0; inner-- {
		if inner != n.parallel() && n.canMerge(inner-1, inner) {
			n.merge(b, inner-1, inner)
		}
	}
}

func (n *nest) canMerge(outer, inner int) bool {
	for _, s := range n.stages {
		if slices.ContainsFunc(s.positions, func(p position) bool { return p.loop == outer || p.loop == inner }) {
			return false
		}
		for _, o := range s.operands {
			if o.index.UsesDim(outer) || o.index.UsesDim(inner) {
				if groups := o.mergedDims(outer, inner); groups == nil {
					return false
				} else if _, contiguous := memref.CollapsedType(o.value.Type(), groups); !contiguous {
					return false
				}
			}
		}
	}
	return true
}

// mergedDims returns the reassociation that joins the two loops' dimensions, if they are neighbours that no other subscript mentions.
func (o operand) mergedDims(outer, inner int) (groups memref.Reassociation) {
	first := o.index.Position(outer)
	if first < 0 || o.index.Position(inner) != first+1 {
		return nil
	}
	for dim, e := range o.index.Results {
		switch {
		case dim == first+1:
			groups[first] = append(groups[first], int64(dim))
		case dim != first && (e.Uses(ir.AffineDim, outer) || e.Uses(ir.AffineDim, inner)):
			return nil
		default:
			groups = append(groups, []int64{int64(dim)})
		}
	}
	return groups
}

func (n *nest) merge(b *ir.Builder, outer, inner int) {
	for _, s := range slices.Clone(n.stages) {
		for _, o := range s.operands {
			if groups := o.mergedDims(outer, inner); groups != nil && n.mentions(o) {
				at := o.index.Position(inner)
				subscripts := slices.Delete(slices.Clone(o.index.Results), at, at+1)
				n.replace(o, operand{collapsed(b, o.value, groups), ir.Map(o.index.Dims, subscripts...)})
			}
		}
	}
	n.sizes[outer] = arith.Mul(b, n.sizes[outer], n.sizes[inner])
	to := make([]int, len(n.sizes))
	for loop := range to {
		if to[loop] = loop; loop == inner {
			to[loop] = -1
		} else if loop > inner {
			to[loop]--
		}
	}
	n.renumber(b, to)
}

func (n *nest) mentions(o operand) bool {
	return slices.ContainsFunc(n.stages, func(s stage) bool { return slices.ContainsFunc(s.operands, o.same) })
}

// collapsed is [memref.BuildCollapseShape], but a constant stays one, so that it can still be packed.
func collapsed(b *ir.Builder, buffer *ir.Value, groups memref.Reassociation) *ir.Value {
	if constant := memref.ConstantOf(buffer); isKnown(constant) {
		t := constant.Type()
		return memref.BuildConstantGlobal(b, constant.Reshape(t.WithShape(groups.Collapse(t.Shape())...)))
	}
	return memref.BuildCollapseShape(b, buffer, groups)
}
