// Package vector defines MLIR's vector dialect.
package vector

import "github.com/kiln/kiln/ir"

// Dialect is the vector dialect.
var Dialect = &ir.Dialect{Name: "vector"}
