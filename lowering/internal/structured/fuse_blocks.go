package structured

import (
	"slices"

	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/symbolic"
	"github.com/kiln/kiln/lowering/internal/transform"
)

// shortestBlock is the step from which an op loses little by being computed in blocks. A
// product that a loop reads row by row, as a recurrent layer does, is much faster done whole.
const shortestBlock = 256

// inLoopsPass computes a tensor that a loop reads block by block within that loop, so that it never exists in full:
//
//	%s = linalg.matmul ins(%q, %rows)                scf.for %i = 0 to %n step 1024 {
//	scf.for %i = 0 to %n step 1024 {           =>      %block = linalg.matmul ins(%q, %rows[:, %i : 1024])
//	  %block = tensor.extract_slice %s[:, %i : 1024]
//
// The same then goes for the op's own operands. It is legal because tensors are values, and the steps of a parallel
// loop with no effects do not depend on each other. No work is repeated, since the blocks do not overlap.
var inLoopsPass = &ir.Pass{
	Name:    "fuse-into-loops",
	Summary: "Computes a tensor that a loop reads block by block within that loop.",
	Run:     fuseIntoLoops,
}

func fuseIntoLoops(module *ir.Op, _ ir.Options) error {
	for _, op := range module.Collect(scf.For) {
		loop := scf.ForOp{Op: op}
		step, _ := ir.ConstantInt(loop.Step())
		if step < shortestBlock {
			continue
		}
		r := blockReader{loop, step, symbolic.Exact()}
		// What an op becomes goes in front of its slice, where the search goes on.
		for at := loop.Body().Last(); at != nil; {
			if part := r.computePart(at); part != nil {
				whole := at.Operand(0)
				at.ReplaceWith(tensor.BuildCast(ir.Before(at), part, at.Result(0).Type()))
				if !whole.IsUsed() {
					whole.Op().Erase()
				}
				at = part.Op()
			}
			at = at.Prev()
		}
	}
	return nil
}

// A blockReader is a loop with a constant step.
type blockReader struct {
	scf.ForOp
	step    int64
	numbers *symbolic.Analysis
}

// computePart builds, in front of an op that takes a block of a tensor from outside the loop, the op that computes just that block. It returns nil if it should not.
func (r blockReader) computePart(slice *ir.Op) *ir.Value {
	if slice.Def != tensor.ExtractSlice || slice.Operand(0).Op() == nil {
		return nil
	}
	whole := slice.Operand(0)
	producer, structured := linalg.View(whole.Op())
	if !structured || producer.Op.Block() != r.Block() || len(producer.Outputs) != 1 || !hasNoEffects(producer.Body) {
		return nil
	}
	isFill := !slices.ContainsFunc(producer.Inputs, func(v *ir.Value) bool { return v.Type().IsShaped() })
	dim, isBlock := r.blockDim(slice)
	if !isBlock {
		return nil
	}
	for use := range whole.Uses() {
		if use.Op().Def == tensor.Dim {
			use.Set(producer.Outputs[0]) // which has the same shape
		}
	}
	if !isFill && whole.OnlyUse() == nil {
		return nil
	}
	loop, isLoop := producer.OutputMap(0).Results[dim].AsDim()
	if !isLoop || producer.Reduction[loop] || !isSliceable(producer, loop) {
		return nil
	}
	producer.Op.Remarkf("fusion", "is computed %d steps at a time by the loop at %s, so its result is never stored", r.step, r.Loc)
	b, box := ir.Before(slice), tensor.SliceOf(slice)
	part := transform.Slice(b, nest.View(producer.Op), transform.Span{Loop: loop, Offset: box.Offsets[dim], Size: box.Sizes[dim]})
	return part.Core.Build(b).Result(0)
}

// blockDim returns the dimension in which a slice takes the block that the loop is at, if it takes all of the others.
func (r blockReader) blockDim(slice *ir.Op) (dim int, ok bool) {
	box, whole := tensor.SliceOf(slice), slice.Operand(0)
	dim = slices.Index(box.Offsets, ir.Size{Value: r.Body().Arg(0)})
	if dim < 0 || slice.Result(0).Type().Rank() != whole.Type().Rank() {
		return 0, false
	}
	for d, size := range r.numbers.Sizes(box.Sizes) {
		fits := box.Offsets[d].Is(0) && size.Equal(r.numbers.Dim(whole, d))
		if d == dim {
			fits = r.numbers.Proves(size, symbolic.AtMost, symbolic.Constant(r.step))
		}
		if !fits || !box.Strides[d].Is(1) {
			return 0, false
		}
	}
	return dim, true
}

func hasNoEffects(body *ir.Block) bool {
	for op := range body.Ops() {
		if !op.Has(ir.Pure) {
			return false
		}
	}
	return true
}

// isSliceable reports whether each subscript that uses a loop is that loop alone, of a tensor.
func isSliceable(s linalg.Structured, loop int) bool {
	for i, m := range s.Maps {
		for _, e := range m.Results {
			if e.Uses(ir.AffineDim, loop) && e.Kind != ir.AffineDim {
				return false
			}
		}
		if s.Op.Operand(i).Type().IsMemRef() {
			return false
		}
	}
	return true
}
