// Package affine defines MLIR's affine dialect.
package affine

import "github.com/kiln/kiln/ir"

// Dialect is the affine dialect.
var Dialect = &ir.Dialect{Name: "affine"}
