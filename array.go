package kiln

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"unsafe"
)

// An array is a [Tensor] without its Go type. Unless err is set, every element
// that its shape and strides reach lies inside its slice, which is what makes a
// kernel that stays inside its operands memory-safe.
type array struct {
	dtype   DType
	dense   bool     // row-major, without gaps
	key     shapeKey // 0 unless the array is valid, dense and all of its slice
	shape   []int
	strides []int
	offset  int // of the element whose indices are all zero
	// low and high bound the elements that are reached: low <= index < high.
	low, high int

	data   unsafe.Pointer
	length int
	// err says why the view is not valid. A call that is given the view reports it.
	err error
}

// maxElements keeps every size in bytes, and every sum of a few, from overflowing.
const maxElements = min(1<<56, math.MaxInt/16)

// elementCount returns the product of the sizes, or an error if there is no such array.
func elementCount(shape []int) (int, error) {
	count := 1
	for _, size := range shape {
		if size < 0 {
			return 0, fmt.Errorf("the shape %v has a negative size", slices.Clone(shape))
		}
		if size > maxElements/count {
			return 0, fmt.Errorf("the shape %v is too large", slices.Clone(shape))
		}
		count *= max(size, 1)
	}
	if slices.Contains(shape, 0) {
		return 0, nil
	}
	return count, nil
}

func denseArray(dtype DType, data unsafe.Pointer, length int, shape []int) array {
	rank := len(shape)
	sizes := make([]int, 2*rank)
	a := array{dtype: dtype, dense: true, shape: sizes[:rank:rank], strides: sizes[rank:], data: data, length: length}
	copy(a.shape, shape)
	setRowMajor(a.strides, shape)
	if a.high, a.err = elementCount(shape); a.err == nil && a.high != length {
		a.err = fmt.Errorf("the shape %v has %d elements, but the slice has %d", a.shape, a.high, length)
	}
	if a.err == nil {
		a.key = keyOf(dtype, shape)
	}
	return a
}

func setRowMajor(strides, shape []int) {
	for i, stride := len(shape)-1, 1; i >= 0; i-- {
		strides[i] = stride
		stride *= shape[i]
	}
}

func stridedArray(dtype DType, data unsafe.Pointer, length, offset int, shape, strides []int) array {
	a := array{dtype: dtype, shape: slices.Clone(shape), strides: slices.Clone(strides), offset: offset, data: data, length: length}
	if a.err = a.measure(); a.err == nil && a.dense {
		// The stride of a dimension of size 1 is arbitrary, and code may assume the usual one.
		setRowMajor(a.strides, a.shape)
	}
	return a
}

// measure sets dense, low and high, and checks that the view stays inside its slice.
func (a *array) measure() error {
	if len(a.strides) != len(a.shape) {
		return fmt.Errorf("the shape %v needs %d strides, but there are %d", a.shape, len(a.shape), len(a.strides))
	}
	count, err := elementCount(a.shape)
	if a.dense = true; err != nil || count == 0 {
		a.offset = 0
		return err
	}
	a.low, a.high = a.offset, a.offset+1
	inside := a.offset >= 0 && a.offset < a.length
	for i, denseStride := len(a.shape)-1, 1; i >= 0 && inside; i-- {
		steps, stride := a.shape[i]-1, a.strides[i]
		if steps == 0 {
			continue
		}
		inside = stride <= a.length/steps && stride >= -a.length/steps
		a.low, a.high = a.low+min(0, steps*stride), a.high+max(0, steps*stride)
		inside = inside && a.low >= 0 && a.high <= a.length
		a.dense = a.dense && stride == denseStride
		denseStride *= a.shape[i]
	}
	if !inside {
		return fmt.Errorf("the shape %v with strides %v and offset %d reaches outside a slice of %d elements", a.shape, a.strides, a.offset, a.length)
	}
	return nil
}

// count returns the number of elements of a valid array.
func (a *array) count() int {
	count := 1
	for _, size := range a.shape {
		count *= size
	}
	return count
}

// at returns the address of an element of the slice.
func (a *array) at(index int) unsafe.Pointer { return unsafe.Add(a.data, index*dtypes[a.dtype].size) }

// first returns the address of the element whose indices are all zero.
func (a *array) first() unsafe.Pointer { return a.at(a.offset) }

// overlaps reports whether the memory that a spans meets the memory that b spans.
func (a *array) overlaps(b *array) bool {
	aSize, bSize := dtypes[a.dtype].size, dtypes[b.dtype].size
	aStart, bStart := uintptr(a.data)+uintptr(a.low*aSize), uintptr(b.data)+uintptr(b.low*bSize)
	aEnd, bEnd := uintptr(a.data)+uintptr(a.high*aSize), uintptr(b.data)+uintptr(b.high*bSize)
	return max(aStart, bStart) < min(aEnd, bEnd)
}

// describe spells a shape and an element type as MLIR does: 8x?xf32.
func describe(shape []int, dtype DType) string {
	var text []byte
	for _, size := range shape {
		if size == Dynamic {
			text = append(text, "?x"...)
		} else {
			text = append(strconv.AppendInt(text, int64(size), 10), 'x')
		}
	}
	return string(text) + dtype.String()
}
