// Package workspace is one stage of the pipeline.
package workspace

import "github.com/kiln/kiln/ir"

// Passes lists the package's passes.
var Passes []*ir.Pass
