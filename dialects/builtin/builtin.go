// Package builtin defines MLIR's builtin dialect.
package builtin

import "github.com/kiln/kiln/ir"

// Dialect is the builtin dialect.
var Dialect = &ir.Dialect{Name: "builtin"}
