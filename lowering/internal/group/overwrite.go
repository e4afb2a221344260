package group

import (
	"slices"

	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/lifetime"
)

// overwriteInputs puts a nest's result in the place of a temporary that it is the last to read:
//
//	nest { … finish { y[i] = sum[i] + x[i] } }   =>   nest { … finish { x[i] = sum[i] + x[i] } }
//
// Those cache lines have just been fetched, while the lines of a new buffer would be fetched only to be overwritten.
// It is legal because each element is read at the very step that replaces it.
func overwriteInputs(module *ir.Op, _ ir.Options) error {
	for _, function := range fn.Funcs(module) {
		nests := function.Collect(nest.Stages)
		if len(nests) < 2 {
			continue
		}
		times := lifetime.NewTimeline(function)
		var pairs [][2]*ir.Value
		for _, op := range nests {
			if input, output := replacedInput(op, times); input != nil {
				pairs = append(pairs, [2]*ir.Value{input, output})
			}
		}
		places := map[*ir.Value]*ir.Value{}
		for _, pair := range pairs {
			input, output := pair[0], pair[1]
			if earlier := places[input]; earlier != nil {
				input = earlier
			}
			places[output] = input
			output.Op().ReplaceWith(input)
		}
	}
	return nil
}

// replacedInput returns an input of a nest's last stage that its output can replace, or nil.
func replacedInput(op *ir.Op, times *lifetime.Timeline) (input, output *ir.Value) {
	var stage linalg.Structured
	for _, region := range op.Regions() {
		if blocks := region.Blocks(); len(blocks) > 0 && blocks[0].Last() != nil {
			stage, _ = linalg.View(blocks[0].Last())
		}
	}
	if stage.Op == nil || len(stage.Outputs) != 1 || !stage.IsParallel() {
		return nil, nil
	}
	at, now := len(stage.Inputs), times.Of(op)
	output, subscripts := stage.Outputs[0], stage.Maps[at]
	isFirst := func(use *ir.Use) bool {
		return use.Op() == stage.Op && use.Index() == at || times.Of(use.Op()).Start > now.End
	}
	if !subscripts.IsPermutation() || stage.Body.Arg(at).IsUsed() || !isTemporaryOf(output, op.Block()) || !everyAccess(output, isFirst) {
		return nil, nil
	}
	for i, input := range stage.Inputs {
		isLast := func(use *ir.Use) bool {
			return use.Op() == stage.Op && use.Index() == i || times.Of(use.Op()).End < now.Start
		}
		if input.Type() == output.Type() && stage.Maps[i].Equal(subscripts) && isTemporaryOf(input, op.Block()) &&
			slices.Equal(input.Op().Operands(), output.Op().Operands()) && times.Birth(input) < times.Birth(output) && everyAccess(input, isLast) {
			return input, output
		}
	}
	return nil, nil
}

func isTemporaryOf(v *ir.Value, block *ir.Block) bool {
	return v.DefinedBy(memref.Alloc) != nil && v.Op().Attr(kilnattr.Temporary) != nil && v.Op().Block() == block
}

// everyAccess reports whether a buffer and its views are only read and written, and each time by a use that passes a test.
func everyAccess(buffer *ir.Value, test func(*ir.Use) bool) bool {
	for use := range buffer.Uses() {
		switch op := use.Op(); op.Def {
		case memref.Dim:
		case memref.SubView, memref.ExpandShape, memref.CollapseShape:
			if !everyAccess(op.Result(0), test) {
				return false
			}
		default:
			if op.Def != linalg.Generic && op.Def != memref.Load || !test(use) {
				return false
			}
		}
	}
	return true
}
