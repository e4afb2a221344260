// Package index defines MLIR's index dialect.
package index

import "github.com/kiln/kiln/ir"

// Dialect is the index dialect.
var Dialect = &ir.Dialect{Name: "index"}
