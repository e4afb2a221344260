//go:build !unix && !windows

package memory

// canMap has no way to ask this system.
func canMap(int) bool { return true }
