package transform

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

// Softmax, pack and unpack are no loop nests, but a box of their result follows from a box of their source.
// So they are tiled as a stand-in is, which has a loop for each dimension of the result.

// IsBoxwise reports whether op is one of those, on tensors.
func IsBoxwise(op *ir.Op) bool {
	return slices.Contains([]*ir.OpDef{linalg.Softmax, linalg.Pack, linalg.Unpack}, op.Def) && len(op.Results()) == 1
}

// TileBoxwise has a function tile the stand-in, by the given sizes or by ones that it does not say.
func TileBoxwise(op *ir.Op, sizes []int64, areKnown bool, tile func(standIn linalg.Structured) (*Tiling, error)) (*Tiling, error) {
	for dim, size := range sizes[:min(len(sizes), op.Result(0).Type().Rank())] {
		if unit := unitOf(op, dim); size != 0 && (unit == 0 || unit > 1 && (!areKnown || size%unit != 0)) {
			return nil, fmt.Errorf("dimension %d cannot be cut there, since its elements belong together", dim)
		}
	}
	dest := op.Operand(1)
	standIn := linalg.BuildGeneric(ir.Before(op), nil, []*ir.Value{dest}, linalg.ParallelNest(ir.IdentityMap(dest.Type().Rank())),
		func(_ *ir.Builder, elements []*ir.Value) []*ir.Value { return elements })
	op.Result(0).ReplaceUses(standIn.Result(0))
	view, _ := linalg.View(standIn)
	t, err := tile(view)
	if err != nil {
		standIn.ReplaceWith(op.Result(0))
		return nil, err
	}
	part := boxOf(ir.Before(t.Op), op, t.Spans, t.Op.Operand(0))
	t.Op.ReplaceWith(part.Result(0))
	t.Op = part
	op.Erase()
	return t, nil
}

// unitOf returns what the offsets of a box must be multiples of in a dimension of the result, or 0 if that must stay whole.
func unitOf(op *ir.Op, dim int) int64 {
	switch op.Def {
	case linalg.Softmax:
		if op.IntAttr("dimension") == int64(dim) {
			return 0
		}
	case linalg.Pack:
		if dim >= op.Operand(0).Type().Rank() {
			return 0
		}
	case linalg.Unpack:
		p := linalg.PackingOf(op)
		if at := slices.Index(p.Dims, int64(dim)); at >= 0 {
			return max(p.Tiles[at].Static(), 0)
		}
	}
	return 1
}

// boxOf builds the op that computes some spans of the dimensions of the result, into a destination of that size.
func boxOf(b *ir.Builder, op *ir.Op, spans []Span, dest *ir.Value) *ir.Op {
	source := op.Operand(0)
	box := tensor.Box(make([]ir.Size, source.Type().Rank()), tensor.Sizes(b, source))
	for _, sp := range spans {
		dim := sp.Loop
		if op.Def != linalg.Softmax {
			dim, sp = sourceSpan(b, op, sp)
		}
		box.Offsets[dim], box.Sizes[dim] = sp.Offset, sp.Size
	}
	operands := slices.Concat([]*ir.Value{tensor.BuildExtractSlice(b, source, box), dest}, op.Operands()[2:])
	return b.Recreate(op, operands, []*ir.Type{dest.Type()})
}

// sourceSpan translates a span of the result of a pack or an unpack.
func sourceSpan(b *ir.Builder, op *ir.Op, sp Span) (dim int, source Span) {
	p, plain := linalg.PackingOf(op), sp.Loop
	if dim = plain; len(p.Order) > 0 && op.Def == linalg.Pack {
		plain, dim = int(p.Order[dim]), int(p.Order[dim])
	} else if len(p.Order) > 0 {
		dim = slices.Index(p.Order, int64(plain))
	}
	at := slices.Index(p.Dims, int64(plain))
	switch {
	case at < 0:
		return dim, sp
	case op.Def == linalg.Unpack:
		return dim, Span{Offset: affine.FloorDiv(b, sp.Offset, p.Tiles[at]), Size: affine.CeilDiv(b, sp.Size, p.Tiles[at])}
	}
	source = Span{Offset: affine.Mul(b, sp.Offset, p.Tiles[at]), Size: affine.Mul(b, sp.Size, p.Tiles[at])}
	if isPadded := len(op.Group(2)) > 0; isPadded {
		total := tensor.BuildDim(b, op.Operand(0), dim)
		source.Offset = affine.Least(b, source.Offset, total)
		source.Size = affine.Least(b, source.Size, affine.Sub(b, total, source.Offset))
	}
	return dim, source
}

// fuseBoxwise is [FuseSlice] for such an op.
func fuseBoxwise(result *ir.Value, slice *ir.Op) (*ir.Op, error) {
	op, box := result.Op(), tensor.SliceOf(slice)
	var spans []Span
	for dim, offset := range box.Offsets {
		if isWhole(box, dim, result.Type()) {
			continue
		} else if unitOf(op, dim) != 1 || !box.Strides[dim].Is(1) {
			return nil, errors.New("the slice may cut through elements that belong together")
		}
		spans = append(spans, Span{Loop: dim, Offset: offset, Size: box.Sizes[dim]})
	}
	return replaceSlice(slice, 0, func(b *ir.Builder) *ir.Op {
		dest := sliceOperand(b, nest.Operand{Value: op.Operand(1), Map: ir.IdentityMap(len(box.Offsets))}, spans, nil).Value
		if slice.Operand(0) != result {
			dest = shapedLike(b, slice.Result(0), dest)
		}
		return boxOf(b, op, spans, dest)
	}), nil
}
