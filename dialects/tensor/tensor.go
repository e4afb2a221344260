// Package tensor defines MLIR's tensor dialect.
package tensor

import "github.com/kiln/kiln/ir"

// Dialect is the tensor dialect.
var Dialect = &ir.Dialect{Name: "tensor"}
