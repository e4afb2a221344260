// Package memref defines MLIR's memref dialect.
package memref

import "github.com/kiln/kiln/ir"

// Dialect is the memref dialect.
var Dialect = &ir.Dialect{Name: "memref"}
