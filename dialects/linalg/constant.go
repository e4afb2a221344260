package linalg

import (
	"slices"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

// TransposeConstant returns the constant whose dimension i is dimension dims[i] of the given one.
func TransposeConstant(constant *ir.DenseAttr, dims []int) *ir.DenseAttr {
	from := constant.Type()
	shape, strides, fromStrides := make([]int64, len(dims)), make([]int64, len(dims)), ir.RowMajorStrides(from.Shape())
	for i, d := range dims {
		shape[i], strides[i] = from.Dim(d), fromStrides[d]
	}
	t := from.WithShape(shape...)
	moved := slices.DeleteFunc(slices.Clone(dims), func(d int) bool { return from.Dim(d) == 1 })
	if constant.IsSplat() || constant.Len() == 0 || slices.IsSorted(moved) {
		return constant.Reshape(t)
	}
	// Each matrix spans the dimension that is dense in the source, and the one that is dense in the result.
	row, column := slices.Index(dims, slices.Max(moved)), slices.Index(dims, moved[len(moved)-1])
	size, toStrides := int64(from.Elem().Bytes()), ir.RowMajorStrides(shape)
	m := matrixCopy{rows: shape[row], columns: shape[column], toStride: toStrides[row], fromStride: strides[column]}
	outer := slices.Clone(shape)
	outer[row], outer[column] = 1, 1
	data := make([]byte, len(constant.Data()))
	for point := range interp.Indices(outer) {
		to, source := data, constant.Data()
		for d, i := range point {
			to, source = to[i*toStrides[d]*size:], source[i*strides[d]*size:]
		}
		if row == column {
			copy(to, source[:m.rows*size])
		} else {
			m.transpose(to, source, size)
		}
	}
	return ir.Dense(t, data)
}

// matrixCopy moves element (r, c) from c * fromStride + r to r * toStride + c.
type matrixCopy struct{ rows, columns, toStride, fromStride int64 }

// transposeBand is the number of source lines that a transposition reads side by side.
// They all stay in the cache even if they fall into one of its sets.
const transposeBand = 8

// transposeBlock is the number of result lines that it fills together, so that those stay in the cache too.
const transposeBlock = 256

func (m matrixCopy) transpose(to, from []byte, size int64) {
	step := m.fromStride * size
	for top := int64(0); top < m.rows; top += transposeBlock {
		for left := int64(0); left < m.columns; left += transposeBand {
			width := min(transposeBand, m.columns-left) * size
			for r := top; r < min(top+transposeBlock, m.rows); r++ {
				gatherElements(to[(r*m.toStride+left)*size:][:width], from[left*step+r*size:], size, step)
			}
		}
	}
}

// gatherElements fills to with the elements that lie step bytes apart.
func gatherElements(to, from []byte, size, step int64) {
	for at := int64(0); len(to) > 0; to, at = to[size:], at+step {
		if size == 4 {
			*(*[4]byte)(to) = [4]byte(from[at:])
		} else {
			copy(to[:size], from[at:])
		}
	}
}
