// Package bufferization defines MLIR's bufferization dialect.
package bufferization

import "github.com/kiln/kiln/ir"

// Dialect is the bufferization dialect.
var Dialect = &ir.Dialect{Name: "bufferization"}
