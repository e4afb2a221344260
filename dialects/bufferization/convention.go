package bufferization

import (
	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/ir"
)

// The attributes that say who owns a buffer, and how functions pass buffers.
const (
	// TemporaryAttr marks an op whose buffers the compiler, not the program, must free.
	TemporaryAttr = "kiln.temporary"
	// TensorAttr marks an argument or result of a function that was a tensor, and is now a dense
	// memref. A public function never writes such an argument. The caller frees such a result.
	TensorAttr = "kiln.tensor"
	// ResultAttr marks an argument that receives a result. It holds that result's original position.
	ResultAttr = "kiln.result"
	// ShapeAttr goes with [ResultAttr], and holds the map from the function's [Symbols] to the result's sizes.
	ShapeAttr = "kiln.shape"
	// WorkspaceAttr marks the last argument as scratch memory, aligned to 64 bytes.
	// It holds the map from the function's [Symbols] to the size in bytes.
	WorkspaceAttr = "kiln.workspace"
	// ThreadSlicesAttr marks a memref.view that opens the body of an scf.forall. It holds
	// a number of threads, each of which gets the bytes that follow those of the one before.
	ThreadSlicesAttr = "kiln.thread_slices"
)

// Symbol is a number that a function's caller knows: a dynamic size of a memref argument, or an index argument.
type Symbol struct {
	Arg int
	Dim int // -1 for an index argument
}

// Symbols lists what the symbols of a function's [ShapeAttr] and [WorkspaceAttr] maps stand for.
func Symbols(function *ir.Op) (symbols []Symbol) {
	for i, t := range fn.Type(function).Inputs() {
		switch attrs := fn.ArgAttrs(function, i); {
		case t == ir.Index:
			symbols = append(symbols, Symbol{i, -1})
		case t.IsMemRef() && attrs.Get(ResultAttr) == nil && attrs.Get(WorkspaceAttr) == nil:
			for d, n := range t.Shape() {
				if n == ir.Dynamic {
					symbols = append(symbols, Symbol{i, d})
				}
			}
		}
	}
	return symbols
}
