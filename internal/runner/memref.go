package runner

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/kiln/kiln/ir"
)

// MemrefElem returns the element type that a function such as printMemrefF32 prints, or nil for any other name.
func MemrefElem(name string) *ir.Type {
	suffix, ok := strings.CutPrefix(name, "printMemref")
	if ok && suffix == "Ind" {
		return ir.Index
	}
	for _, t := range [...]*ir.Type{ir.I8, ir.I16, ir.I32, ir.I64, ir.F16, ir.BF16, ir.F32, ir.F64} {
		if ok && suffix == strings.ToUpper(t.String()) {
			return t
		}
	}
	return nil
}

// Memref is what printMemrefF32 and its kin print.
type Memref struct {
	Elem           *ir.Type
	Base           uint64
	Offset         int64
	Sizes, Strides []int64
	// At returns the encoding of the element that lies position elements after Base.
	At func(position int64) uint64
}

// readDescriptor reads the arguments (rank, descriptor). A descriptor holds two
// pointers, of which the second is the base, then the offset, sizes and strides.
func readDescriptor(elem *ir.Type, args Args) Memref {
	rank, size := int64(args.Ints[0]), int64(elem.Bytes())
	descriptor := args.Memory(args.Ints[1], 8*(3+2*rank))
	words := make([]int64, 3+2*rank)
	for i := range words {
		words[i] = int64(binary.LittleEndian.Uint64(descriptor[8*i:]))
	}
	return Memref{elem, uint64(words[1]), words[2], words[3 : 3+rank], words[3+rank:], func(position int64) uint64 {
		var word [8]byte
		copy(word[:], args.Memory(uint64(words[1]+position*size), size))
		return binary.LittleEndian.Uint64(word[:])
	}}
}

// Append appends a line that describes the memref, and then its elements.
func (m Memref) Append(text []byte) []byte {
	text = strconv.AppendUint(append(text, "Unranked Memref base@ = 0x"...), m.Base, 16)
	text = strconv.AppendInt(append(text, " rank = "...), int64(len(m.Sizes)), 10)
	text = strconv.AppendInt(append(text, " offset = "...), m.Offset, 10)
	text = appendInts(append(text, " sizes = "...), m.Sizes)
	text = appendInts(append(text, " strides = "...), m.Strides)
	text = append(text, " data = \n"...)
	if len(m.Sizes) == 0 {
		return append(m.appendFrom(append(text, '['), 0, m.Offset), "]\n"...)
	}
	return append(m.appendFrom(text, 0, m.Offset), '\n')
}

func appendInts(text []byte, ints []int64) []byte {
	text = append(text, '[')
	for i, n := range ints {
		if i > 0 {
			text = append(text, ", "...)
		}
		text = strconv.AppendInt(text, n, 10)
	}
	return append(text, ']')
}

// appendFrom appends the part, in dimensions d and up, that starts at a position.
func (m Memref) appendFrom(text []byte, d int, position int64) []byte {
	if d == len(m.Sizes) {
		if m.Elem == ir.I8 {
			return append(text, byte(m.At(position))) // C++ streams take an int8_t for a character
		}
		return AppendScalar(text, m.Elem, m.At(position))
	}
	text = append(text, '[')
	for i := range m.Sizes[d] {
		if i > 0 {
			if text = append(text, ", "...); d < len(m.Sizes)-1 {
				text = append(text, '\n')
			}
			text = append(text, strings.Repeat(" ", d+1)...)
		}
		text = m.appendFrom(text, d+1, position+i*m.Strides[d])
	}
	return append(text, ']')
}
