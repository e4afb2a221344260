package kiln

import (
	"context"
	"slices"
	"unsafe"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/isel"
	"github.com/kiln/kiln/lowering"
	"github.com/kiln/kiln/regalloc"
)

// WithConfig lets a test change what no option does, such as the sizes of the caches.
// An audit verifies the IR after each pass, and proves each register allocation.
func WithConfig(configure func(*lowering.Config), audit bool) Option {
	allocate := regalloc.Allocate
	if audit {
		allocate = regalloc.AllocateChecked
	}
	return func(s *settings) {
		s.driver = func(program *ir.Op, config *lowering.Config, steps []ir.Step) (*isel.Compiled, error) {
			configure(config)
			if err := (ir.PassManager{VerifyEach: audit}).Run(program, steps...); err != nil {
				return nil, err
			}
			return isel.Compile(program, config.Target, allocate)
		}
	}
}

// ViewAny is [ViewStrided] for any element type, whatever data holds. Without strides it is dense.
func ViewAny(dtype DType, data []byte, offset int, shape, strides []int) Value {
	start, length := unsafe.Pointer(unsafe.SliceData(data)), len(data)/dtype.Size()
	if strides == nil {
		return dtypes[dtype].view(denseArray(dtype, start, length, shape))
	}
	return dtypes[dtype].view(stridedArray(dtype, start, length, offset, shape, strides))
}

// CallWithWorkspace is [Func.CallInto] for native code and operands that need no copy, with a workspace from the caller.
func (f *Func) CallWithWorkspace(workspace func(size int) []byte, results, args []Value) error {
	n := f.native
	if n.entry.Workspace == nil {
		return f.CallInto(slices.Concat(results, args)...)
	}
	call, err := n.code.Begin()
	if err != nil {
		return err
	}
	defer call.End()
	b := block{call: call, words: call.Words(n.entry.Words + len(n.entry.Symbols))}
	if err := n.bind(&b, results, args); err != nil {
		return err
	}
	size := evalSize(n.entry.Workspace.Results[0], widen(b.ints(n.entry.Words, len(n.entry.Symbols))))
	b.words[n.entry.WorkspaceWord] = uint64(uintptr(unsafe.Pointer(unsafe.SliceData(workspace(int(size))))))
	if err := n.failure(call.Run(context.Background(), n.address)); err != nil {
		return err
	}
	return n.collectResults(&b, results)
}
