// Package math defines MLIR's math dialect.
package math

import "github.com/kiln/kiln/ir"

// Dialect is the math dialect.
var Dialect = &ir.Dialect{Name: "math"}
