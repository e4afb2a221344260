package kiln

import (
	"unsafe"

	"github.com/kiln/kiln/jit"
)

const (
	// cacheLine is the alignment of new tensors, so that no vector load straddles two lines.
	cacheLine = 64
	// probeThreshold is the size from which an allocation is first tried on the system.
	probeThreshold = 64 << 20
)

// newArray returns a dense array of zeros on the Go heap. Go cannot recover
// from running out of memory, so a large size is first tried on the system.
func newArray(dtype DType, shape []int) array {
	count, err := elementCount(shape)
	size := count * dtype.Size()
	if err == nil && size >= probeThreshold {
		err = jit.Probe(size + probeThreshold)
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
