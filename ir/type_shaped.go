package ir

import (
	"slices"
	"strconv"
)

// VectorType returns vector<shape x elem>.
func VectorType(elem *Type, shape ...int64) *Type {
	return Type{kind: KindVector, elem: elem, shape: shape}.shaped()
}

// TensorType returns tensor<shape x elem>. A size may be [Dynamic].
func TensorType(elem *Type, shape ...int64) *Type {
	return Type{kind: KindTensor, elem: elem, shape: shape}.shaped()
}

// MemRefType returns the dense row-major memref<shape x elem>. A size may be [Dynamic].
func MemRefType(elem *Type, shape ...int64) *Type {
	return Type{kind: KindMemRef, elem: elem, shape: shape}.shaped()
}

// StridedType returns memref<shape x elem, strided<strides, offset: offset>>.
func StridedType(elem *Type, shape, strides []int64, offset int64) *Type {
	layout := StridedAttr{Strides: slices.Clone(strides), Offset: offset}
	return Type{kind: KindMemRef, elem: elem, shape: shape, layout: layout}.shaped()
}

// shaped spells and interns a vector, tensor or memref type.
func (t Type) shaped() *Type {
	text := make([]byte, 0, 128)
	text = append(text, [...]string{KindVector: "vector<", KindTensor: "tensor<", KindMemRef: "memref<"}[t.kind]...)
	if t.unranked {
		text = append(text, "*x"...)
	}
	for i, size := range t.shape {
		if t.scalable>>i&1 != 0 {
			text = append(appendSize(append(text, '['), size), ']', 'x')
		} else {
			text = append(appendSize(text, size), 'x')
		}
	}
	text = append(text, t.elem.text...)
	if t.layout != nil {
		text = t.layout.appendTo(append(text, ", "...))
	}
	if t.extra != nil {
		text = appendElided(append(text, ", "...), t.extra)
	}
	return intern(append(text, '>'), t)
}

func appendSize(text []byte, size int64) []byte {
	if size == Dynamic {
		return append(text, '?')
	}
	return strconv.AppendInt(text, size, 10)
}

// IsVector reports whether t is a vector type.
func (t *Type) IsVector() bool { return t.kind == KindVector }

// IsTensor reports whether t is a tensor type, ranked or not.
func (t *Type) IsTensor() bool { return t.kind == KindTensor }

// IsMemRef reports whether t is a memref type, ranked or not.
func (t *Type) IsMemRef() bool { return t.kind == KindMemRef }

// IsShaped reports whether t is a vector, tensor or memref type.
func (t *Type) IsShaped() bool { return t.elem != nil }

// IsUnranked reports whether t is tensor<*x…> or memref<*x…>.
func (t *Type) IsUnranked() bool { return t.unranked }

// IsScalable reports whether t is a vector with a scalable dimension.
// Kiln reads and prints such types, but does not run them.
func (t *Type) IsScalable() bool { return t.scalable != 0 }

// Scalable returns the set of a vector's scalable dimensions, bit i for dimension i.
func (t *Type) Scalable() uint64 { return t.scalable }

// IsStatic reports whether t's rank and all its sizes are known.
func (t *Type) IsStatic() bool { return !t.unranked && !slices.Contains(t.shape, Dynamic) }

// Elem returns a shaped type's element type, and any other type itself.
func (t *Type) Elem() *Type {
	if t.elem == nil {
		return t
	}
	return t.elem
}

// Shape returns the sizes of a shaped type, and nothing for any other type.
func (t *Type) Shape() []int64 { return t.shape }

// Rank returns len(t.Shape()).
func (t *Type) Rank() int { return len(t.shape) }

// Dim returns size i, which may be [Dynamic].
func (t *Type) Dim(i int) int64 { return t.shape[i] }

// NumDynamic counts the dynamic sizes.
func (t *Type) NumDynamic() int {
	n := 0
	for _, size := range t.shape {
		if size == Dynamic {
			n++
		}
	}
	return n
}

// NumElements returns the product of the sizes, or [Dynamic].
func (t *Type) NumElements() int64 {
	if !t.IsStatic() {
		return Dynamic
	}
	n := int64(1)
	for _, size := range t.shape {
		n *= size
	}
	return n
}

// WithElem returns t with another element type. For a type that is not shaped, that is elem itself.
func (t *Type) WithElem(elem *Type) *Type {
	if t.elem == nil {
		return elem
	}
	if t.elem == elem {
		return t
	}
	changed := *t
	changed.elem = elem
	return changed.shaped()
}

// WithShape returns the ranked type of t's kind with other sizes. A memref loses its layout.
func (t *Type) WithShape(shape ...int64) *Type {
	return Type{kind: t.kind, elem: t.elem, shape: shape, extra: t.extra}.shaped()
}

// Unranked returns the tensor or memref type t without its shape.
func (t *Type) Unranked() *Type {
	return Type{kind: t.kind, elem: t.elem, unranked: true, extra: t.Space()}.shaped()
}

// WithScalable returns the vector type t with the given set of scalable dimensions.
func (t *Type) WithScalable(dims uint64) *Type {
	changed := *t
	changed.scalable = dims
	return changed.shaped()
}

// Layout returns a memref's layout: a [StridedAttr], an [*AffineMap], or nil for dense row-major.
func (t *Type) Layout() Attr { return t.layout }

// WithLayout returns the memref type t with another layout.
func (t *Type) WithLayout(layout Attr) *Type {
	if m, ok := layout.(*AffineMap); ok && m.IsIdentity() {
		layout = nil
	}
	changed := *t
	changed.layout = layout
	return changed.shaped()
}

// Space returns a memref's memory space, or nil for the default.
func (t *Type) Space() Attr {
	if t.kind != KindMemRef {
		return nil
	}
	return t.extra
}

// WithSpace returns the memref type t in another memory space.
func (t *Type) WithSpace(space Attr) *Type {
	if number, ok := space.(IntAttr); ok && number.Value == 0 {
		space = nil
	}
	return t.WithEncoding(space)
}

// WithEncoding returns the tensor type t with an encoding, which Kiln only carries along.
func (t *Type) WithEncoding(encoding Attr) *Type {
	if encoding == nil && t.extra == nil {
		return t
	}
	changed := *t
	changed.extra = encoding
	return changed.shaped()
}

// Strides returns a ranked memref's strides and offset in elements, each of
// which may be [Dynamic]. It fails for a layout map that is not linear.
func (t *Type) Strides() (strides []int64, offset int64, ok bool) {
	switch layout := t.layout.(type) {
	case StridedAttr:
		return layout.Strides, layout.Offset, true
	case *AffineMap:
		return layout.strides(t.shape)
	}
	return RowMajorStrides(t.shape), 0, !t.unranked
}

// RowMajorStrides returns the strides of a dense array of the given shape.
func RowMajorStrides(shape []int64) []int64 {
	strides := make([]int64, len(shape))
	stride := int64(1)
	for i := len(shape) - 1; i >= 0; i-- {
		strides[i] = stride
		stride = MulDynamic(stride, shape[i])
	}
	return strides
}

// MulDynamic multiplies two sizes, either of which may be [Dynamic].
func MulDynamic(a, b int64) int64 {
	if a == Dynamic || b == Dynamic {
		return Dynamic
	}
	return a * b
}

// AddDynamic adds two sizes, either of which may be [Dynamic].
func AddDynamic(a, b int64) int64 {
	if a == Dynamic || b == Dynamic {
		return Dynamic
	}
	return a + b
}

// CompatibleSizes reports whether two lists of sizes can be equal at run time.
func CompatibleSizes(a, b []int64) bool {
	return slices.EqualFunc(a, b, func(x, y int64) bool { return x == y || x == Dynamic || y == Dynamic })
}
