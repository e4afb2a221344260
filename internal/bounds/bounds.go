// Package bounds holds the rule for when a slice lies within an array. The
// verifier and the interpreter share it, so that they accept the same slices.
package bounds

// SliceFits reports whether size elements, stride apart from offset on, all lie
// in [0, extent). It divides where multiplying could overflow.
func SliceFits(offset, size, stride, extent int64) bool {
	switch {
	case size <= 0:
		return size == 0
	case offset < 0 || offset >= extent:
		return false
	case stride > 0:
		return size-1 <= (extent-1-offset)/stride
	case stride < 0:
		return size-1 <= -(offset / stride)
	}
	return true
}
