package vectorize

import (
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/target"
)

// prefetchInputs comes before each step of a tile's core.
func prefetchInputs(b *ir.Builder, tile, step *nest.Nest) {
	for _, ahead := range step.Schedule.Prefetch {
		switch isInput := ahead.Operand < step.Core.Inputs; {
		case ahead.InTurns && isInput:
			prefetchInTurn(b, tile, step, ahead)
		case isInput || !step.Reduces():
			prefetch(b, step, ahead)
		}
	}
}

// prefetchOutputs comes before each tile of a reduction, unless its results never reach memory.
func prefetchOutputs(b *ir.Builder, n *nest.Nest) {
	for _, ahead := range n.Schedule.Prefetch {
		output := ahead.Operand - n.Core.Inputs
		if output >= 0 && (n.First != nil || n.Last != nil || !n.IsTransient(output)) {
			prefetch(b, n, ahead)
		}
	}
}

// prefetch asks for each cache line of an operand that a tile some way ahead of this one will touch.
// A prefetch past the end of a buffer is harmless.
func prefetch(b *ir.Builder, tile *nest.Nest, ahead nest.Prefetch) {
	o, sizes := tile.Core.Operands[ahead.Operand], tile.Sizes
	if !o.IsBuffer() || !o.IsRising() && o.PanelWidth(tile.Schedule.Vector) == 0 {
		return
	}
	strides, perLine := o.Strides(len(sizes)), int64(target.CacheLine/o.Elem().Bytes())
	point := make([]int64, len(sizes))
	var visit func(loop int)
	visit = func(loop int) {
		if loop == len(sizes) {
			indices := make([]*ir.Value, len(o.Map.Results))
			for dim, e := range o.Map.Results {
				subscript, _ := e.Eval(point, nil)
				indices[dim] = arith.Index(b, subscript)
			}
			memref.BuildPrefetch(b, o.Value, indices, 3, false)
			return
		}
		start, extent, step := int64(0), int64(1), int64(1)
		if strides[loop] != 0 && sizes[loop].IsStatic() {
			extent = sizes[loop].Const
		}
		if strides[loop] > 0 {
			step = max(perLine/strides[loop], 1)
		}
		if panel := o.PanelWidth(loop); panel != 0 {
			step = panel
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
