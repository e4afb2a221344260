// Package nibbles builds the ops that keep integers of 4 bits two to a byte.
//
// Neighbours along the last dimension share a byte, the first of them in its low half. Each row starts a new byte.
package nibbles

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

// half returns, as an integer of the same type, the low half of a byte if the index is 0, and its high half if that is 1.
func half(b *ir.Builder, both, index *ir.Value, signed bool) *ir.Value {
	t := both.Type()
	shift := arith.Convert(b, b.Value(arith.MulI, index, arith.Index(b, 4)), t, false)
	if !signed {
		return b.Value(arith.AndI, b.Value(arith.ShRUI, both, shift), arith.Int(b, t, 15))
	}
	others := arith.Int(b, t, int64(t.Bits()-4))
	return b.Value(arith.ShRSI, b.Value(arith.ShLI, both, b.Value(arith.SubI, others, shift)), others)
}

// Unpack returns the halves of a tensor of bytes, as integers of the given type. Its last dimension is twice as long.
func Unpack(b *ir.Builder, bytes *ir.Value, elem *ir.Type, signed bool) *ir.Value {
	rank := bytes.Type().Rank()
	all := ir.IdentityMap(rank + 1)
	loops := linalg.ParallelNest(ir.Map(rank+1, all.Results[:rank]...), all)
	empty := tensor.BuildEmpty(b, elem, append(tensor.Sizes(b, bytes), ir.StaticSize(2))...)
	pairs := linalg.BuildGeneric(b, []*ir.Value{bytes}, []*ir.Value{empty}, loops, func(b *ir.Builder, elements []*ir.Value) []*ir.Value {
		return []*ir.Value{arith.Convert(b, half(b, elements[0], linalg.BuildIndex(b, rank), signed), elem, !signed)}
	})
	return tensor.BuildCollapseShape(b, pairs.Result(0), lastJoined(rank))
}

// Pack returns the low 4 bits of each of a tensor's integers, in bytes. A half that is left over is zero.
func Pack(b *ir.Builder, integers *ir.Value) *ir.Value {
	sizes, rank := tensor.Sizes(b, integers), integers.Type().Rank()
	if length := sizes[rank-1]; !length.IsStatic() || length.Const%2 != 0 {
		high := make([]ir.Size, rank)
		high[rank-1] = affine.Mod(b, length, ir.StaticSize(2))
		integers = tensor.BuildPad(b, integers, arith.Int(b, integers.Type().Elem(), 0), make([]ir.Size, rank), high)
	}
	sizes[rank-1] = affine.CeilDiv(b, sizes[rank-1], ir.StaticSize(2))
	pairs := tensor.BuildExpandShape(b, integers, lastJoined(rank), append(slices.Clone(sizes), ir.StaticSize(2)))
	all := ir.IdentityMap(rank)
	member := func(which int64) *ir.AffineMap {
		return ir.Map(rank, append(slices.Clone(all.Results), ir.ConstExpr(which))...)
	}
	loops, empty := linalg.ParallelNest(member(0), member(1), all), tensor.BuildEmpty(b, ir.I8, sizes...)
	return linalg.BuildGeneric(b, []*ir.Value{pairs, pairs}, []*ir.Value{empty}, loops, func(b *ir.Builder, elements []*ir.Value) []*ir.Value {
		low := b.Value(arith.AndI, arith.Convert(b, elements[0], ir.I8, true), arith.Int(b, ir.I8, 15))
		high := b.Value(arith.ShLI, arith.Convert(b, elements[1], ir.I8, true), arith.Int(b, ir.I8, 4))
		return []*ir.Value{b.Value(arith.OrI, low, high)}
	}).Result(0)
}

// lastJoined describes a shape of the given rank, whose last dimension is two of another shape's.
func lastJoined(rank int) (groups tensor.Reassociation) {
	for dim := range int64(rank) {
		groups = append(groups, []int64{dim})
	}
	groups[rank-1] = append(groups[rank-1], int64(rank))
	return groups
}
