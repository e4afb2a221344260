// Package linalg defines MLIR's linalg dialect.
package linalg

import "github.com/kiln/kiln/ir"

// Dialect is the linalg dialect.
var Dialect = &ir.Dialect{Name: "linalg"}
