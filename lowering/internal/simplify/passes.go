// Package simplify is one stage of the pipeline.
package simplify

import "github.com/kiln/kiln/ir"

// Passes lists the package's passes.
var Passes []*ir.Pass
