package memref

import "github.com/kiln/kiln/ir"

// KnownSize is [Dim] for an analysis: it fails where that would create an op.
func KnownSize(v *ir.Value, d int) (size ir.Size, ok bool) { return knownSize(v, d) }
