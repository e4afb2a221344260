package jit

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/kiln/kiln/asm"
)

// Errors that callers tell apart.
var (
	// ErrUnavailable means that this system cannot run generated code.
	ErrUnavailable = errors.New("native code cannot run here")
	// ErrClosed means that the code has been closed.
	ErrClosed = errors.New("the module is closed")
	// ErrOutOfMemory means that the system refused an allocation.
	ErrOutOfMemory = errors.New("out of memory")
)

var (
	errCancelled = errors.New("the call was cancelled")
	errBadFree   = errors.New("the program frees a buffer twice, or one that it did not allocate")
)

// A Call holds what one running call needs: a stack, a block of argument words,
// a workspace and a heap. Calls are pooled, so a warm one allocates nothing.
type Call struct {
	code      *Code
	main      thread
	heap      *heap
	words     []uint64
	workspace *workspace
	cancelled atomic.Uint32
}

var calls = sync.Pool{New: func() any { return &Call{heap: newHeap()} }}

// Begin starts a call. The code stays mapped until [Call.End], even if it is closed.
func (c *Code) Begin() (*Call, error) {
	if !c.acquire() {
		return nil, ErrClosed
	}
	call := calls.Get().(*Call)
	call.code = c
	if err := call.main.attach(call); err != nil {
		call.End()
		return nil, err
	}
	return call, nil
}

// End frees all that the call allocated. The Call must not be used again.
func (call *Call) End() {
	if call.heap.mapped > 0 {
		call.heap.reset()
	}
	code := call.code
	call.code = nil
	calls.Put(call)
	code.release()
}

// Words returns a block of n words, with arbitrary contents. Its address is the
// argument of the function that [Call.Run] runs.
func (call *Call) Words(n int) []uint64 {
	if n > len(call.words) {
		call.words = make([]uint64, max(n, 64))
	}
	return call.words[:n]
}

// Allocate returns the address of size bytes, aligned for any vector and with
// arbitrary contents, that last until the call ends.
func (call *Call) Allocate(size uint64) (uintptr, error) { return call.heap.allocate(size) }

// Run calls the function at entry, and returns its integer result. If ctx is
// done, the function is abandoned at its next request or poll.
func (call *Call) Run(ctx context.Context, entry uintptr) (uint64, error) {
	if ctx.Done() != nil {
		return call.runCancellable(ctx, entry)
	}
	return call.main.run(entry, call.wordsAddress(), 0, 0, 0)
}

func (call *Call) runCancellable(ctx context.Context, entry uintptr) (uint64, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	stop := context.AfterFunc(ctx, func() { call.cancelled.Store(1) })
	defer func() {
		// A flag that is about to be raised must not reach the Call's next user.
		for raising := !stop(); raising && call.cancelled.Swap(0) == 0; {
			runtime.Gosched()
		}
	}()
	result, err := call.main.run(entry, call.wordsAddress(), 0, 0, 0)
	if err == errCancelled {
		err = context.Cause(ctx)
	}
	return result, err
}

func (call *Call) wordsAddress() uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(call.words))))
}

func (call *Call) flagAddress() uintptr { return uintptr(unsafe.Pointer(&call.cancelled)) }

// A workspace is scratch memory that stays with a pooled Call, so that its pages
// are faulted in once.
type workspace struct {
	memory  []byte
	cleanup runtime.Cleanup
}

// hugeWorkspace is the size from which a workspace gets a whole huge page. Its lines then spread evenly
// over the L2 cache, where small pages land by chance and evict each other.
const hugeWorkspace = 256 << 10

// Workspace returns the address of size bytes, page-aligned and with arbitrary
// contents, that last until the call ends or asks again.
func (call *Call) Workspace(size uint64) (uintptr, error) {
	if w := call.workspace; w != nil && size <= uint64(len(w.memory)) {
		return address(w.memory), nil
	}
	call.dropWorkspace()
	if size <= maxBlockSize {
		class := sizeClass(max(int(size), guardSize))
		if size >= hugeWorkspace {
			class = int(asm.AlignUp(int64(class), hugePage))
		}
		if memory, err := mapWritable(class); err == nil {
			preferHugePages(memory)
			w := &workspace{memory: memory}
			w.cleanup = runtime.AddCleanup(w, unmap, memory)
			call.workspace = w
			return address(memory), nil
		}
	}
	return 0, fmt.Errorf("%w: cannot allocate a workspace of %d bytes", ErrOutOfMemory, size)
}

func (call *Call) dropWorkspace() {
	if w := call.workspace; w != nil {
		w.cleanup.Stop()
		unmap(w.memory)
		call.workspace = nil
	}
}

// trimIdleCall unmaps the large buffers of the Call that this goroutine most
// likely used last. Other idle Calls give theirs up when they are collected.
func trimIdleCall() {
	call := calls.Get().(*Call)
	if call.workspace != nil && len(call.workspace.memory) > arenaSize {
		call.dropWorkspace()
	}
	if call.heap.mapped > arenaSize {
		call.heap.release()
	}
	calls.Put(call)
}
