package scripts

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/script"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/alias"
	"github.com/kiln/kiln/lowering/internal/transform"
)

var tiling = map[*ir.OpDef]meaning{
	script.TileUsingFor:    {each: tileUsingFor, consumes: 1},
	script.TileUsingForall: {each: tileUsingForall, consumes: 1},
	script.Scalarize:       onLinalg(scalarize),
	script.Fuse:            {each: fuse, consumes: 1},
	script.FuseInto:        {whole: fuseInto, consumes: 1},
	script.TileReduction:   onLinalg(tileReduction),
	script.ShareReduction:  onLinalg(shareReduction),
	script.SplitReduction:  onLinalg(splitReduction),
}

// onLinalg is the meaning of a step that replaces linalg ops, and may change the order of their steps.
func onLinalg(apply func(s *step, op linalg.Structured) error) meaning {
	return meaning{consumes: 1, each: func(s *step, target *ir.Op) error {
		op, err := reorderable(target)
		if err != nil {
			return err
		}
		return apply(s, op)
	}}
}

// reorderable describes a linalg op, unless it is seen to read through one operand what it writes through another. As in MLIR, arguments count as apart.
func reorderable(op *ir.Op) (linalg.Structured, error) {
	s, ok := linalg.View(op)
	if !ok {
		return s, errors.New("it is no linalg op with loops of its own")
	}
	stage := nest.StageOf(op)
	for k, output := range stage.Outputs() {
		for i, o := range stage.Operands {
			isInPlace := o.Same(output) && o.Map.IsPermutation()
			if i != stage.Inputs+k && output.IsBuffer() && stage.Touches(i) && !isInPlace && ir.Root(o.Value) == ir.Root(output.Value) && alias.MayOverlap(o.Value, output.Value) {
				return s, fmt.Errorf("its operand %d may overlap its output, so its steps must keep their order", i)
			}
		}
	}
	return s, nil
}

// blocksOf returns a block for each loop whose size is not 0, in an order.
func blocksOf(op linalg.Structured, sizes, order []int64) (blocks []nest.Block, err error) {
	if len(sizes) > op.NumLoops() {
		return nil, fmt.Errorf("there are %d sizes, but it has %d loop(s)", len(sizes), op.NumLoops())
	}
	order, err = transform.CompleteOrder(order, op.NumLoops())
	for _, loop := range order {
		if int(loop) >= len(sizes) || sizes[loop] == 0 {
			continue
		} else if sizes[loop] < 0 || sizes[loop] > ir.MaxElements {
			return nil, fmt.Errorf("a size must be from 0 to %d, but is %d", int64(ir.MaxElements), sizes[loop])
		}
		blocks = append(blocks, nest.Block{Loop: int(loop), Size: sizes[loop]})
	}
	return blocks, err
}

// divisionsOf reads sizes as those of the parts, or else as their numbers.
func divisionsOf(op linalg.Structured, sizes, order []int64, areCounts bool) (divisions []transform.Division, err error) {
	blocks, err := blocksOf(op, sizes, order)
	for _, block := range blocks {
		d := transform.Division{Loop: block.Loop, Size: block.Size}
		if areCounts {
			d.Size, d.Count = 0, block.Size
		}
		divisions = append(divisions, d)
	}
	return divisions, err
}

// tile makes scf.for loops, or else one scf.forall. Without a size that is not 0, it makes none.
func (s *step) tile(op *ir.Op, sizes, order []int64, isForall, areCounts bool) (*transform.Tiling, error) {
	tile := func(op linalg.Structured) (*transform.Tiling, error) {
		return s.tileNest(op, sizes, order, isForall, areCounts)
	}
	if transform.IsBoxwise(op) {
		return transform.TileBoxwise(op, sizes, !areCounts, tile)
	}
	view, err := reorderable(op)
	if err != nil {
		return nil, err
	}
	return tile(view)
}

func (s *step) tileNest(op linalg.Structured, sizes, order []int64, isForall, areCounts bool) (t *transform.Tiling, err error) {
	if isForall {
		divisions, err := divisionsOf(op, sizes, order, areCounts)
		if err != nil || divisions == nil {
			return &transform.Tiling{Op: op.Op, Loops: []*ir.Op{nil}}, err
		} else if t, err = transform.TileForall(op.Op, divisions); err != nil {
			return nil, err
		}
		t.Loops[0].SetAttr("mapping", s.Attr("mapping"))
	} else {
		blocks, err := blocksOf(op, sizes, order)
		if err != nil {
			return nil, err
		} else if t, err = transform.TileEvery(op.Op, blocks); err != nil {
			return nil, err
		}
	}
	for _, loop := range t.Loops {
		s.tilings[loop] = true
	}
	return t, nil
}

func (s *step) giveTiling(t *transform.Tiling, err error) error {
	if err != nil {
		return err
	}
	return s.give(append([]*ir.Op{t.Op}, t.Loops...)...)
}

func tileUsingFor(s *step, op *ir.Op) error {
	sizes, err := s.sizes("static_sizes", 1)
	if err != nil {
		return err
	}
	return s.giveTiling(s.tile(op, sizes, s.IntsAttr("interchange"), false, false))
}

func tileUsingForall(s *step, op *ir.Op) error {
	counts, err := s.sizes("static_num_threads", 1)
	sizes, otherErr := s.sizes("static_tile_sizes", 2)
	if err = errors.Join(err, otherErr); err != nil {
		return err
	} else if (len(counts) == 0) == (len(sizes) == 0) {
		return errors.New("it needs either num_threads or tile_sizes")
	}
	return s.giveTiling(s.tile(op, append(sizes, counts...), nil, true, len(counts) > 0))
}

func scalarize(s *step, op linalg.Structured) error {
	sizes := make([]int64, op.NumLoops())
	for loop, size := range op.StaticSizes() {
		if size == ir.Dynamic {
			sizes[loop] = 1
		}
	}
	t, err := s.tileNest(op, sizes, nil, false, false)
	if err != nil {
		return err
	}
	return s.give(t.Op)
}

// givePartial gives the fills, the op, the ops that combine, and the outermost loop.
func (s *step) givePartial(p *transform.Partial, err error) error {
	if err != nil {
		return err
	} else if err := s.give(append(slices.Clone(p.Fills), p.Op, nil, p.Loops[0])...); err != nil {
		return err
	}
	s.out[len(s.out)-2].add(p.Combines...)
	return nil
}

func tileReduction(s *step, op linalg.Structured) error {
	blocks, err := blocksOf(op, s.IntsAttr("tile_sizes"), nil)
	if err != nil {
		return err
	}
	return s.givePartial(transform.TileReduction(op.Op, blocks))
}

func shareReduction(s *step, op linalg.Structured) error {
	sizes, areCounts := s.IntsAttr("num_threads"), true
	if len(sizes) == 0 {
		sizes, areCounts = s.IntsAttr("tile_sizes"), false
	}
	divisions, err := divisionsOf(op, sizes, nil, areCounts)
	if err != nil {
		return err
	}
	return s.givePartial(transform.ShareReduction(op.Op, divisions))
}

func splitReduction(s *step, op linalg.Structured) error {
	p, err := transform.SplitReduction(op.Op, s.IntAttr("split_factor"), int(s.IntAttr("insert_split_dimension")), s.Attr("inner_parallel") != nil)
	if err != nil {
		return err
	}
	return s.give(p.Fills[0].Operand(1).Op(), p.Fills[0], p.Op, p.Combines[0])
}
