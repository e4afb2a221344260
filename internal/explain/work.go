package explain

import (
	"math"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
)

// workEstimate guesses where a program spends its time, without running it.
type workEstimate struct {
	// runs gives, for each source line, how often the loops around it run it.
	runs map[int32]float64
	// cycles gives the schedule model's figure for one run of a line's nest.
	cycles map[int32]float64
}

const (
	unknownSize = 1000 // stands for a bound that is known only at run time
	mostRuns    = 1e30
)

func (w *workEstimate) of(line int32) float64 { return max(w.runs[line], 1) * max(w.cycles[line], 1) }

// countRuns records the runs of op and of the ops within it.
func (w *workEstimate) countRuns(op *ir.Op, runs float64) {
	if runs > 1 {
		w.runs[op.Loc.Line] = max(w.runs[op.Loc.Line], runs)
	}
	if op.Has(ir.Loop) {
		runs = min(runs*trips(op), mostRuns)
	}
	for _, region := range op.Regions() {
		for _, block := range region.Blocks() {
			for inner := range block.Ops() {
				w.countRuns(inner, runs)
			}
		}
	}
}

func trips(loop *ir.Op) float64 {
	var ranges []scf.Range
	switch loop.Def {
	case scf.For:
		l := scf.ForOp{Op: loop}
		ranges = []scf.Range{{Lower: ir.SizeOf(l.Lower()), Upper: ir.SizeOf(l.Upper()), Step: ir.SizeOf(l.Step())}}
	case scf.Forall:
		ranges = scf.ForallOp{Op: loop}.Ranges()
	case affine.For, affine.Parallel:
		for _, r := range affine.Ranges(loop) {
			ranges = append(ranges, scf.Range{Lower: constantBound(r.Lower, 0), Upper: constantBound(r.Upper, unknownSize), Step: ir.StaticSize(r.Step)})
		}
	case scf.While, scf.Parallel:
		return unknownSize
	}
	product := 1.0
	for _, r := range ranges {
		length := sizeOr(r.Upper, unknownSize) - sizeOr(r.Lower, 0)
		product = min(product*max(math.Ceil(length/max(sizeOr(r.Step, 1), 1)), 1), mostRuns)
	}
	return product
}

func constantBound(b affine.Bound, otherwise int64) ir.Size {
	if results := b.Map.Results; len(results) == 1 && results[0].Kind == ir.AffineConst {
		return ir.StaticSize(results[0].Value)
	}
	return ir.StaticSize(otherwise)
}

func sizeOr(s ir.Size, otherwise float64) float64 {
	if s.IsStatic() {
		return float64(s.Const)
	}
	return otherwise
}
