//go:build !amd64 && !arm64

package jit

// No program links on this architecture, so none of these is reached.

const stubSize = 0

func enterInFrame(uintptr, *uint64) uint64 { return 0 }
func enterDetached(*control)               {}
func resumeDetached(*control)              {}
func writeStub([]byte, uint32, uint32)     {}
func flushInstructions(uintptr, int)       {}
func pause()                               {}
