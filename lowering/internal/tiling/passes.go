// Package tiling holds the passes that carry out the schedules of nests, from the outside in. For a matmul:
//
//	for a block of columns, for a block of terms      tile-caches
//	  pack B
//	  for a tile of rows, for a panel                 tile-registers
//	    for each term: loads, broadcasts and FMAs     vectorize-tiles
//
// Each is a loop over the nests that calls package transform or vectorize. So is --linalg-tile, on the sizes that a user gives.
package tiling

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/plan"
	"github.com/kiln/kiln/lowering/internal/transform"
	"github.com/kiln/kiln/lowering/internal/vectorize"
)

// Passes lists the package's passes.
var Passes = []*ir.Pass{
	{Name: "tile-caches", Summary: "Tiles each nest for threads and caches, and packs its inputs a block at a time.", Run: eachScheduled(tileThreads)},
	{Name: "share-nests", Summary: "Moves nests that differ only in their buffers into one function.", Run: shareNests},
	{Name: "tile-registers", Summary: "Cuts each nest into tiles that fit in the registers.", Run: eachScheduled(tileRegisters)},
	{Name: "vectorize-tiles", Summary: "Unrolls each register tile into ops on native vectors.", Run: eachScheduled(vectorizeTile)},
	{
		Name:    "linalg-tile",
		Summary: "Splits each linalg op into loops over smaller ones.",
		Options: []ir.PassOption{{Name: "tile-sizes", Summary: "The size of a tile in each loop, from the outermost. 0 leaves a loop whole."}},
		Run:     tileLinalg,
	},
}

// eachScheduled makes a pass of a function that transforms one nest.
func eachScheduled(apply func(op *ir.Op, s *nest.Schedule) error) func(*ir.Op, ir.Options) error {
	return func(module *ir.Op, _ ir.Options) error {
		ops := module.Collect(nest.Stages)
		for _, op := range ops {
			s := nest.ScheduleOf(op)
			if s == nil {
				return op.Errorf("has no schedule yet; run --choose-schedules first")
			}
			if err := apply(op, s); err != nil {
				return err
			}
		}
		if len(ops) > 0 {
			ir.EraseDead(module)
		}
		return nil
	}
}

// tileThreads first splits a reduction, if that is what the threads share.
func tileThreads(op *ir.Op, s *nest.Schedule) error {
	rest := *s
	rest.Blocks, rest.Threads, rest.Shared, rest.Split, rest.Compensate = nil, 0, 0, nest.Block{}, 0
	nest.SetSchedule(op, &rest)
	if s.Threads <= 1 || s.Split.Size == 0 {
		return tileCaches(op, s, transform.Sharing{Threads: s.Threads, Loops: max(s.Shared, 1)})
	}
	parts, join := transform.Split(op, s.Split, s.Threads)
	if join != nil {
		plan.Join(join, s.Threads)
	}
	for _, part := range parts {
		if err := tileCaches(part, s, transform.Sharing{}); err != nil {
			return err
		}
	}
	return nil
}

func tileCaches(op *ir.Op, s *nest.Schedule, shared transform.Sharing) error {
	tiled, err := transform.Tile(op, s.Blocks, shared)
	if err != nil {
		return op.Errorf("cannot follow its schedule: %v", err)
	}
	for _, packing := range transform.Pack(tiled) {
		// Words may take several nests to fill, which would have to move together.
		if plan.Helper(packing, s); len(tiled.Loops) == 0 && s.Group <= 1 {
			hoistPacking(packing.Op)
		}
	}
	if s.Compensate == 0 {
		return nil
	}
	for _, setAside := range transform.Compensate(tiled, s.Compensate) {
		if s.Apart {
			continue // it then runs too seldom to be worth vector code
		}
		helper, err := transform.Normalize(setAside)
		if err != nil {
			return tiled.Op.Errorf("cannot be summed in blocks: %v", err)
		}
		plan.Helper(transform.Helper{Op: helper}, s)
	}
	return nil
}

func tileRegisters(op *ir.Op, s *nest.Schedule) error {
	tiles := []*ir.Op{op}
	for _, loop := range s.Order {
		var smaller []*ir.Op
		for _, tile := range tiles {
			smaller = append(smaller, transform.Peel(tile, loop)...)
		}
		tiles = smaller
	}
	return nil
}

func vectorizeTile(op *ir.Op, _ *nest.Schedule) error {
	if _, err := vectorize.Vectorize(op); err != nil {
		return op.Errorf("is not a register tile, since %v; run --tile-registers first", err)
	}
	return nil
}

// tileLinalg leaves a loop whole where to cut it would change the result.
func tileLinalg(module *ir.Op, options ir.Options) error {
	sizes, err := options.Ints("tile-sizes")
	if err != nil {
		return err
	}
	if len(sizes) > 0 && slices.Min(sizes) < 0 {
		return fmt.Errorf("option 'tile-sizes' takes sizes of 0 or more, but has %d", slices.Min(sizes))
	}
	module.WalkPost(func(op *ir.Op) {
		s, ok := linalg.View(op)
		if !ok || op.Parent().Def == nest.Stages || slices.Contains(s.StaticSizes(), 0) || err != nil {
			return
		}
		var blocks []nest.Block
		for loop, size := range sizes[:min(len(sizes), s.NumLoops())] {
			blocks = append(blocks, nest.Block{Loop: loop, Size: size})
			if obstacle := transform.CheckBlocks(op, blocks); obstacle != nil {
				op.Remarkf("tiling", "%v", obstacle)
				blocks = blocks[:len(blocks)-1]
			}
		}
		_, err = transform.Tile(op, blocks, transform.Sharing{})
	})
	return err
}
