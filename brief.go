package kiln

import (
	"runtime"
	"unsafe"

	"github.com/kiln/kiln/lowering"
)

// A briefCall is the shortcut for a function so small that the usual checks, and
// the switch to another stack, would take longer than its work. It takes only
// values that are exactly right, and leaves all others to the usual path.
type briefCall struct {
	*nativeFunc
	operands []briefOperand // the results, and then the arguments
}

type briefOperand struct {
	key    shapeKey
	bytes  uintptr
	word   uint8
	scalar bool
}

const (
	maxBriefWords    = 32
	maxBriefOperands = 8
)

// newBriefCall returns nil if the function's operands do not suit the shortcut.
func newBriefCall(f *nativeFunc) *briefCall {
	if f.entry.Words > maxBriefWords || len(f.results)+len(f.params) > maxBriefOperands {
		return nil
	}
	b, suits := &briefCall{nativeFunc: f}, true
	add := func(types []Type, params []lowering.Param) {
		for i, t := range types {
			count, _ := elementCount(t.shape)
			operand := briefOperand{keyOf(t.dtype, t.shape), uintptr(count * t.dtype.Size()), uint8(params[i].Word), t.IsScalar()}
			b.operands = append(b.operands, operand)
			suits = suits && operand.key != 0 && !t.variable && !params[i].Returned
		}
	}
	add(f.results, f.entry.Results)
	add(f.params, f.entry.Args)
	if !suits {
		return nil
	}
	return b
}

// call reports whether it took the values.
func (b *briefCall) call(values []Value) (taken bool, err error) {
	if len(values) != len(b.operands) {
		return false, nil
	}
	var words [maxBriefWords]uint64
	var starts [maxBriefOperands]unsafe.Pointer
	results := b.operands[:len(b.results)]
	for i, v := range values {
		a, operand := arrayOf(v), &b.operands[i]
		if a.key != operand.key {
			return false, nil
		}
		start := uintptr(a.data)
		for j := range results[:min(i, len(results))] {
			if other := uintptr(starts[j]); start < other+results[j].bytes && other < start+operand.bytes {
				return false, nil
			}
		}
		starts[i], words[operand.word] = a.data, uint64(start)
		if operand.scalar {
			copyScalar(unsafe.Pointer(&words[operand.word]), a.data, operand.bytes)
		}
	}
	status, err := b.code.RunBrief(b.address, &words[0])
	runtime.KeepAlive(&starts)
	if err != nil || uint32(status) != 0 {
		return true, b.failure(status, err)
	}
	for j := range results {
		if result := &results[j]; result.scalar {
			copyScalar(starts[j], unsafe.Pointer(&words[result.word]), result.bytes)
		}
	}
	return true, nil
}

// A shapeKey packs an element type and a small shape, so that one comparison
// checks both. It is 0 for those that do not fit.
type shapeKey uint64

func keyOf(dtype DType, shape []int) shapeKey {
	const typeBits, sizeBits, maxRank = 4, 12, 5
	if len(shape) > maxRank {
		return 0
	}
	var key shapeKey
	for _, size := range shape {
		if size < 1 || size >= 1<<sizeBits {
			return 0
		}
		key = key<<sizeBits | shapeKey(size)
	}
	return key<<typeBits | shapeKey(dtypes[dtype].signless)
}
