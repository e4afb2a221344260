package kiln

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/ir"
)

// Dynamic stands in a shape for a size that is known only at run time.
const Dynamic = -1

// A Type describes a parameter or a result of a function: a scalar, a vector,
// a tensor or a memref.
type Type struct {
	mlir  *ir.Type
	dtype DType
	shape []int
	// strided says that the type is a memref with a layout, which gives strides.
	strided bool
	strides []int64
	// variable says that a size or a stride may be known only at run time.
	variable bool
}

// typeOf returns the Type for t, or false if no Value can stand for one of t's.
func typeOf(t *ir.Type) (Type, bool) {
	if def := t.Def(); def != nil && def.Lower != nil {
		t = def.Lower(t)
	}
	result := Type{mlir: t, dtype: dtypeFor(t.Elem()), shape: sizesOf(t.Shape())}
	ok := result.dtype != 0 && !t.IsUnranked()
	if ok && t.IsMemRef() && t.Layout() != nil {
		result.strided = true
		result.strides, _, ok = t.Strides()
	}
	result.variable = result.strided || slices.Contains(result.shape, Dynamic)
	return result, ok
}

func sizesOf(sizes []int64) []int {
	converted := make([]int, len(sizes))
	for i, size := range sizes {
		if converted[i] = int(size); size == ir.Dynamic {
			converted[i] = Dynamic
		}
	}
	return converted
}

// dtypeFor returns the element type that holds a scalar type in memory, or 0.
func dtypeFor(t *ir.Type) DType {
	switch {
	case t == ir.F16:
		return F16
	case t == ir.BF16:
		return BF16
	case t == ir.F32:
		return F32
	case t == ir.F64:
		return F64
	case !t.IsIntOrIndex():
		return 0
	case t.Bits() == 1:
		return Bool
	}
	for d := I8; d <= U64; d++ {
		if 8*d.Size() == t.Bits() && (d >= U8) == t.IsUnsigned() {
			return d
		}
	}
	return 0
}

// DType returns the type of the elements.
func (t Type) DType() DType { return t.dtype }

// Shape returns the size of each dimension, which may be [Dynamic].
func (t Type) Shape() []int { return slices.Clone(t.shape) }

// IsScalar reports whether t is a plain number, and not a tensor with no dimensions.
func (t Type) IsScalar() bool { return t.mlir != nil && t.mlir.IsScalar() }

// IsMemRef reports whether t is a memref: the only kind of argument that a function can change.
func (t Type) IsMemRef() bool { return t.mlir != nil && t.mlir.IsMemRef() }

// String returns the type as MLIR spells it.
func (t Type) String() string {
	if t.mlir == nil {
		return "none"
	}
	return t.mlir.String()
}

// Check returns an error unless v is a value of type t.
func (t Type) Check(v Value) error {
	if a := arrayOf(v); !t.holds(a) {
		return t.mismatch(a)
	}
	return nil
}

func (t *Type) holds(a *array) bool {
	if a.err != nil || len(a.shape) != len(t.shape) || a.dtype != t.dtype && dtypes[a.dtype].signless != dtypes[t.dtype].signless {
		return false
	}
	for i, size := range t.shape {
		if size != a.shape[i] && size != Dynamic {
			return false
		}
	}
	return true
}

func (t *Type) mismatch(a *array) error {
	if a.err != nil {
		return a.err
	}
	return fmt.Errorf("expected %v, but got %s", t, describe(a.shape, a.dtype))
}

// allowsLayoutOf reports whether a function can use a, which t holds, where it lies.
func (t *Type) allowsLayoutOf(a *array) bool {
	if !t.strided {
		return a.dense
	}
	for i, stride := range t.strides {
		if stride != ir.Dynamic && stride != int64(a.strides[i]) && a.shape[i] > 1 {
			return a.high == a.low
		}
	}
	return true
}

// checkDenseCopy returns an error unless t allows the layout of a dense copy of a.
func (t *Type) checkDenseCopy(a *array) error {
	for i, dense := len(t.strides)-1, 1; i >= 0; i-- {
		if stride := t.strides[i]; stride != ir.Dynamic && stride != int64(dense) && a.shape[i] > 1 {
			return fmt.Errorf("expected %v, but got the strides %v", t, a.strides)
		}
		dense *= a.shape[i]
	}
	return nil
}
