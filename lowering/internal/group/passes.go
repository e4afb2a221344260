// Package group decides what is computed together. It turns the linalg ops on buffers into
// nests, joins each reduction with the ops around it, and runs chains of nests a few rows at a time.
package group

import "github.com/kiln/kiln/ir"

// Passes lists the package's passes.
var Passes = []*ir.Pass{
	{Name: "choose-layouts", Summary: "Reorders the dimensions of temporary buffers so that windowed ops vectorize along channels.", Run: chooseLayouts},
	{Name: "skip-idle-steps", Summary: "Lets a search along a long row, such as an arg-max, pass over the blocks that change nothing.", Run: skipIdleSteps},
	{Name: "split-searches", Summary: "Turns an arg-max into two reductions whose order is free, and the one step that wins.", Run: splitSearches},
	{Name: "form-nests", Summary: "Joins each reduction with the ops that start and finish its result.", Run: formNests},
	{Name: "fuse-rows", Summary: "Runs consecutive nests a few rows at a time, so that what they pass on stays in cache.", Run: fuseRows},
	{Name: "overwrite-inputs", Summary: "Puts the result of a nest in the place of a temporary that it is the last to read.", Run: overwriteInputs},
	{Name: "list-fused-ops", Summary: "Names the fused ops for a profile or a perf map, and puts timers around them for the former.", Run: listFusedOps},
}
