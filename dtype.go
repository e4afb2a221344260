package kiln

import (
	"math/bits"
	"strconv"

	"github.com/kiln/kiln/ir"
)

// DType is the type of a tensor's elements.
type DType uint8

// The element types. MLIR's integers have no sign, so a parameter of type i8
// takes I8 or U8, and so on. MLIR's i1 is Bool, and its index is I64.
const (
	Bool DType = iota + 1
	I8
	I16
	I32
	I64
	U8
	U16
	U32
	U64
	F16
	BF16
	F32
	F64
)

var dtypes = [...]struct {
	name     string
	size     int
	signless DType
	view     func(array) Value
}{
	Bool: {"i1", 1, Bool, wrap[bool]},
	I8:   {"i8", 1, I8, wrap[int8]},
	I16:  {"i16", 2, I16, wrap[int16]},
	I32:  {"i32", 4, I32, wrap[int32]},
	I64:  {"i64", 8, I64, wrap[int64]},
	U8:   {"ui8", 1, I8, wrap[uint8]},
	U16:  {"ui16", 2, I16, wrap[uint16]},
	U32:  {"ui32", 4, I32, wrap[uint32]},
	U64:  {"ui64", 8, I64, wrap[uint64]},
	F16:  {"f16", 2, F16, wrap[Float16]},
	BF16: {"bf16", 2, BF16, wrap[BFloat16]},
	F32:  {"f32", 4, F32, wrap[float32]},
	F64:  {"f64", 8, F64, wrap[float64]},
}

func (d DType) valid() bool { return d >= Bool && d <= F64 }

// String returns the type as MLIR spells it.
func (d DType) String() string {
	if !d.valid() {
		return "DType(" + strconv.Itoa(int(d)) + ")"
	}
	return dtypes[d].name
}

// Size returns the size of an element in bytes.
func (d DType) Size() int {
	if !d.valid() {
		return 0
	}
	return dtypes[d].size
}

// Element lists the Go types that a [Tensor] can hold.
type Element interface {
	bool | int | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | Float16 | BFloat16 | float32 | float64
}

func dtypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *bool:
		return Bool
	case *int:
		if bits.UintSize == 32 {
			return I32
		}
		return I64
	case *int8:
		return I8
	case *int16:
		return I16
	case *int32:
		return I32
	case *int64:
		return I64
	case *uint8:
		return U8
	case *uint16:
		return U16
	case *uint32:
		return U32
	case *uint64:
		return U64
	case *Float16:
		return F16
	case *BFloat16:
		return BF16
	case *float32:
		return F32
	}
	return F64
}

// Float16 holds the bits of an IEEE 754 half-precision number. A conversion such
// as Float16(1) sets those bits; for the number 1, use [ToFloat16].
type Float16 uint16

// ToFloat16 rounds x to the nearest Float16.
func ToFloat16(x float32) Float16 { return Float16(ir.FloatToBits(ir.F16, float64(x))) }

// Float32 returns the number's value.
func (h Float16) Float32() float32 { return float32(ir.FloatFromBits(ir.F16, uint64(h))) }

// String returns the number's value, and not its bits.
func (h Float16) String() string { return strconv.FormatFloat(float64(h.Float32()), 'g', -1, 32) }

// BFloat16 holds the upper half of the bits of a float32. [ToBFloat16] makes one from a number.
type BFloat16 uint16

// ToBFloat16 rounds x to the nearest BFloat16.
func ToBFloat16(x float32) BFloat16 { return BFloat16(ir.FloatToBits(ir.BF16, float64(x))) }

// Float32 returns the number's value.
func (h BFloat16) Float32() float32 { return float32(ir.FloatFromBits(ir.BF16, uint64(h))) }

// String returns the number's value, and not its bits.
func (h BFloat16) String() string { return strconv.FormatFloat(float64(h.Float32()), 'g', -1, 32) }
