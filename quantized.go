package kiln

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/kiln/kiln/frontend/graph"
	"github.com/kiln/kiln/internal/array"
	"github.com/kiln/kiln/ir"
)

// A Quantized matrix has its rows in blocks of 32 small integers, each after a scale of 16 bits. The bytes
// are those of GGUF's types Q4_0 and Q8_0, so Data may be a part of such a file.
type Quantized struct {
	// Bits is 4 or 8, and Columns a multiple of 32.
	Bits, Rows, Columns int
	Data                []byte
}

const blockLength, scaleBytes = graph.BlockLength, graph.ScaleBytes

func (q Quantized) blockBytes() int { return scaleBytes + blockLength*q.Bits/8 }

func (q Quantized) check() error {
	count, err := array.ElementCount([]int{q.Rows, q.Columns})
	switch {
	case err != nil:
		return err
	case q.Bits != 4 && q.Bits != 8:
		return fmt.Errorf("a quantized matrix has 4 or 8 bits, not %d", q.Bits)
	case q.Columns%blockLength != 0:
		return fmt.Errorf("the rows of a quantized matrix must be a multiple of %d long, but are %d", blockLength, q.Columns)
	case len(q.Data) != count/blockLength*q.blockBytes():
		return fmt.Errorf("%dx%d elements of %d bits take %d bytes, not %d", q.Rows, q.Columns, q.Bits, count/blockLength*q.blockBytes(), len(q.Data))
	}
	return nil
}

// Quantize rounds a matrix to 4 or 8 bits.
func Quantize(w *Tensor[float32], bits int) (Quantized, error) {
	if err := w.Err(); err != nil {
		return Quantized{}, err
	} else if w.Rank() != 2 {
		return Quantized{}, fmt.Errorf("only a matrix can be quantized, not %s", array.Describe(w.Shape(), F32))
	}
	q, elements := Quantized{Bits: bits, Rows: w.Dim(0), Columns: w.Dim(1)}, w.Bytes()
	if bits == 4 || bits == 8 {
		q.Data = make([]byte, q.Rows*q.Columns/blockLength*q.blockBytes())
	}
	if err := q.check(); err != nil {
		return Quantized{}, err
	}
	for i := range q.Rows * q.Columns / blockLength {
		var block [blockLength]float32
		for k := range block {
			block[k] = math.Float32frombits(binary.NativeEndian.Uint32(elements[4*(i*blockLength+k):]))
		}
		if !q.encode(i, &block) {
			return Quantized{}, fmt.Errorf("row %d has an element that is not finite, or too large for a scale of 16 bits", i*blockLength/q.Columns)
		}
	}
	return q, nil
}

// encode gives the element of the greatest magnitude the integer of the greatest.
func (q Quantized) encode(i int, block *[blockLength]float32) bool {
	var extreme float64
	for _, x := range block {
		if x := float64(x); math.Abs(x) > math.Abs(extreme) || math.IsNaN(x) {
			extreme = x
		}
	}
	low, high, exact := -8.0, 7.0, extreme/-8
	if q.Bits == 8 {
		low, high, exact = -127, 127, math.Abs(extreme)/127
	}
	scale, to := ToFloat16(float32(exact)), q.Data[i*q.blockBytes():]
	step := float64(scale.Float32())
	binary.LittleEndian.PutUint16(to, uint16(scale))
	for k, x := range block {
		var integer int8
		if step != 0 {
			integer = int8(min(max(math.Round(float64(x)/step), low), high))
		}
		if q.Bits == 8 {
			to[scaleBytes+k] = byte(integer)
		} else {
			to[scaleBytes+k%16] |= byte(integer+8) << (k / 16 * 4)
		}
	}
	return math.Abs(step) < math.Inf(1)
}

func (q Quantized) decode(i int) (scale Float16, integers [blockLength]int8) {
	from := q.Data[i*q.blockBytes():]
	for k := range integers {
		if q.Bits == 8 {
			integers[k] = int8(from[scaleBytes+k])
		} else {
			integers[k] = int8(from[scaleBytes+k%16]>>(k/16*4)&15) - 8
		}
	}
	return Float16(binary.LittleEndian.Uint16(from)), integers
}

// Floats returns the numbers that the matrix stands for.
func (q Quantized) Floats() (*Tensor[float32], error) {
	if err := q.check(); err != nil {
		return nil, err
	}
	w := Zeros[float32](q.Rows, q.Columns)
	for i, to := range slices.Collect(slices.Chunk(w.Data(), blockLength)) {
		scale, integers := q.decode(i)
		for k, integer := range integers {
			to[k] = float32(integer) * scale.Float32()
		}
	}
	return w, w.Err()
}

// transposed returns the integers and the scales as [graph.Blocks] has them.
func (q Quantized) transposed() (integers, scales []byte) {
	blocks := q.Columns / blockLength
	integers, scales = make([]byte, q.Rows*q.Columns), make([]byte, scaleBytes*q.Rows*blocks)
	for block := range blocks {
		for row := range q.Rows {
			scale, each := q.decode(row*blocks + block)
			binary.LittleEndian.PutUint16(scales[scaleBytes*(block*q.Rows+row):], uint16(scale))
			for k, integer := range each {
				integers[(block*blockLength+k)*q.Rows+row] = byte(integer)
			}
		}
	}
	return integers, scales
}

// MatMulQuantized returns x·wᵀ for an x of F32, and makes a copy of w part of the kernel. The type of the activations is F32, or else
// I8: each 32 elements of x are then first rounded to multiples of 1/127 of their greatest magnitude, which is much faster.
func (x *Node) MatMulQuantized(w Quantized, activations DType) *Node {
	if err := w.check(); err != nil {
		return x.owner().fail("MatMulQuantized: %v", err)
	} else if activations != F32 && activations != I8 {
		return x.owner().fail("MatMulQuantized: the activations must be F32 or I8, not %v", activations)
	}
	integers, scales := w.transposed()
	return x.whole("MatMulQuantized", func(b *graph.Graph, t []*graph.Tensor) *graph.Tensor {
		blocks, rows := int64(w.Columns/blockLength), int64(w.Rows)
		matrix := graph.Blocks{
			Integers: b.Borrow(ir.I8, []int64{blocks, blockLength, rows}, integers),
			Scales:   b.Borrow(ir.F16, []int64{blocks, rows}, scales),
		}
		return b.BlockProduct(t[0], matrix, activations == I8)
	})
}

// Dequantize returns the F32 that the blocks of a [Quantized] matrix stand for. The last axis of x, of U8, holds a row's bytes.
// A product that sums along that axis reads the blocks where they lie, so they may be an input, or part of a mapped file.
func (x *Node) Dequantize(bits int) *Node {
	return x.whole("Dequantize", func(b *graph.Graph, t []*graph.Tensor) *graph.Tensor { return b.Dequantize(t[0], bits) })
}

// Unpack4 reads bytes as two integers of 4 bits each, the low half first, so the last axis becomes twice as long.
// The halves of I8 run from -8 to 7, and those of U8 from 0 to 15. A product reads them where they lie.
func (x *Node) Unpack4() *Node { return x.whole("Unpack4", on((*graph.Graph).Unpack4)) }

// Pack4 is the inverse of [Node.Unpack4]. It keeps the low 4 bits of each element, and ends a row of odd length with a 0.
func (x *Node) Pack4() *Node { return x.whole("Pack4", on((*graph.Graph).Pack4)) }
