package kiln

import (
	"fmt"
	"unsafe"

	"github.com/kiln/kiln/internal/memory"
)

// cacheLine is the alignment of new tensors, so that no vector load straddles two lines.
const cacheLine = 64

// newArray returns a dense array of zeros on the Go heap.
func newArray(dtype DType, shape []int) array {
	count, err := elementCount(shape)
	size := count * dtype.Size()
	if err == nil && !memory.Available(int64(size)) {
		err = fmt.Errorf("%w: cannot allocate %d bytes", ErrOutOfMemory, size)
	}
	if err != nil {
		a := denseArray(dtype, nil, 0, shape)
		a.err = err
		return a
	}
	padding := 0
	if size > cacheLine {
		padding = cacheLine - 8
	}
	data := unsafe.Pointer(unsafe.SliceData(make([]uint64, (size+padding+7)/8)))
	if padding > 0 {
		data = unsafe.Add(data, -uintptr(data)%cacheLine)
	}
	return denseArray(dtype, data, count, shape)
}
