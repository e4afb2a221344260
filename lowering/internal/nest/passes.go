// Package nest turns linalg ops on buffers into tiled loops.
//
// Its unit is the nest: a core linalg.generic, with the ops that initialize its
// output before it and the elementwise ops that consume it after. All of these
// stages have the same parallel loops, and the core may have reductions besides.
// Between passes a nest is an scf.execute_region around its stages:
//
//	scf.execute_region {
//	  linalg.generic … outs(%t)                 // fill
//	  linalg.generic … ins(%a, %b) outs(%t)     // matmul: the core
//	  linalg.generic … ins(%t, %bias) outs(%c)  // bias and ReLU
//	  scf.yield
//	} {kiln.core = 1, kiln.schedule = {…}}
//
// Each pass reads a nest, wraps loops around it, and writes a smaller nest inside
// them. After tile-registers the stages stand alone, each the size of a few vectors.
package nest

import (
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/vectorize"
)

// Passes lists the package's passes, in the order in which they run.
var Passes = []*ir.Pass{
	{Name: "choose-layouts", Summary: "Reorders the dimensions of temporary buffers so that windowed ops vectorize along channels.", Run: chooseLayouts},
	{Name: "skip-idle-steps", Summary: "Lets a search along a long row, such as an arg-max, pass over the blocks that change nothing.", Run: skipIdleSteps},
	{Name: "form-nests", Summary: "Joins each reduction with the ops that start and finish its result.", Run: formNests},
	{Name: "fuse-rows", Summary: "Runs consecutive nests a few rows at a time, so that what they pass on stays in cache.", Run: fuseRows},
	{Name: "choose-schedules", Summary: "Gives each nest its tile sizes, loop order and packing.", Run: chooseSchedules},
	{Name: "pack-constants", Summary: "Lays constant operands out in the order in which they are read.", Run: eachScheduled(packConstants)},
	{Name: "share-nests", Summary: "Moves nests that differ only in their buffers into one function.", Run: shareNests},
	{Name: "tile-caches", Summary: "Tiles each nest for threads and caches.", Run: eachScheduled(tileCaches)},
	{Name: "pack-operands", Summary: "Copies each block of a packed operand into the order in which it is read.", Run: packOperands},
	{Name: "tile-registers", Summary: "Tiles each nest down to ops that fit in the registers.", Run: eachScheduled(tileRegisters)},
	{Name: "vectorize-tiles", Summary: "Unrolls each register tile into ops on native vectors.", Run: vectorize.Tiles},
	{Name: "hoist-accumulators", Summary: "Carries each tile's accumulators through its loops as values.", Run: vectorize.Hoist},
	{Name: "linalg-vectorize", Summary: "Tiles and vectorizes linalg ops on buffers: all the passes from form-nests to hoist-accumulators.", Run: vectorizeAll},
}

func vectorizeAll(module *ir.Op, _ ir.Options) error {
	for _, run := range []func(*ir.Op, ir.Options) error{
		formNests, chooseSchedules, eachScheduled(packConstants), eachScheduled(tileCaches),
		packOperands, eachScheduled(tileRegisters), vectorize.Tiles, vectorize.Hoist,
	} {
		if err := run(module, nil); err != nil {
			return err
		}
	}
	return nil
}

// eachScheduled makes a pass of a function that builds a nest's replacement, or returns false to keep it.
func eachScheduled(rebuild func(b *ir.Builder, n *nest) bool) func(*ir.Op, ir.Options) error {
	return func(module *ir.Op, _ ir.Options) error {
		for _, op := range nestOps(module) {
			b := ir.Before(op)
			n, err := readNest(b, op)
			if err != nil {
				return err
			}
			if n.plan == nil {
				return op.Errorf("has no schedule yet; run --choose-schedules first")
			}
			if rebuild(b, n) {
				op.Erase()
			}
		}
		return nil
	}
}
