package graph

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/internal/nibbles"
	"github.com/kiln/kiln/ir"
)

// Blocks is a matrix of small integers, whose columns are cut into blocks that each have a scale:
//
//	w[block*size + k, column] = (Integers[block, k, column] - Zeros[block, column]) * Scales[block, column]
//
// Zeros may be nil. The compiler packs constant integers as tightly as their range allows.
type Blocks struct{ Integers, Zeros, Scales *Tensor }

// BlockProduct multiplies floats by such a matrix. If inBytes is
// set and there are no Zeros, each block of x is first rounded to multiples of 1/127 of its greatest magnitude.
func (g *Graph) BlockProduct(x *Tensor, w Blocks, inBytes bool) *Tensor {
	blocks, size, columns := g.Size(w.Integers, 0), g.Size(w.Integers, 1), g.Size(w.Integers, 2)
	g.Require(g.Size(x, -1), arith.EQ, g.Compute(Mul, blocks, size), "the last axis must be as long as the rows of the weights")
	if !x.elem.IsFloat() || x.elem.Bits() < 32 {
		g.failElem(x.elem)
	}
	outer := x.sizes[:x.Rank()-1]
	rows := g.Reshape(x, []ir.Size{g.multiply(1, outer), blocks, size})

	var y *Tensor
	if inBytes && w.Zeros == nil {
		steps := g.Apply(Div, g.Reduce(Maximum, g.Apply(Abs, rows), []int{2}), Float(127))
		divisors := g.Select(g.Apply(Equal, steps, Float(0)), Float(1), steps)
		bytes := g.Cast(g.Apply(Round, g.Apply(Div, rows, g.Unsqueeze(divisors, 2))), ir.I8)
		sums := g.Cast(g.Einsum("mbk,bkn->mbn", bytes, w.Integers), x.elem)
		y = g.Reduce(Add, g.Apply(Mul, g.Apply(Mul, sums, g.Cast(w.Scales, x.elem)), g.Unsqueeze(steps, 2)), []int{1})
	} else {
		wide := g.Cast(w.Integers, x.elem)
		if w.Zeros != nil {
			wide = g.Apply(Sub, wide, g.Unsqueeze(g.Cast(w.Zeros, x.elem), 1))
		}
		y = g.Einsum("mbk,bkn->mn", rows, g.Apply(Mul, wide, g.Cast(g.Unsqueeze(w.Scales, 1), x.elem)))
	}
	return g.Reshape(y, append(slices.Clone(outer), columns))
}

// Quantize rounds half to even, adds a zero point of up to 16 bits, and saturates to the type of that. NaN gives the least.
// The clamp comes first, since one instruction both rounds and converts.
func (g *Graph) Quantize(x, zero *Tensor) *Tensor {
	if !x.elem.IsFloat() || !zero.elem.IsInteger() || zero.elem.Bits() > 16 {
		g.failf("%v cannot be quantized to %v", x.elem, zero.elem)
	}
	return g.Map(func(s []*Tensor) *Tensor {
		x, zero := g.convert(s[0], widened(x.elem)), s[1]
		bound := func(of *Op) *Tensor {
			return g.Apply(Sub, g.convert(g.Identity(of, zero.elem), x.elem), g.convert(zero, x.elem))
		}
		least, greatest := bound(Maximum), bound(Minimum)
		x = g.Select(g.Apply(Greater, x, least), x, least)
		x = g.Select(g.Apply(Less, x, greatest), x, greatest)
		return g.convert(g.Apply(Add, g.convert(g.Apply(Round, x), ir.I32), g.convert(zero, ir.I32)), zero.elem)
	}, x, zero)
}

// Unpack4 gives each half of a byte a byte of its own, the low half first. The halves have a sign if the bytes do.
func (g *Graph) Unpack4(x *Tensor) *Tensor {
	sizes, last := g.byteSizes(x)
	sizes[last] = g.times(sizes[last], ir.StaticSize(2))
	g.checkSizes(append(slices.Clone(x.sizes), ir.StaticSize(2)))
	return g.withSizes(x.with(nibbles.Unpack(g.top, x.value, ir.I8, !x.elem.IsUnsigned()), nil), sizes)
}

// Pack4 is the inverse of [Graph.Unpack4]. It keeps the low 4 bits of each byte.
func (g *Graph) Pack4(x *Tensor) *Tensor {
	sizes, last := g.byteSizes(x)
	sizes[last] = g.simplify(affine.CeilDiv(g.top, sizes[last], ir.StaticSize(2)))
	return g.withSizes(x.with(nibbles.Pack(g.top, x.value), nil), sizes)
}

func (g *Graph) byteSizes(x *Tensor) (sizes []ir.Size, last int) {
	if signless(x.elem) != ir.I8 {
		g.failElem(x.elem)
	} else if x.Rank() == ir.MaxRank {
		g.failf("the operand must have fewer than %d axes", ir.MaxRank)
	}
	return slices.Clone(x.sizes), g.axis(-1, x.Rank())
}

// The blocks of GGUF's types Q4_0 and Q8_0 have so many integers, after a scale of so many bytes.
const BlockLength, ScaleBytes = 32, 2

// Dequantize returns the floats that such blocks stand for. The last axis of x is their bytes.
func (g *Graph) Dequantize(x *Tensor, bits int) *Tensor {
	if bits != 4 && bits != 8 {
		g.failf("the blocks must have 4 or 8 bits, not %d", bits)
	}
	sizes, last := g.byteSizes(x)
	blockBytes := ir.StaticSize(int64(ScaleBytes + BlockLength*bits/8))
	count := g.simplify(affine.FloorDiv(g.top, sizes[last], blockBytes))
	g.Require(sizes[last], arith.EQ, g.times(count, blockBytes), "the last axis must hold whole blocks")
	blocks := g.Reshape(x, append(sizes[:last:last], count, blockBytes))
	part := func(start int64, end ir.Size, elem *ir.Type) *Tensor {
		return g.Bitcast(g.Slice(blocks, -1, ir.StaticSize(start), end, 1), elem)
	}
	unsigned, wide := ir.UnsignedType(8), ir.UnsignedType(16)
	low, high := g.Cast(part(0, one, unsigned), wide), g.Cast(part(1, ir.StaticSize(2), unsigned), wide)
	scales := g.Cast(g.Bitcast(g.Apply(Or, low, g.Apply(ShiftLeft, high, Int(8))), ir.F16), ir.F32)

	integers := part(ScaleBytes, blockBytes, ir.I8)
	if bits == 4 {
		both := part(ScaleBytes, blockBytes, unsigned)
		halves := g.Concat(-1, g.Apply(And, both, Int(15)), g.Apply(ShiftRight, both, Int(4)))
		integers = g.Apply(Sub, g.Bitcast(halves, ir.I8), Int(8))
	}
	sizes[last] = g.times(count, ir.StaticSize(BlockLength))
	return g.Reshape(g.Apply(Mul, g.Cast(integers, ir.F32), scales), sizes)
}
