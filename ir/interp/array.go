package interp

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/kiln/kiln/internal/bounds"
	"github.com/kiln/kiln/ir"
)

// Array is a strided view of a buffer. A vector or tensor is dense and row-major,
// with no offset, and is not written once it is a result: see [Compiler.Writable].
// The slices are shared between arrays, and must not be changed.
type Array struct {
	Elem    *ir.Type
	Shape   []int64
	Strides []int64 // in elements
	Offset  int64   // in elements
	Buffer  *Buffer
}

// NewArray returns a dense array of zeros. It keeps the shape.
func NewArray(elem *ir.Type, shape ...int64) *Array {
	size := ElemBytes(elem)
	for _, n := range shape {
		if n < 0 {
			Failf("cannot make an array with the negative size %d", n)
		}
		if n > 0 && size > maxBufferBytes/n && !slices.Contains(shape, 0) {
			Failf("is out of memory: cannot allocate %v elements of %s", shape, elem)
		}
		size *= n
	}
	return ArrayOf(make([]byte, size), elem, shape...)
}

// ArrayOf returns the dense array that is stored, little-endian, in data. It keeps the data and the shape.
func ArrayOf(data []byte, elem *ir.Type, shape ...int64) *Array {
	both := &struct {
		Array
		Buffer
	}{Array{Elem: elem, Shape: shape, Strides: rowMajor(shape)}, Buffer{Data: data}}
	both.Array.Buffer = &both.Buffer
	return &both.Array
}

var unitStride = []int64{1}

func rowMajor(shape []int64) []int64 {
	if len(shape) == 1 {
		return unitStride
	}
	strides, stride := make([]int64, len(shape)), int64(1)
	for i := len(shape) - 1; i >= 0; i-- {
		strides[i], stride = stride, stride*shape[i]
	}
	return strides
}

// ElemBytes returns the room that one element of type t takes in a buffer.
func ElemBytes(t *ir.Type) int64 {
	switch {
	case t.IsScalar():
		return int64(t.Bytes())
	case t.IsVector():
		return t.NumElements() * int64(t.Elem().Bytes())
	}
	return 8
}

// Len returns the number of elements.
func (a *Array) Len() int64 {
	n := int64(1)
	for _, size := range a.Shape {
		n *= size
	}
	return n
}

// At returns the element at a position, which counts elements from the start of the
// buffer. In a vector or tensor, that is the element's rank in row-major order.
func (a *Array) At(position int64) Value {
	switch t := a.Elem; {
	case t == ir.F32:
		return Value{Bits: uint64(binary.LittleEndian.Uint32(a.Buffer.Bytes(4*position, 4)))}
	case t.IsScalar():
		size := int64(t.Bytes())
		return Decode(t, a.Buffer.Bytes(position*size, size))
	case t.IsVector():
		size := ElemBytes(t)
		return Value{Array: ArrayOf(slices.Clone(a.Buffer.Bytes(position*size, size)), t.Elem(), t.Shape()...)}
	}
	word := binary.LittleEndian.Uint64(a.Buffer.Bytes(8*position, 8))
	return Value{word, a.Buffer.arrays[position]}
}

// Set changes the element at a position: see [Array.At].
func (a *Array) Set(position int64, v Value) {
	switch t := a.Elem; {
	case t == ir.F32:
		binary.LittleEndian.PutUint32(a.Buffer.Bytes(4*position, 4), uint32(v.Bits))
	case t.IsScalar():
		size := int64(t.Bytes())
		Encode(t, a.Buffer.Bytes(position*size, size), v)
	case t.IsVector():
		size := ElemBytes(t)
		copy(a.Buffer.Bytes(position*size, size), v.Array.Buffer.Data)
	default:
		binary.LittleEndian.PutUint64(a.Buffer.Bytes(8*position, 8), v.Bits)
		if a.Buffer.arrays == nil {
			a.Buffer.arrays = map[int64]*Array{}
		}
		a.Buffer.arrays[position] = v.Array
	}
}

// Decode reads a scalar of type t from the front of data.
func Decode(t *ir.Type, data []byte) Value {
	var bits uint64
	switch t.Bytes() {
	case 1:
		bits = uint64(data[0])
	case 2:
		bits = uint64(binary.LittleEndian.Uint16(data))
	case 4:
		bits = uint64(binary.LittleEndian.Uint32(data))
	default:
		bits = binary.LittleEndian.Uint64(data)
	}
	if t.IsFloat() {
		return Value{Bits: bits}
	}
	return Int(ir.WrapInt(t, int64(bits)))
}

// Encode writes a scalar of type t to the front of data.
func Encode(t *ir.Type, data []byte, v Value) {
	switch t.Bytes() {
	case 1:
		data[0] = byte(v.Bits)
	case 2:
		binary.LittleEndian.PutUint16(data, uint16(v.Bits))
	case 4:
		binary.LittleEndian.PutUint32(data, uint32(v.Bits))
	default:
		binary.LittleEndian.PutUint64(data, v.Bits)
	}
}

// Position returns where the element with the given indices lies. It fails if one is out of bounds.
func (a *Array) Position(indices ...int64) int64 {
	position := a.Offset
	for d, i := range indices {
		position += a.step(d, i)
	}
	return position
}

func (a *Array) step(d int, i int64) int64 {
	if uint64(i) >= uint64(a.Shape[d]) {
		Failf("is out of bounds: index %d in dimension %d of size %d", i, d, a.Shape[d])
	}
	return i * a.Strides[d]
}

// Load returns the element with the given indices.
func (a *Array) Load(indices ...int64) Value { return a.At(a.Position(indices...)) }

// Store changes the element with the given indices.
func (a *Array) Store(v Value, indices ...int64) { a.Set(a.Position(indices...), v) }

// Indices visits each point of a shape in row-major order. It reuses the slice.
func Indices(shape []int64) iter.Seq[[]int64] {
	return func(yield func([]int64) bool) {
		if slices.ContainsFunc(shape, func(n int64) bool { return n <= 0 }) {
			return
		}
		for point := make([]int64, len(shape)); yield(point); {
			d := len(shape) - 1
			for ; d >= 0 && point[d] == shape[d]-1; d-- {
				point[d] = 0
			}
			if d < 0 {
				return
			}
			point[d]++
		}
	}
}

// Slice returns a view of the same rank. It fails unless the view lies within a.
func (a *Array) Slice(offsets, sizes, strides []int64) *Array {
	view := &Array{a.Elem, sizes, make([]int64, len(sizes)), a.Offset, a.Buffer}
	for d, size := range sizes {
		if !bounds.SliceFits(offsets[d], size, strides[d], a.Shape[d]) {
			Failf("is out of bounds: offset %d, size %d and stride %d in dimension %d of size %d", offsets[d], size, strides[d], d, a.Shape[d])
		}
		view.Offset += offsets[d] * a.Strides[d]
		view.Strides[d] = strides[d] * a.Strides[d]
	}
	return view
}

// Reshape returns the dense array a with another shape, in the same buffer.
func (a *Array) Reshape(shape ...int64) *Array {
	view := &Array{a.Elem, shape, rowMajor(shape), a.Offset, a.Buffer}
	if view.Len() != a.Len() || slices.ContainsFunc(shape, func(n int64) bool { return n < 0 }) {
		Failf("cannot reshape %v to %v", a.Shape, shape)
	}
	return view
}

// Clone returns a dense copy.
func (a *Array) Clone() *Array {
	clone := NewArray(a.Elem, a.Shape...)
	clone.CopyFrom(a)
	return clone
}

// CopyFrom sets each element to that of source, which must have the same shape.
func (a *Array) CopyFrom(source *Array) {
	if !slices.Equal(a.Shape, source.Shape) {
		Failf("has mismatched shapes: %v and %v", source.Shape, a.Shape)
	}
	if a.Len() == 0 {
		return
	}
	if a.Buffer == source.Buffer {
		source = source.Clone()
	}
	// The innermost dimensions that are dense on both sides move as one run of bytes.
	outer, run, size := len(a.Shape), int64(1), ElemBytes(a.Elem)
	for source.Buffer.arrays == nil && outer > 0 && a.Strides[outer-1] == run && source.Strides[outer-1] == run {
		outer--
		run *= a.Shape[outer]
	}
	for point := range Indices(a.Shape[:outer]) {
		if to, from := a.Position(point...), source.Position(point...); run == 1 {
			a.Set(to, source.At(from))
		} else {
			copy(a.Buffer.Bytes(to*size, run*size), source.Buffer.Bytes(from*size, run*size))
		}
	}
}

// Fill sets every element to v.
func (a *Array) Fill(v Value) {
	for point := range Indices(a.Shape) {
		a.Store(v, point...)
	}
}

// Share keeps [Compiler.Writable] from ever reusing a's buffer, and returns a.
// A meaning calls it on a tensor that it keeps, or hands out more than once.
func (a *Array) Share() *Array {
	a.Buffer.shared = true
	return a
}
