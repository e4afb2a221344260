package kiln

import (
	"math"
	"unsafe"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/jit"
)

// A block is the words of one native call. A scalar takes the first bytes of one
// word, and a vector one word for the address of its elements. A tensor or memref
// takes one for the address of its first element, then one for each size and one
// for each stride.
type block struct {
	call   *jit.Call
	words  []uint64
	copied bool // some operand is passed as a dense copy
}

// ints returns n words as Go's int, which has 64 bits wherever native code runs.
func (b *block) ints(word, n int) []int {
	return unsafe.Slice((*int)(unsafe.Pointer(unsafe.SliceData(b.words))), len(b.words))[word : word+n]
}

func (b *block) pointer(word int) unsafe.Pointer {
	return *(*unsafe.Pointer)(unsafe.Pointer(&b.words[word]))
}

// put describes a, which t holds, from the given word on. If t does not allow
// a's layout it passes a dense copy, which gets a's elements if they are read.
func (b *block) put(word int, t *Type, a *array, read bool) error {
	switch {
	case t.IsScalar():
		b.words[word] = 0
		copyScalar(unsafe.Pointer(&b.words[word]), a.first(), uintptr(t.dtype.Size()))
		return nil
	case !t.allowsLayoutOf(a):
		return b.putCopy(word, t, a, read)
	}
	b.words[word] = uint64(uintptr(a.first()))
	if t.variable {
		rank := len(a.shape)
		copy(b.ints(word+1, rank), a.shape)
		copy(b.ints(word+1+rank, rank), a.strides)
	}
	return nil
}

func (b *block) putCopy(word int, t *Type, a *array, read bool) error {
	if err := t.checkDenseCopy(a); err != nil {
		return err
	}
	address, err := b.call.Allocate(uint64(a.count() * a.dtype.Size()))
	if err != nil {
		return err
	}
	b.words[word], b.copied = uint64(address), true
	if read {
		copyDense(a, b.pointer(word), false)
	}
	if rank := len(a.shape); t.variable {
		copy(b.ints(word+1, rank), a.shape)
		setRowMajor(b.ints(word+1+rank, rank), a.shape)
	}
	return nil
}

// get returns the result that the code left from the given word on. The array
// lasts as long as the call.
func (b *block) get(word int, t *Type) array {
	if t.IsScalar() {
		return array{dtype: t.dtype, data: unsafe.Pointer(&b.words[word])}
	}
	rank := len(t.shape)
	return array{dtype: t.dtype, data: b.pointer(word), shape: b.ints(word+1, rank), strides: b.ints(word+1+rank, rank)}
}

// evalSize returns a size that depends on a call's arguments. A negative one
// becomes 0, for the program's own checks to refuse, and one that may have
// overflowed becomes too large to allocate.
func evalSize(e *ir.AffineExpr, symbols []int64) int64 {
	if e.Left != nil && magnitude(e, symbols) >= 1<<62 {
		return math.MaxInt64
	}
	size, _ := e.Eval(nil, symbols)
	return max(size, 0)
}

// magnitude bounds the absolute value of e, and of every step on the way to it.
func magnitude(e *ir.AffineExpr, symbols []int64) float64 {
	if e.Left == nil {
		value, _ := e.Eval(nil, symbols)
		return max(1, math.Abs(float64(value)))
	}
	left, right := magnitude(e.Left, symbols), magnitude(e.Right, symbols)
	if e.Kind == ir.AffineMul {
		return left * right
	}
	return left + right
}
