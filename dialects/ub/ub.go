// Package ub defines MLIR's ub dialect.
package ub

import "github.com/kiln/kiln/ir"

// Dialect is the ub dialect.
var Dialect = &ir.Dialect{Name: "ub"}
