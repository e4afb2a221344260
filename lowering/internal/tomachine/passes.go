// Package tomachine is one stage of the pipeline.
package tomachine

import "github.com/kiln/kiln/ir"

// Passes lists the package's passes.
var Passes []*ir.Pass
