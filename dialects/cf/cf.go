// Package cf defines MLIR's cf dialect.
package cf

import "github.com/kiln/kiln/ir"

// Dialect is the cf dialect.
var Dialect = &ir.Dialect{Name: "cf"}
