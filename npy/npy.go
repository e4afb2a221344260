// Package npy reads and writes tensors as NumPy's .npy files.
//
//	weights, err := npy.Load[float32]("weights.npy", kiln.Dynamic, 384)
//	err = npy.Save("scores.npy", scores)
//
// A file is a magic string, a version, the length of a header, the header (a
// Python dictionary of element type, order and shape), and the elements.
package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kiln/kiln"
)

// codes holds NumPy's name for each element type that it has.
var codes = [...]string{
	kiln.Bool: "b1",
	kiln.I8:   "i1", kiln.I16: "i2", kiln.I32: "i4", kiln.I64: "i8",
	kiln.U8: "u1", kiln.U16: "u2", kiln.U32: "u4", kiln.U64: "u8",
	kiln.F16: "f2", kiln.F32: "f4", kiln.F64: "f8",
	// NumPy has no bfloat16. It saves the one that ml_dtypes adds as two opaque bytes.
	kiln.BF16: "V2",
}

const magic = "\x93NUMPY"

var bigEndianHost = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

// Decode returns a copy of the tensor in a file of any version, byte order and
// element order. Whatever the header claims, it allocates only in proportion to the file.
func Decode(file []byte) (kiln.Value, error) { return decode(file, false) }

// decode may change the file's bytes, and keep them, if it owns them.
func decode(file []byte, owned bool) (kiln.Value, error) {
	header, data, err := splitFile(file)
	if err != nil {
		return nil, err
	}
	descr, shape := header.descr, header.shape
	code := strings.TrimLeft(descr, "<>|=")
	index := slices.Index(codes[:], code)
	if index <= 0 {
		return nil, fmt.Errorf("its elements have NumPy's type %q, which Kiln lacks: convert them with astype to a bool, integer or float type", descr)
	}
	dtype := kiln.DType(index)
	swapped := descr[0] == '>' && !bigEndianHost || descr[0] == '<' && bigEndianHost
	if owned && !swapped && !header.fortran {
		if value, err := kiln.ViewBytes(dtype, data, shape...); err == nil {
			return value, nil
		}
	}

	// The copy is aligned for any element, which the bytes of the file need not be.
	elements := kiln.Zeros[uint64]((len(data) + 7) / 8)
	if elements.Err() != nil {
		return nil, elements.Err()
	}
	out := elements.Bytes()[:len(data)]
	value, err := kiln.ViewBytes(dtype, out, shape...)
	if err != nil {
		return nil, fmt.Errorf("its %d bytes of data do not match its header, of shape %v and type %v: the file is cut short or damaged", len(data), shape, dtype)
	}
	if header.fortran && len(data) > 0 {
		transpose(out, data, shape, 0, dtype.Size())
	} else {
		copy(out, data)
	}
	if swapped {
		for element := range slices.Chunk(out, dtype.Size()) {
			slices.Reverse(element)
		}
	}
	if dtype == kiln.Bool {
		for i := range out {
			out[i] = min(out[i], 1)
		}
	}
	return value, nil
}

// transpose copies column-major elements to row-major order. The first of shape's
// dimensions starts at offset in data, and steps by stride bytes.
func transpose(out, data []byte, shape []int, offset, stride int) {
	if len(shape) == 0 {
		copy(out, data[offset:])
		return
	}
	row := len(out) / shape[0]
	for i := range shape[0] {
		transpose(out[i*row:][:row], data, shape[1:], offset+i*stride, stride*shape[0])
	}
}

// Encode writes v as numpy.save does.
func Encode(w io.Writer, v kiln.Value) error {
	switch {
	case v == nil:
		return errors.New("the tensor is nil")
	case v.Err() != nil:
		return v.Err()
	case len(v.Shape()) > maxRank:
		return fmt.Errorf("the tensor has %d dimensions, and NumPy allows %d", len(v.Shape()), maxRank)
	}
	data := v.Bytes()
	if len(data) == 0 && !slices.Contains(v.Shape(), 0) {
		return fmt.Errorf("%w: cannot make a dense copy of the strided tensor", kiln.ErrOutOfMemory)
	}
	order := "<"
	if v.DType().Size() == 1 {
		order = "|"
	} else if bigEndianHost {
		order = ">"
	}
	header := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': %s, }", order, codes[v.DType()], tuple(v.Shape()))
	// The data starts at a multiple of 64 bytes.
	header += strings.Repeat(" ", -(len(magic)+4+len(header)+1)&63) + "\n"
	start := binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(header)))
	if _, err := w.Write(append(start, header...)); err != nil {
		return err
	}
	_, err := w.Write(data)
	return err
}
