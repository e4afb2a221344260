package kiln

import (
	"fmt"
	"runtime/debug"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/jit"
)

// An Error is a fault in a program, found when it is compiled or when it runs,
// with its position in the source. Find it with [errors.As].
type Error = ir.Error

// Errors to look for with [errors.Is].
var (
	// ErrClosed is the error of a call after [Module.Close].
	ErrClosed = jit.ErrClosed
	// ErrOutOfMemory means that the system refused memory that a call needs.
	ErrOutOfMemory = jit.ErrOutOfMemory
)

// catchFault, when deferred, turns a panic into an error, so that a mistake in
// the compiler does not take the caller's process down.
func catchFault(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal fault in Kiln: %v\n%s", cause, debug.Stack())
	}
}
