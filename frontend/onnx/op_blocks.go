package onnx

import (
	"slices"

	"github.com/kiln/kiln/frontend/graph"
	"github.com/kiln/kiln/ir"
)

// blockedWeights are integers of a few bits, with a scale and a zero point for each block of a row.
type blockedWeights struct {
	rows, blocks, size, bits int64
}

// matMulNBits multiplies by the transpose of such weights. Its highest accuracy level lets the other factor be bytes too.
func matMulNBits(n *node) tensor {
	const inBytes = 4
	x, depth := n.ranked(0, 1, ir.MaxRank), n.count("K")
	w := blockedWeights{rows: n.count("N"), size: n.count("block_size"), bits: n.int("bits", 4)}
	w.blocks = (depth + w.size - 1) / w.size
	n.require(slices.Contains([]int64{2, 4, 8}, w.bits) && w.size*w.bits%8 == 0, "its blocks of %d elements of %d bits are not supported", w.size, w.bits)
	n.require(!n.has(4), "its input g_idx is not supported")
	n.requireEqual(n.Size(x, -1), sizeOf(depth), "the last axis of its first input must have the size K")

	perBlock := func(x tensor) tensor { return n.SwapLast(n.reshaped(x, sizeOf(w.rows), sizeOf(w.blocks))) }
	matrix := graph.Blocks{Scales: perBlock(n.x(2))}
	if matrix.Integers, matrix.Zeros = n.centredWeights(w); matrix.Zeros != nil {
		matrix.Zeros = perBlock(matrix.Zeros)
	}
	padded := n.PadAxis(n.widened(x), x.Rank()-1, sizeOf(0), sizeOf(w.blocks*w.size-depth), num(0))
	y := n.BlockProduct(padded, matrix, n.int("accuracy_level", 0) == inBytes)
	return n.Cast(n.plusInput(y, 5), x.Elem())
}

// fields are rows of packed integers, each of which starts at a byte.
type fields struct {
	data           []byte
	rowBytes, bits int64
}

// fields reads a constant input whose rows are so many integers long.
func (n *node) fields(i int, w blockedWeights, length int64) fields {
	c, rowBytes := n.value(i).known, (length*w.bits+7)/8
	n.require(c != nil && c.Elem == unsignedByte && c.len() == w.rows*rowBytes, "its input %d must be a constant of %d rows of %d bytes", i, w.rows, rowBytes)
	return fields{c.Data, rowBytes, w.bits}
}

// column gives one position of some rows, from the first on.
func (f fields) column(to []byte, first, at int64) {
	from, shift, mask := first*f.rowBytes+at*f.bits/8, at*f.bits&7, byte(1<<f.bits-1)
	for i := range to {
		to[i] = f.data[from] >> shift & mask
		from += f.rowBytes
	}
}

// centredWeights returns them as bytes of the shape [blocks, size, rows], less their zero points. The compiler packs
// those as tightly as their range allows. Zero points that a byte might not have room for are returned instead.
func (n *node) centredWeights(w blockedWeights) (weights, zero tensor) {
	// A cache line of rows at a time, since they change places with the columns.
	const band = 64
	elements, elem, centres := n.fields(1, w, w.blocks*w.size), ir.I8, slices.Repeat([]byte{1 << (w.bits - 1)}, band)
	var points fields
	if n.has(3) && w.bits < 8 && !n.x(3).Elem().IsFloat() {
		points = n.fields(3, w, w.blocks)
	} else if n.has(3) {
		zero, elem = n.x(3), unsignedByte
		clear(centres)
	}
	data := make([]byte, w.blocks*w.size*w.rows)
	for first := int64(0); first < w.rows; first += band {
		centres := centres[:min(band, w.rows-first)]
		for k := range w.blocks * w.size {
			if points.data != nil && k%w.size == 0 {
				points.column(centres, first, k/w.size)
			}
			line := data[k*w.rows+first:][:len(centres)]
			elements.column(line, first, k)
			for i, centre := range centres {
				line[i] -= centre
			}
		}
	}
	return n.Borrow(elem, []int64{w.blocks, w.size, w.rows}, data), zero
}

// gatherBlocks picks rows of a table that has a scale for each block of a row, and dequantizes only those.
func gatherBlocks(n *node) tensor {
	rank, size, bits := n.x(0).Rank(), n.int("block_size", 128), n.int("bits", 4)
	along, blocked := n.axis(n.int("gather_axis", 0), rank), n.axis(n.int("quantize_axis", 1), rank)
	isBytes := !n.value(0).hasHalfBytes()
	n.require(along != blocked && (!isBytes || blocked == rank-1), "its blocks must lie across the axis that it gathers, and for bytes along the last")
	n.require(size > 0 && size <= 1<<24 && slices.Contains([]int64{4, 8}, bits), "its blocks of %d elements of %d bits are not supported", size, bits)
	positions := n.indices(1, n.Size(n.x(0), along))
	rows := func(i int) tensor { return n.Gather(n.ranked(i, rank, rank), positions, along) }
	integers := func(i int) tensor {
		if isBytes && bits == 4 {
			return n.Unpack4(rows(i))
		}
		return rows(i)
	}
	x, scales := n.Cast(integers(0), ir.I32), rows(2)
	if blocked > along {
		blocked += x.Rank() - rank
	}
	spread := func(p tensor) tensor { return n.forEachOfBlock(p, x, blocked, size) }
	if n.has(3) {
		x = n.sub(x, n.Cast(spread(integers(3)), ir.I32))
	} else if isBytes {
		x = n.sub(x, integer(1<<(bits-1)))
	}
	return n.Cast(n.mul(n.Cast(x, floatFor(scales.Elem())), n.widened(spread(scales))), scales.Elem())
}
