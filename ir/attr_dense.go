package ir

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"
)

// DenseAttr is a constant tensor or vector. Its elements are stored row-major
// and little-endian, [Type.Bytes] each. A splat stores one, whatever its shape.
type DenseAttr struct {
	typ  *Type
	blob *Blob
}

// Blob is the storage of a [DenseAttr], shared between its reshapes. A blob with
// a Name is a resource: the text refers to it as dense_resource<Name>, and gives
// its Data at the end of the file, or not at all.
type Blob struct {
	Name      string
	Alignment uint32
	Data      []byte

	deferred *deferred // in place of Data
	hashOnce sync.Once
	hash     uint64

	rangeOnce       sync.Once
	least, greatest int8
}

// Dense returns the constant of the static type t. Data holds either every
// element or a single one, and is not copied: it must not change afterwards.
func Dense(t *Type, data []byte) *DenseAttr { return &DenseAttr{t, &Blob{Data: data}} }

// DenseResource returns the constant of the static type t that is stored in blob.
func DenseResource(t *Type, blob *Blob) *DenseAttr { return &DenseAttr{t, blob} }

// Splat returns the constant of the static type t whose every element is the [IntAttr] or [FloatAttr] value.
func Splat(t *Type, value Attr) *DenseAttr {
	if number, ok := value.(IntAttr); ok {
		return DenseFromBits(t, []uint64{uint64(number.Value)})
	}
	return DenseFromBits(t, []uint64{value.(FloatAttr).Bits})
}

// DenseFromBits returns the constant of the static type t from its elements' encodings, or from a single one.
func DenseFromBits(t *Type, elements []uint64) *DenseAttr {
	mask := ^uint64(0) >> max(64-t.elem.width, 0)
	if len(elements) > 1 && !slices.ContainsFunc(elements, func(e uint64) bool { return (e^elements[0])&mask != 0 }) {
		elements = elements[:1]
	}
	size := t.elem.Bytes()
	data := make([]byte, 0, len(elements)*size+8)
	for _, bits := range elements {
		data = binary.LittleEndian.AppendUint64(data, bits&mask)[:len(data)+size]
	}
	return Dense(t, data)
}

// Type returns the constant's type.
func (a *DenseAttr) Type() *Type { return a.typ }

// Len returns the number of elements.
func (a *DenseAttr) Len() int64 { return a.typ.NumElements() }

// HasData reports whether the elements are known. Those of an elided resource are not.
func (a *DenseAttr) HasData() bool {
	return len(a.blob.Data) > 0 || a.blob.deferred != nil || a.Len() == 0
}

// IsSplat reports whether one stored element stands for all.
func (a *DenseAttr) IsSplat() bool { return len(a.blob.Data) == a.typ.elem.Bytes() }

// Reshape returns the same elements, without a copy, as the type t of the same element width and count.
func (a *DenseAttr) Reshape(t *Type) *DenseAttr { return &DenseAttr{t, a.blob} }

// Bits returns the encoding of element i, zero-extended.
func (a *DenseAttr) Bits(i int64) uint64 {
	data, size := a.Data(), a.typ.elem.Bytes()
	if len(data) != size {
		data = data[i*int64(size):]
	}
	switch size {
	case 1:
		return uint64(data[0])
	case 2:
		return uint64(binary.LittleEndian.Uint16(data))
	case 4:
		return uint64(binary.LittleEndian.Uint32(data))
	}
	return binary.LittleEndian.Uint64(data)
}

// Int returns element i of an integer constant, extended as in [IntAttr].
func (a *DenseAttr) Int(i int64) int64 { return WrapInt(a.typ.elem, int64(a.Bits(i))) }

// Float returns element i of a float constant.
func (a *DenseAttr) Float(i int64) float64 { return FloatFromBits(a.typ.elem, a.Bits(i)) }

// At returns element i as an [IntAttr] or [FloatAttr].
func (a *DenseAttr) At(i int64) Attr {
	if a.typ.elem.IsFloat() {
		return FloatAttr{a.typ.elem, a.Bits(i)}
	}
	return IntAttr{a.typ.elem, a.Int(i)}
}

func (a *DenseAttr) equal(b *DenseAttr) bool { return a.typ == b.typ && a.storesSame(b) }

func (a *DenseAttr) storesSame(b *DenseAttr) (same bool) {
	x, y := a.derivation(), b.derivation()
	switch {
	case a.blob == b.blob:
		return true
	case a.blob.Name != b.blob.Name || a.Hash() != b.Hash():
		return false
	case x != nil && y != nil:
		return x.name == y.name && x.source.storesSame(y.source)
	}
	a.Read(func(first []byte) {
		b.Read(func(second []byte) { same = bytes.Equal(first, second) })
	})
	return same
}

// hexThreshold is the number of elements above which a constant prints as one hex string.
const hexThreshold = 100

func (a *DenseAttr) appendTo(text []byte) []byte {
	return append(append(a.appendUntyped(text), " : "...), a.typ.text...)
}

func (a *DenseAttr) appendUntyped(text []byte) []byte {
	if a.blob.Name != "" {
		return append(appendName(append(text, "dense_resource<"...), a.blob.Name), '>')
	}
	text = append(text, "dense<"...)
	switch elem := a.typ.elem; {
	case a.IsSplat():
		text = a.appendElement(text, 0)
	case a.Len() > hexThreshold && elem.width == 8*elem.Bytes():
		a.Read(func(data []byte) { text = append(appendHex(append(text, `"0x`...), data), '"') })
	case a.Len() > 0:
		text = a.appendNested(text, a.typ.shape, 0)
	}
	return append(text, '>')
}

// appendNested appends the subarray of the given shape that has the given position among its like.
func (a *DenseAttr) appendNested(text []byte, shape []int64, position int64) []byte {
	if len(shape) == 0 {
		return a.appendElement(text, position)
	}
	text = append(text, '[')
	for i := range shape[0] {
		text = a.appendNested(appendComma(text, int(i)), shape[1:], position*shape[0]+i)
	}
	return append(text, ']')
}

func (a *DenseAttr) appendElement(text []byte, i int64) []byte {
	if a.typ.elem.IsFloat() {
		return appendFloat(text, a.typ.elem, a.Bits(i))
	}
	return appendInt(text, a.typ.elem, a.Int(i))
}

func appendHex(text, data []byte) []byte {
	text = slices.Grow(text, 2*len(data))
	for _, b := range data {
		text = append(text, hexDigits[b>>4], hexDigits[b&15])
	}
	return text
}
