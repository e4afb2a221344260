package interp

import "github.com/kiln/kiln/ir"

// Buffer is one allocation.
type Buffer struct {
	Data []byte

	freed    bool
	shared   bool             // more than one live tensor may be stored here
	address  uint64           // zero until the program asks for it
	arrays   map[int64]*Array // the elements that are memrefs, by position
	function *ir.Op           // set if the buffer only gives a function an address
}

// An address is a buffer's number followed by an offset. The offset has room to
// spare, so that running off one buffer does not reach the next.
const (
	offsetBits     = 36
	maxBufferBytes = 1 << 34
)

// NewBuffer returns a buffer of zeros.
func NewBuffer(size int64) *Buffer { return NewArray(ir.I8, size).Buffer }

// Bytes returns a part of the buffer. It fails if that is out of bounds, or freed.
func (b *Buffer) Bytes(offset, size int64) []byte {
	if offset < 0 || offset > int64(len(b.Data))-size {
		b.refuse(offset, size)
	}
	return b.Data[offset : offset+size]
}

func (b *Buffer) refuse(offset, size int64) {
	if b.freed {
		Failf("uses memory after it was freed")
	}
	Failf("is out of bounds: %d byte(s) at offset %d of a buffer of %d", size, offset, len(b.Data))
}

// Free ends the buffer's life. Any later access, or a second Free, fails.
func (b *Buffer) Free() {
	if b.freed {
		Failf("frees memory that was already freed")
	}
	b.Data, b.freed = nil, true
}

// IsFreed reports whether the buffer's life has ended.
func (b *Buffer) IsFreed() bool { return b.freed }

// Address returns a pointer to the start of a buffer.
func (in *Interpreter) Address(b *Buffer) uint64 {
	if b.address == 0 {
		in.buffers = append(in.buffers, b)
		b.address = uint64(len(in.buffers)) << offsetBits
	}
	return b.address
}

// bufferAt returns the buffer that a pointer points into, and the offset in it.
func (in *Interpreter) bufferAt(address uint64) (b *Buffer, offset int64) {
	number := address>>offsetBits - 1
	if number >= uint64(len(in.buffers)) {
		Failf("uses the address %#x, which is out of bounds of every buffer", address)
	}
	return in.buffers[number], int64(address & (1<<offsetBits - 1))
}

// Memory returns the bytes that a pointer points to. It fails unless they lie within one live buffer.
func (in *Interpreter) Memory(address uint64, size int64) []byte {
	b, offset := in.bufferAt(address)
	return b.Bytes(offset, size)
}

// Global returns the value of a symbol, which create makes on first use.
func (in *Interpreter) Global(symbol *ir.Op, create func() Value) Value {
	v, ok := in.globals[symbol]
	if !ok {
		v = create()
		in.globals[symbol] = v
	}
	return v
}

// FunctionValue returns the address of a function.
func (in *Interpreter) FunctionValue(function *ir.Op) Value {
	return in.Global(function, func() Value { return Value{Bits: in.Address(&Buffer{function: function})} })
}

// FunctionAt is the inverse of [Interpreter.FunctionValue].
func (in *Interpreter) FunctionAt(v Value) *ir.Op {
	b, _ := in.bufferAt(v.Bits)
	if b.function == nil {
		Failf("calls the address %#x, which is no function", v.Bits)
	}
	return b.function
}

// Alloca returns a buffer of zeros that is freed when the present call returns.
func (f *Frame) Alloca(size int64) *Buffer {
	b := NewBuffer(size)
	f.stack = append(f.stack, b)
	return b
}
