//go:build !linux

package jit

// Other systems keep their huge pages for privileged programs.
const hugePage = 1

func preferHugePages([]byte) {}
