//go:build amd64 || arm64

package jit

import _ "unsafe" // for go:linkname

// enter calls c.target on c's stack with the arguments c.ints[:4]. It comes
// back when the function returns or makes a request; c.request says which.
//
//go:noescape
func enter(c *control)

// resume continues the code that made a request, with the result in c.
//
//go:noescape
func resume(c *control)

// enterInFrame calls a function with one argument on the goroutine's stack.
//
//go:noescape
func enterInFrame(entry uintptr, words *uint64) uint64

// suspendAddress returns the routine that every stub jumps to.
func suspendAddress() uintptr

//go:linkname entersyscall runtime.entersyscall
func entersyscall()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

// enterDetached is enter, with the goroutine marked as being in a system call.
// Between the two marks it must neither grow its stack nor call the runtime.
//
//go:nosplit
//go:norace
func enterDetached(c *control) {
	entersyscall()
	enter(c)
	exitsyscall()
}

// resumeDetached is to resume as enterDetached is to enter.
//
//go:nosplit
//go:norace
func resumeDetached(c *control) {
	entersyscall()
	resume(c)
	exitsyscall()
}
