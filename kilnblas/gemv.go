package kilnblas

import (
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas"

	"github.com/kiln/kiln"
)

// smallGemv is the number of matrix elements below which gonum's Gemv is as fast.
const smallGemv = 4096

// The pools hold pointers to slices, for contiguous copies of vectors.
var (
	float32Buffers = sync.Pool{New: func() any { return new([]float32) }}
	float64Buffers = sync.Pool{New: func() any { return new([]float64) }}
)

// gemv computes y as a matrix of one row, and reports whether it took the call.
// If not, it has changed nothing.
func gemv[T kiln.Float](tA blas.Transpose, m, n int, alpha T, a []T, lda int, x vector[T], beta T, y vector[T], buffers *sync.Pool) bool {
	lenX, lenY, tB := n, m, blas.Trans
	if tA != blas.NoTrans {
		lenX, lenY, tB = m, n, blas.NoTrans
	}
	if !isTranspose(tA) || !x.holds(lenX) || !y.holds(lenY) {
		return false
	}
	rowX, rowY := x.data, y.data
	if x.inc != 1 || y.inc != 1 {
		buffer := buffers.Get().(*[]T)
		defer buffers.Put(buffer)
		*buffer = slices.Grow((*buffer)[:0], lenX+lenY)[:lenX+lenY]
		rowX, rowY = x.gather((*buffer)[:lenX]), y.gather((*buffer)[lenX:])
	}
	if !gemm(blas.NoTrans, tB, 1, lenY, lenX, alpha, rowX, lenX, a, lda, beta, rowY, lenY) {
		return false
	}
	y.scatter(rowY)
	return true
}

// A vector has its elements inc apart. If inc is negative, the last comes first in data.
type vector[T kiln.Float] struct {
	data []T
	inc  int
}

func (v vector[T]) holds(n int) bool {
	if n < 1 || len(v.data) == 0 || v.inc == 0 {
		return false
	}
	steps := (len(v.data) - 1) / v.inc
	return n-1 <= max(steps, -steps)
}

func (v vector[T]) first(n int) int { return max(0, (1-n)*v.inc) }

// gather returns the elements side by side: where they are if they lie so, or else in room.
func (v vector[T]) gather(room []T) []T {
	if v.inc == 1 {
		return v.data
	}
	at := v.first(len(room))
	for i := range room {
		room[i] = v.data[at]
		at += v.inc
	}
	return room
}

// scatter stores what gather returned.
func (v vector[T]) scatter(elements []T) {
	if v.inc == 1 {
		return
	}
	at := v.first(len(elements))
	for _, x := range elements {
		v.data[at] = x
		at += v.inc
	}
}
