package bufferization

import (
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
)

// Bufferizable is the interface of ops on tensors. An op needs none if it accepts
// memrefs in place of its tensors, and each tensor result has an operand in a port
// marked Destination: it then reads all its operands, and updates its destinations.
var Bufferizable = ir.NewInterface[Model]()

// Model says how an op on tensors works on buffers. Every field may be nil.
// A tensor result that has no destination, and is no view, is in a new buffer.
type Model struct {
	// Decompose creates simpler ops on tensors that do what op does, and returns what replaces
	// its results. It may decline, having created nothing, by returning nil.
	Decompose func(b *ir.Builder, op *ir.Op) []*ir.Value
	// Ignores reports whether the elements of operand i do not matter: op only asks
	// for its shape, or it is a destination that op overwrites entirely.
	Ignores func(op *ir.Op, i int) bool
	// InStep reports whether op may write the destination operand dest into the very
	// buffer of operand i, since it reads each element only to compute that same element.
	InStep func(op *ir.Op, i, dest int) bool
	// ViewType, if set, says that the result shares the buffer of the first operand. Given
	// that buffer's type it returns the result's, or nil if the op needs a dense buffer.
	ViewType func(op *ir.Op, source *ir.Type) *ir.Type
	// Rewrite creates ops on memrefs that do what op does, and returns what replaces its results.
	// Op's operands are already their buffers, and it may write to its destinations.
	// The default is the same op without its tensor results.
	Rewrite func(b *ir.Builder, op *ir.Op) []*ir.Value
}

// NewBuffer allocates a dense buffer with the shape of the ranked type t, for the compiler to free.
func NewBuffer(b *ir.Builder, t *ir.Type, dynamicSizes ...*ir.Value) *ir.Value {
	buffer := memref.BuildAlloc(b, DenseType(t), dynamicSizes...)
	buffer.Op().SetAttr(kilnattr.Temporary, ir.UnitAttr{})
	return buffer
}

// CopyBuffer returns a [NewBuffer] with the elements of a ranked memref.
func CopyBuffer(b *ir.Builder, source *ir.Value) *ir.Value {
	buffer := NewBuffer(b, source.Type(), dynamicSizes(b, source)...)
	memref.BuildCopy(b, source, buffer)
	return buffer
}
