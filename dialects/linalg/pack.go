package linalg

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/internal/shapes"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

const outerOrderAttr, tiledDimsAttr, tilesAttr = "outer_dims_perm", "inner_dims_pos", "static_inner_tiles"

const tilingFormat = "(`outer_dims_perm` `=` $outer_dims_perm^)? `inner_dims_pos` `=` $inner_dims_pos " +
	"`inner_tiles` `=` sizes($inner_tiles, $static_inner_tiles) `into` $dest attr-dict `:` type($source) `->` type($dest)"

var (
	sourcePort  = ir.Port{Name: "source", Is: ir.RankedTensor}
	destPort    = ir.Port{Name: "dest", Is: ir.RankedTensor, Destination: true}
	tilesPort   = shapes.Indices("inner_tiles")
	tilingAttrs = []ir.AttrSpec{
		{Name: outerOrderAttr, Is: ir.IntsKind(ir.I64), Optional: true},
		{Name: tiledDimsAttr, Is: ir.IntsKind(ir.I64)},
		{Name: tilesAttr, Is: ir.IntsKind(ir.I64)},
	}
)

// The ops that change a tensor's layout to and from tiles. They are not structured: their
// Lower hooks turn them into a transposition between reshapes.
var (
	Pack = Dialect.Op(ir.OpDef{
		Name:     "linalg.pack",
		Summary:  "Cuts dimensions of a tensor into tiles, padding the last, and stores each tile contiguously.",
		Operands: []ir.Port{sourcePort, destPort, {Name: "padding_value", Type: ir.ElemOf("source"), Optional: true}, tilesPort},
		Results:  []ir.Port{{Name: "result", Type: ir.SameAs("dest")}},
		Attrs:    tilingAttrs,
		Traits:   ir.Pure | ir.MayTrap,
		Format:   "$source (`padding_value` `(` $padding_value^ `:` type($padding_value) `)`)? " + tilingFormat,
		Verify: func(op *ir.Op) error {
			return verifyTiling(op, op.Operand(0).Type(), op.Operand(1).Type(), len(op.Group(2)) == 0)
		},
		Lower:       lowerPack,
		ResultShape: destinationShape,
	})
	Unpack = Dialect.Op(ir.OpDef{
		Name:        "linalg.unpack",
		Summary:     "Undoes linalg.pack, and drops the padding.",
		Operands:    []ir.Port{sourcePort, destPort, tilesPort},
		Results:     []ir.Port{{Name: "result", Type: ir.SameAs("dest")}},
		Attrs:       tilingAttrs,
		Traits:      ir.Pure | ir.MayTrap,
		Format:      "$source " + tilingFormat,
		Verify:      func(op *ir.Op) error { return verifyTiling(op, op.Operand(1).Type(), op.Operand(0).Type(), false) },
		Lower:       lowerUnpack,
		ResultShape: destinationShape,
	})
)

// Packing says which dimensions of a tensor are cut into tiles, of which sizes. Order, if not empty, is that of the outer dimensions.
type Packing struct {
	Order, Dims []int64
	Tiles       []ir.Size
}

// PackingOf describes a linalg.pack or a linalg.unpack.
func PackingOf(op *ir.Op) Packing {
	return Packing{op.IntsAttr(outerOrderAttr), op.IntsAttr(tiledDimsAttr), tileSizesOf(op)}
}

// BuildPack packs a tensor into a new one. The padding may be nil if all tiles are whole.
func BuildPack(b *ir.Builder, source, padding *ir.Value, p Packing) *ir.Op {
	plain := tensor.Sizes(b, source)
	for i, dim := range p.Dims {
		plain[dim] = affine.CeilDiv(b, plain[dim], p.Tiles[i])
	}
	outer := slices.Clone(plain)
	for i, dim := range p.Order {
		outer[i] = plain[dim]
	}
	s := ir.State{Def: Pack}
	s.AddGroup(source)
	s.AddGroup(tensor.BuildEmpty(b, source.Type().Elem(), append(outer, p.Tiles...)...))
	if padding == nil {
		s.AddGroup()
	} else {
		s.AddGroup(padding)
	}
	return p.create(b, s)
}

// BuildUnpack is the inverse of [BuildPack].
func BuildUnpack(b *ir.Builder, source, dest *ir.Value, p Packing) *ir.Op {
	s := ir.State{Def: Unpack}
	s.AddGroup(source)
	s.AddGroup(dest)
	return p.create(b, s)
}

func (p Packing) create(b *ir.Builder, s ir.State) *ir.Op {
	static, dynamic := ir.SplitSizes(p.Tiles)
	s.AddGroup(dynamic...)
	s.SetAttr(tilesAttr, ir.Ints(static...))
	s.SetAttr(tiledDimsAttr, ir.Ints(p.Dims...))
	if len(p.Order) > 0 {
		s.SetAttr(outerOrderAttr, ir.Ints(p.Order...))
	}
	return b.Create(s)
}

// tiling relates a plain tensor to its packed form. Between them stands the split form,
// in which each tiled dimension has become the number of its tiles followed by their size.
type tiling struct {
	groups tensor.Reassociation // of the split dimensions, for each plain one
	order  []int64              // the split dimension that each packed one is
}

func tilingOf(op *ir.Op, rank int) tiling {
	tiled, t := op.IntsAttr(tiledDimsAttr), tiling{groups: make(tensor.Reassociation, rank)}
	next := int64(0)
	for d := range t.groups {
		t.groups[d] = []int64{next}
		if slices.Contains(tiled, int64(d)) {
			t.groups[d] = append(t.groups[d], next+1)
		}
		t.order = append(t.order, next)
		next += int64(len(t.groups[d]))
	}
	for i, d := range op.IntsAttr(outerOrderAttr) {
		t.order[i] = t.groups[d][0]
	}
	for _, d := range tiled {
		t.order = append(t.order, t.groups[d][1])
	}
	return t
}

// split reorders what belongs to each packed dimension into the order of the split ones.
func split[T any](t tiling, packed []T) []T {
	reordered := make([]T, len(packed))
	for i, d := range t.order {
		reordered[d] = packed[i]
	}
	return reordered
}

// tileSizesOf returns the size of the tiles in each tiled dimension of a linalg.pack or linalg.unpack.
func tileSizesOf(op *ir.Op) []ir.Size {
	return ir.JoinSizes(op.IntsAttr(tilesAttr), op.Group(len(op.Def.Operands)-1))
}

func verifyTiling(op *ir.Op, plain, packed *ir.Type, exact bool) error {
	tiles, rank := op.IntsAttr(tilesAttr), plain.Rank()
	if err := verifyDims(op, tiledDimsAttr, plain); err != nil {
		return err
	}
	if err := verifyPermutation(op, outerOrderAttr, plain); err != nil && len(op.IntsAttr(outerOrderAttr)) > 0 {
		return err
	}
	if len(tiles) != len(op.IntsAttr(tiledDimsAttr)) || packed.Rank() != rank+len(tiles) || packed.Elem() != plain.Elem() {
		return op.Errorf("needs a tile size for each tiled dimension of %s, and a dimension for each tile size at the end of %s", plain, packed)
	}
	dynamic := len(op.Group(len(op.Def.Operands) - 1))
	for i, tile := range tiles {
		if tile == ir.Dynamic {
			dynamic--
		} else if tile <= 0 || packed.Dim(rank+i) != tile && packed.Dim(rank+i) != ir.Dynamic {
			return op.Errorf("tile size %d must be positive, and the size of dimension %d of %s", tile, rank+i, packed)
		}
	}
	if dynamic != 0 {
		return op.Errorf("needs an operand for each dynamic tile size")
	}
	t := tilingOf(op, rank)
	shape := split(t, packed.Shape())
	for d, group := range t.groups {
		count, tile := shape[group[0]], int64(1)
		if len(group) > 1 {
			tile = shape[group[1]]
		}
		switch size := plain.Dim(d); {
		case size == ir.Dynamic || tile <= 0:
		case exact && size%tile != 0:
			return op.Errorf("needs a padding_value, since tiles of %d do not divide dimension %d of %s", tile, d, plain)
		case count != ir.Dynamic && count != (size+tile-1)/tile:
			return op.Errorf("dimension %d of %s makes %d tile(s) of %d, but %s has %d", d, plain, (size+tile-1)/tile, tile, packed, count)
		}
	}
	return nil
}

func lowerPack(b *ir.Builder, op *ir.Op) ([]*ir.Value, bool) {
	source, dest := op.Operand(0), op.Operand(1)
	t := tilingOf(op, source.Type().Rank())
	sizes := split(t, tensor.Sizes(b, dest))
	if padding := op.Group(2); len(padding) > 0 {
		low, high := make([]ir.Size, len(t.groups)), make([]ir.Size, len(t.groups))
		for d, group := range t.groups {
			if len(group) > 1 {
				high[d] = arith.Sub(b, arith.Mul(b, sizes[group[0]], sizes[group[1]]), tensor.BuildDim(b, source, d))
			}
		}
		source = tensor.BuildPad(b, source, padding[0], low, high)
	}
	if len(sizes) > len(t.groups) {
		source = tensor.BuildExpandShape(b, source, t.groups, sizes)
	}
	return []*ir.Value{BuildTranspose(b, source, dest, t.order...)}, true
}

func lowerUnpack(b *ir.Builder, op *ir.Op) ([]*ir.Value, bool) {
	source, dest := op.Operand(0), op.Operand(1)
	t := tilingOf(op, dest.Type().Rank())
	packedDims := make([]int64, len(t.order))
	for i := range packedDims {
		packedDims[i] = int64(i)
	}
	storage := tensor.BuildEmpty(b, source.Type().Elem(), split(t, tensor.Sizes(b, source))...)
	padded := BuildTranspose(b, source, storage, split(t, packedDims)...)
	if len(t.order) > len(t.groups) {
		padded = tensor.BuildCollapseShape(b, padded, t.groups)
	}
	return []*ir.Value{tensor.BuildCast(b, tensor.BuildExtractSlice(b, padded, tensor.Box(nil, tensor.Sizes(b, dest))), dest.Type())}, true
}
