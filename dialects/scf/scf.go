// Package scf defines MLIR's scf dialect.
package scf

import "github.com/kiln/kiln/ir"

// Dialect is the scf dialect.
var Dialect = &ir.Dialect{Name: "scf"}
