package structured

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
)

// tilePass cuts the loops of each structured op into tiles. With tile-sizes=4,
//
//	%r = linalg.matvec ins(%a, %x) outs(%y)
//
// becomes
//
//	%r = scf.for %i = 0 to %m step 4 iter_args(%acc = %y) {
//	  %n = min(4, %m - %i)
//	  %t = linalg.matvec ins(%a[%i : %n, :], %x) outs(%acc[%i : %n])
//	  yield insert_slice %t into %acc[%i : %n]
//	}
//
// The tiles hold every iteration once. Iterations that update the same element keep
// their order, unless the body combines them with an op for which order does not matter.
var tilePass = &ir.Pass{
	Name:    "linalg-tile",
	Summary: "Splits each linalg op into loops over smaller ones.",
	Options: []ir.PassOption{{Name: "tile-sizes", Summary: "The size of a tile in each loop, from the outermost. 0 leaves a loop whole."}},
	Run: func(module *ir.Op, options ir.Options) error {
		sizes, err := options.Ints("tile-sizes")
		if err != nil {
			return err
		}
		if len(sizes) > 0 && slices.Min(sizes) < 0 {
			return fmt.Errorf("option 'tile-sizes' takes sizes of 0 or more, but has %d", slices.Min(sizes))
		}
		eachNest(module, func(s linalg.Structured) { tile(s, legalSteps(s, sizes)) })
		return nil
	},
}

// legalSteps returns the tile size of each loop, which is 0 where tiling would do nothing or change the result.
func legalSteps(s linalg.Structured, wanted []int64) []int64 {
	steps, sizes := make([]int64, s.NumLoops()), s.StaticSizes()
	if slices.Contains(sizes, 0) {
		return steps
	}
	copy(steps, wanted)
	// The loop over tiles of a later loop moves outside an earlier one, unless that runs once in a tile.
	anyOrder, overtakes := isReorderable(s), false
	effects := bodyEffects(s)&^ir.Read != 0
	for loop, size := range sizes {
		ordered, sliceable := effects, true
		for i := range s.Outputs {
			m := s.OutputMap(i)
			ordered = ordered || m.Position(loop) < 0 && !anyOrder
			sliceable = sliceable && !slices.ContainsFunc(m.Results, func(e *ir.AffineExpr) bool { return e.Uses(ir.AffineDim, loop) && !isRising(e, m.Dims) })
		}
		if !sliceable || ordered && overtakes || size != ir.Dynamic && steps[loop] >= size {
			steps[loop] = 0
		}
		overtakes = overtakes || ordered && steps[loop] != 1 && size != 1
	}
	return steps
}

// isReorderable reports whether each output is updated by one associative and commutative op, and read by nothing else.
func isReorderable(s linalg.Structured) bool {
	for i, yielded := range s.Yielded() {
		use := s.OutputArg(i).OnlyUse()
		if use == nil || use.Op() != yielded.Op() || yielded.OnlyUse() == nil {
			return false
		}
		if c := arith.CombinerOf(use.Op().Def); c == nil || c.Rounds && config.Of(s.Op).StrictFP {
			return false
		}
	}
	return true
}

// isRising reports whether a subscript is a constant plus positive multiples of loops.
// Only then does a tile start at the subscript of its first iteration, and look the same wherever it is.
func isRising(e *ir.AffineExpr, loops int) bool {
	factors, _, linear := e.Linear(loops)
	return linear && !slices.ContainsFunc(factors, func(f int64) bool { return f < 0 })
}

// tiler builds one tile of an op.
type tiler struct {
	linalg.Structured
	steps []int64
	// offsets and sizes give the tile's range in each loop.
	offsets, sizes []ir.Size
}

func tile(s linalg.Structured, steps []int64) {
	if !slices.ContainsFunc(steps, func(step int64) bool { return step > 0 }) {
		return
	}
	b := ir.Before(s.Op)
	whole := s.Sizes(b)
	t := tiler{s, steps, make([]ir.Size, len(steps)), slices.Clone(whole)}
	results := scf.BuildNest(b, t.ranges(b), s.Outputs[:len(s.Op.Results())], func(b *ir.Builder, ivs, carried []*ir.Value) []*ir.Value {
		for loop, step := range steps {
			if step == 0 {
				continue
			}
			t.offsets[loop].Value, t.sizes[loop], ivs = ivs[0], ir.StaticSize(step), ivs[1:]
			if size := whole[loop]; step > 1 && (!size.IsStatic() || size.Const%step != 0) {
				t.sizes[loop] = affine.Least(b, t.sizes[loop], affine.Sub(b, size, t.offsets[loop]))
			}
		}
		return t.build(b, carried)
	})
	s.Op.ReplaceWith(results...)
}

// ranges returns the loops over tiles. They do not run if a window is empty, since its slice would have a negative size.
func (t tiler) ranges(b *ir.Builder) (ranges []scf.Range) {
	for loop, step := range t.steps {
		if step > 0 {
			ranges = append(ranges, scf.Range{Upper: t.sizes[loop], Step: ir.StaticSize(step)})
		}
	}
	for loop, size := range t.sizes {
		compound := func(e *ir.AffineExpr) bool { return e.Left != nil && e.Uses(ir.AffineDim, loop) }
		if t.steps[loop] == 0 && !size.IsStatic() && slices.ContainsFunc(t.Maps, func(m *ir.AffineMap) bool { return slices.ContainsFunc(m.Results, compound) }) {
			ranges[0].Upper = affine.Mul(b, ranges[0].Upper, affine.Least(b, size, ir.StaticSize(1)))
		}
	}
	return ranges
}

// build creates the op for one tile, and returns the outputs with that tile updated.
func (t tiler) build(b *ir.Builder, carried []*ir.Value) (updated []*ir.Value) {
	operands, n := slices.Clone(t.Op.Operands()), len(t.Inputs)
	copy(operands[n:], carried)
	changed := t.shiftIndices()
	boxes, maps := make([]tensor.Slice, len(operands)), slices.Clone(t.Maps)
	for i, v := range operands {
		if !slices.ContainsFunc(maps[i].Results, t.isTiled) {
			continue
		}
		if boxes[i], maps[i] = t.slice(b, i, v); v.Type().IsMemRef() {
			operands[i] = memref.BuildSubView(b, v, boxes[i])
		} else {
			operands[i] = tensor.BuildExtractSlice(b, v, boxes[i])
		}
		changed = changed || !maps[i].Equal(t.Maps[i])
	}
	var op *ir.Op
	if changed {
		op = linalg.BuildGenericWith(b, operands[:n], operands[n:], linalg.Nest{Maps: maps, Reduction: t.Reduction}, takeBody(t.Structured))
		linalg.CopyNotes(t.Op, op)
	} else {
		op = b.Recreate(t.Op, operands, ir.TypesOf(operands[n:][:len(carried)]))
		op.Region(0).Append(takeBody(t.Structured))
	}
	for i, result := range op.Results() {
		if box := boxes[n+i]; box.Sizes != nil {
			result = tensor.BuildInsertSlice(b, result, carried[i], box)
		}
		updated = append(updated, result)
	}
	return updated
}

func (t tiler) isTiled(e *ir.AffineExpr) bool {
	if e.Left != nil {
		return t.isTiled(e.Left) || t.isTiled(e.Right)
	}
	return e.Kind == ir.AffineDim && t.steps[e.Value] > 0
}

// slice returns the part of operand i that the tile touches, and the map into that part.
func (t tiler) slice(b *ir.Builder, i int, v *ir.Value) (tensor.Slice, *ir.AffineMap) {
	subscripts, loops := slices.Clone(t.Maps[i].Results), t.NumLoops()
	offsets, sizes := make([]ir.Size, len(subscripts)), make([]ir.Size, len(subscripts))
	for d, e := range subscripts {
		if !t.isTiled(e) || !isRising(e, loops) {
			if sizes[d] = linalg.DimSize(b, v, d); t.isTiled(e) {
				t.readInBody(i)
				subscripts[d] = ir.ConstExpr(0)
			}
			continue
		}
		factors, constant, _ := e.Linear(loops)
		extent := ir.ConstExpr(1)
		for loop, factor := range factors {
			extent = extent.Add(ir.DimExpr(loop).Plus(-1).Times(factor))
		}
		offsets[d], sizes[d] = affine.BuildApply(b, e, t.offsets...), affine.BuildApply(b, extent, t.sizes...)
		if constant != 0 {
			subscripts[d] = e.Plus(-constant).Simplify()
		}
	}
	return tensor.Box(offsets, sizes), ir.Map(loops, subscripts...)
}

// readInBody makes the body read input i by itself. A subscript such as 7 - d0 or d0 floordiv 2
// depends on the size or the phase of the tile, which a map cannot know. The operand stays, to give its loops their sizes.
func (t tiler) readInBody(i int) {
	if !t.Body.Arg(i).IsUsed() {
		return
	}
	b, point := ir.AtStart(t.Body, t.Op.Loc), make([]ir.Size, t.NumLoops())
	for loop := range point {
		if t.Maps[i].UsesDim(loop) {
			point[loop] = t.wholeIndex(b, loop)
		}
	}
	read := tensor.BuildExtract
	if t.Inputs[i].Type().IsMemRef() {
		read = memref.BuildLoad
	}
	t.Body.Arg(i).ReplaceUses(read(b, t.Inputs[i], arith.ValuesOf(b, affine.BuildMap(b, t.Maps[i], point...))...))
}

// wholeIndex returns, within the body of a tile, the index in the whole loop.
func (t tiler) wholeIndex(b *ir.Builder, loop int) ir.Size {
	return affine.Add(b, ir.Size{Value: linalg.BuildIndex(b, loop)}, t.offsets[loop])
}

// shiftIndices makes each linalg.index count from the start of the whole loop, and reports whether there is one.
func (t tiler) shiftIndices() (found bool) {
	replaceIndices(t.Structured, func(b *ir.Builder, loop int) *ir.Value {
		found = true
		return arith.ValueOf(b, t.wholeIndex(b, loop))
	})
	return found
}
