// Package arith defines MLIR's arith dialect.
package arith

import "github.com/kiln/kiln/ir"

// Dialect is the arith dialect.
var Dialect = &ir.Dialect{Name: "arith"}
