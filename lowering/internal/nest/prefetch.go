package nest

import (
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/schedule"
)

const cacheLine = 64

// prefetch asks for each cache line that a tile some way ahead of this one will touch in the
// operand. Sizes are those of the tile. A prefetch past the end of a buffer is harmless.
func prefetch(b *ir.Builder, o operand, sizes []ir.Size, ahead schedule.Prefetch) {
	if !o.isBuffer() || !isLinear(o.index) {
		return
	}
	strides, perLine := o.strides(len(sizes)), int64(cacheLine/o.value.Type().Elem().Bytes())
	point := make([]int64, len(sizes))
	var visit func(loop int)
	visit = func(loop int) {
		if loop == len(sizes) {
			indices := make([]*ir.Value, len(o.index.Results))
			for dim, e := range o.index.Results {
				subscript, _ := e.Eval(point, nil)
				indices[dim] = arith.Index(b, subscript)
			}
			memref.BuildPrefetch(b, o.value, indices, 3, false)
			return
		}
		start, extent, step := int64(0), int64(1), int64(1)
		if strides[loop] != 0 && sizes[loop].IsStatic() {
			extent = sizes[loop].Const
		}
		if strides[loop] > 0 {
			step = max(perLine/strides[loop], 1)
		}
		if loop == ahead.Loop {
			start = ahead.Distance
		}
		for point[loop] = start + extent - 1; point[loop] >= start; point[loop] -= step {
			visit(loop + 1)
		}
	}
	visit(0)
}

// prefetchInputs comes before each step of the core. A tile at the edge is not worth the code.
func (t *tiler) prefetchInputs(b *ir.Builder, n *nest, typical bool) {
	core := n.stages[n.core]
	for _, ahead := range t.Prefetch {
		if typical && (ahead.Operand < core.inputs || !n.reduces()) {
			prefetch(b, core.operands[ahead.Operand], n.sizes, ahead)
		}
	}
}

// prefetchOutputs comes before each tile of a reduction.
func (t *tiler) prefetchOutputs(b *ir.Builder, n *nest) {
	core := n.stages[n.core]
	for _, ahead := range t.Prefetch {
		i := ahead.Operand - core.inputs
		if i >= 0 && (n.first != nil || n.last != nil || n.transient>>i&1 == 0) {
			prefetch(b, core.operands[ahead.Operand], n.sizes, ahead)
		}
	}
}
