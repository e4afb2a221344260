// Package checks is one stage of the pipeline.
package checks

import "github.com/kiln/kiln/ir"

// Passes lists the package's passes.
var Passes []*ir.Pass
