// Package fn defines MLIR's func dialect.
package fn

import "github.com/kiln/kiln/ir"

// Dialect is the func dialect.
var Dialect = &ir.Dialect{Name: "func"}
