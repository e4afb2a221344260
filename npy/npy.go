// Package npy reads and writes tensors as NumPy's .npy files.
//
//	weights, err := npy.Load[float32]("weights.npy", kiln.Dynamic, 384)
//	err = npy.Save("scores.npy", scores)
//
// A file is a magic string, a version, the length of a header, the header (a
// Python dictionary of element type, order and shape), and the elements.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"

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
	descr, shape := strings.Trim(header.Descr.Type, `'"`), header.Descr.Shape
	code := strings.TrimLeft(descr, "<>|=")
	index := slices.Index(codes[:], code)
	if index <= 0 {
		return nil, fmt.Errorf("its elements have NumPy's type %q, which Kiln lacks: convert them with astype to a bool, integer or float type", descr)
	}
	dtype := kiln.DType(index)
	swapped := descr[0] == '>' && !bigEndianHost || descr[0] == '<' && bigEndianHost
	if owned && !swapped && !header.Descr.Fortran {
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
	if header.Descr.Fortran && len(data) > 0 {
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

func splitFile(file []byte) (header npy.Header, data []byte, err error) {
	const preamble = len(magic) + 2
	switch {
	case bytes.HasPrefix(file, []byte("PK")):
		return header, nil, errors.New("it is a zip archive, such as an .npz file: save each array with numpy.save")
	case !bytes.HasPrefix(file, []byte(magic)) || len(file) < preamble+4:
		return header, nil, errors.New("it is not an .npy file: write one with numpy.save")
	}
	length, rest := binary.LittleEndian.Uint32(file[preamble:]), file[preamble+4:]
	switch version := file[len(magic)]; version {
	case 1:
		length, rest = length&0xffff, file[preamble+2:]
	case 2, 3: // these differ only in the encoding of field names
	default:
		return header, nil, fmt.Errorf("it has version %d of the .npy format, and Kiln reads 1 to 3", version)
	}
	if uint64(length) > uint64(len(rest)) {
		return header, nil, errors.New("its header is cut short")
	}
	header, ok := parseHeader(rest[:length])
	if !ok || len(header.Descr.Shape) > maxRank {
		return header, nil, errors.New("its header is not one that numpy.save writes")
	}
	return header, rest[length:], nil
}

// maxRank is NumPy's own limit.
const maxRank = 64

// parseHeader gives npyio a header in the one spelling that it expects. Writers
// other than NumPy leave out the last comma, and npyio panics on what it cannot read.
func parseHeader(text []byte) (header npy.Header, ok bool) {
	defer func() { ok = recover() == nil && ok }()
	text = slices.Concat(bytes.TrimRight(text, ", }\n"), []byte(", }\n"))
	file := binary.LittleEndian.AppendUint32([]byte(magic+"\x02\x00"), uint32(len(text)))
	reader, err := npy.NewReader(bytes.NewReader(append(file, text...)))
	if err != nil {
		return header, false
	}
	return reader.Header, true
}

// Encode writes v as numpy.save does.
func Encode(w io.Writer, v kiln.Value) error {
	tensor, ok := v.(interface{ Err() error })
	switch {
	case !ok:
		return errors.New("the tensor is nil")
	case tensor.Err() != nil:
		return tensor.Err()
	case len(v.Shape()) > maxRank:
		return fmt.Errorf("the tensor has %d dimensions, and NumPy allows %d", len(v.Shape()), maxRank)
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
	_, err := w.Write(v.Bytes())
	return err
}
