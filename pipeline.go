package kiln

import (
	"sync"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering"
)

// pipeline takes a module from what the user wrote to what instruction selection
// reads. `kiln opt` runs any of these passes by name.
var pipeline = []string{
	// Safety comes first: every access that a later pass creates is right by construction.
	"insert-checks",
	"inline",
	"symbol-dce",

	// On tensors, where no op can disturb another.
	"linalg-generalize-named-ops",
	"canonicalize",
	"cse",
	"linalg-fuse-elementwise-ops",

	// From tensors to buffers.
	"one-shot-bufferize",
	"results-to-arguments",
	"canonicalize",

	// Decide what is computed together, and how.
	"choose-layouts",
	"form-nests",
	"fuse-rows",
	"choose-schedules",

	// Carry the schedules out.
	"pack-constants",
	"share-nests",
	"tile-caches",
	"pack-operands",
	"tile-registers",
	"vectorize-tiles",
	"hoist-accumulators",

	// What is left becomes plain loops over one workspace.
	"convert-linalg-to-loops",
	"buffer-deallocation",
	"symbol-dce",
	"plan-workspace",
	"lower-affine",

	// Pointers, native vectors and branches.
	"convert-to-machine",
	"optimize-loops",
	"convert-scf-to-cf",
}

// pipelineSteps returns the pipeline's passes.
var pipelineSteps = sync.OnceValue(func() []ir.Step {
	var steps []ir.Step
	for _, name := range pipeline {
		if pass, err := lowering.Lookup(name); err == nil {
			steps = append(steps, ir.Step{Pass: pass})
		}
	}
	return steps
})
