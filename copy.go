package kiln

import (
	"unsafe"

	"github.com/kiln/kiln/ir"
)

// copyArray copies the elements of one valid array to another of the same shape and element size.
func copyArray(to, from *array) {
	if to.count() == 0 {
		return
	}
	// The innermost dimensions that are contiguous on both sides move as one run.
	run, outer := 1, len(to.shape)
	for ; outer > 0; outer-- {
		d := outer - 1
		if to.shape[d] > 1 && (to.strides[d] != run || from.strides[d] != run) {
			break
		}
		run *= to.shape[d]
	}
	size := to.dtype.Size()
	copyRuns(to.first(), from.first(), to.shape[:outer], to.strides, from.strides, size, run*size)
}

// copyDense copies a's elements to row-major memory or, if inward, from it. The
// rank must be one that a program's type can have.
func copyDense(a *array, memory unsafe.Pointer, inward bool) {
	var strides [ir.MaxRank]int
	dense := array{dtype: a.dtype, data: memory, shape: a.shape, strides: strides[:len(a.shape)]}
	setRowMajor(dense.strides, a.shape)
	if inward {
		copyArray(a, &dense)
	} else {
		copyArray(&dense, a)
	}
}

func copyScalar(to, from unsafe.Pointer, bytes uintptr) {
	switch bytes {
	case 1:
		*(*uint8)(to) = *(*uint8)(from)
	case 2:
		*(*uint16)(to) = *(*uint16)(from)
	case 4:
		*(*uint32)(to) = *(*uint32)(from)
	default:
		*(*uint64)(to) = *(*uint64)(from)
	}
}

func copyRuns(to, from unsafe.Pointer, shape, toStrides, fromStrides []int, size, runBytes int) {
	if len(shape) == 0 {
		copy(unsafe.Slice((*byte)(to), runBytes), unsafe.Slice((*byte)(from), runBytes))
		return
	}
	toStep, fromStep := toStrides[0]*size, fromStrides[0]*size
	switch {
	case len(shape) == 1 && size == 4 && runBytes == 4:
		copyElements[uint32](to, from, shape[0], toStep, fromStep)
	case len(shape) == 1 && size == 8 && runBytes == 8:
		copyElements[uint64](to, from, shape[0], toStep, fromStep)
	default:
		for i := range shape[0] {
			copyRuns(unsafe.Add(to, i*toStep), unsafe.Add(from, i*fromStep), shape[1:], toStrides[1:], fromStrides[1:], size, runBytes)
		}
	}
}

func copyElements[T uint32 | uint64](to, from unsafe.Pointer, count, toStep, fromStep int) {
	for i := range count {
		*(*T)(unsafe.Add(to, i*toStep)) = *(*T)(unsafe.Add(from, i*fromStep))
	}
}
