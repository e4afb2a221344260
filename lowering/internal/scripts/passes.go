package scripts

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/script"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/counted"
	"github.com/kiln/kiln/lowering/internal/simplify"
	"github.com/kiln/kiln/lowering/internal/vectorize"
)

var passes = map[*ir.OpDef]meaning{
	script.ApplyCSE:          onEach(simplify.CSE),
	script.ApplyDCE:          onEach(ir.EraseDead),
	script.ApplyLICM:         {each: hoistInvariants},
	script.ApplyPatterns:     {each: applyPatterns},
	script.ApplyPass:         {each: applyPass, consumes: 1},
	script.Bufferize:         {each: func(s *step, op *ir.Op) error { return s.runPass(op, "one-shot-bufferize", nil) }, consumes: 1},
	script.VectorizeChildren: {each: vectorizeChildren, consumes: 1},
	script.HoistTransfers: {consumes: 1, each: func(s *step, op *ir.Op) error {
		if !op.Has(ir.Isolated) {
			return errNoFunction
		}
		counted.HoistTransfers(op)
		return s.give(op)
	}},
}

var errNoFunction = errors.New("it must be a function or a module")

func onEach(apply func(op *ir.Op)) meaning {
	return meaning{each: func(_ *step, op *ir.Op) error {
		apply(op)
		return nil
	}}
}

func hoistInvariants(_ *step, op *ir.Op) error {
	if !implements(op, "LoopLikeInterface") {
		return errors.New("it must be a loop")
	}
	simplify.HoistInvariantsFrom(op)
	return nil
}

// patternOf returns the pattern that an op of transform.apply_patterns stands for, or nil.
func patternOf(def *ir.OpDef) ir.Pattern {
	expanding := func(kinds ...*ir.OpDef) ir.Pattern {
		return func(b *ir.Builder, op *ir.Op) bool { return slices.Contains(kinds, op.Def) && ir.Expand(b, op) }
	}
	switch {
	case slices.Contains(script.Canonicalization, def):
		return ir.Simplify
	case slices.Contains(script.FoldSubsets, def):
		return counted.FoldSubset
	case slices.Contains(script.FoldAdd, def):
		return foldAdd
	case slices.Contains(script.DecomposePacking, def):
		return expanding(linalg.Pack, linalg.Unpack)
	case slices.Contains(script.DecomposePad, def):
		return expanding(tensor.Pad)
	}
	return nil
}

func applyPatterns(s *step, root *ir.Op) error {
	var patterns []ir.Pattern
	if s.Body() != nil {
		for op := range s.Body().Ops() {
			if pattern := patternOf(op.Def); pattern != nil {
				patterns = append(patterns, pattern)
			} else if !slices.Contains(script.Left, op.Def) {
				return op.Errorf("stands for no patterns")
			}
		}
	}
	err := rewrite(root, patterns...)
	if s.Attr("apply_cse") != nil {
		simplify.CSE(root)
	}
	return err
}

// rewrite leaves the root itself alone.
func rewrite(root *ir.Op, patterns ...ir.Pattern) error {
	return ir.Rewrite(root, func(b *ir.Builder, op *ir.Op) bool {
		return op != root && root.Contains(op) && slices.ContainsFunc(patterns, func(pattern ir.Pattern) bool { return pattern(b, op) })
	})
}

// foldAdd has a product that starts from zero start from what is added to it instead.
func foldAdd(_ *ir.Builder, add *ir.Op) bool {
	if add.Name() != "linalg.add" || len(add.Results()) == 0 {
		return false
	}
	for i, v := range add.Operands()[:2] {
		other := add.Operand(1 - i)
		if v.Op() == nil || v.OnlyUse() == nil || v.Block() != add.Block() || other.Type() != v.Type() || v.Type() != add.Result(0).Type() {
			continue
		}
		product, isLinalg := linalg.View(v.Op())
		isTooLate := other.Op() != nil && other.Block() == v.Block() && v.Op().IsBefore(other.Op())
		if !isLinalg || isTooLate || len(product.Outputs) != 1 || !isZero(product.Outputs[0]) || !product.Covers(len(product.Inputs)) {
			continue
		} else if c, _ := product.Contraction(); c.Product != nil {
			product.Op.SetOperand(len(product.Inputs), other)
			add.ReplaceWith(v)
			return true
		}
	}
	return false
}

func isZero(v *ir.Value) bool {
	if v.Op() != nil && v.Op().Name() == "linalg.fill" {
		v = v.Op().Operand(0)
	}
	switch zero := ir.ScalarConstantOf(v).(type) {
	case ir.FloatAttr:
		return zero.Value() == 0
	case ir.IntAttr:
		return zero.Value == 0
	}
	return false
}

// vectorizeChildren leaves the ops that cannot be vectorized as they are.
func vectorizeChildren(s *step, root *ir.Op) error {
	if !root.Has(ir.Isolated) {
		return errNoFunction
	}
	for _, op := range within(root) {
		if _, err := reorderable(op); err == nil && s.isInPayload(op) {
			if err := vectorize.Whole(op, nil); err != nil {
				op.Remarkf(ir.ScalarTopic, "is not vectorized by the script, because %v", err)
			}
		}
	}
	if s.Attr("vectorize_padding") != nil {
		for _, pad := range root.Collect(tensor.Pad) {
			if err := vectorize.Padding(pad, nil); err != nil && pad.IsUsed() {
				pad.Remarkf(ir.ScalarTopic, "is not vectorized by the script, because %v", err)
			}
		}
	}
	onTensors := func(b *ir.Builder, op *ir.Op) bool {
		return !slices.ContainsFunc(op.Operands(), func(v *ir.Value) bool { return v.Type().IsMemRef() }) && counted.FoldSubset(b, op)
	}
	return s.giveOne(root, rewrite(root, onTensors))
}

func applyPass(s *step, op *ir.Op) error {
	options, _ := s.Attr("options").(ir.DictAttr)
	return s.runPass(op, s.StringAttr("pass_name"), options)
}

// local has the starts of the names of the passes that can work on one function. Any other runs on the whole file.
var local = []string{"canonicalize", "cse", "loop-invariant-", "linalg-generalize-", "linalg-fuse-", "convert-linalg-", "convert-elementwise-", "convert-tensor-", "affine-", "scf-forall-"}

func (s *step) runPass(target *ir.Op, name string, options ir.DictAttr) error {
	if !target.Has(ir.Isolated) {
		return errNoFunction
	} else if strings.Contains(name, "transform") {
		return errors.New("a script cannot run or erase scripts")
	}
	pass, err := s.lookup(name)
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, option := range options {
		value := ir.AttrString(option.Value)
		if number, isInt := option.Value.(ir.IntAttr); isInt && number.Type != ir.I1 {
			value = fmt.Sprint(number.Value)
		}
		fmt.Fprintf(&text, "%s=%s ", option.Name, strings.Join(strings.Fields(strings.Trim(value, `"`)), ""))
	}
	run, err := pass.With(text.String())
	if err != nil {
		return err
	}
	root := s.module
	if slices.ContainsFunc(local, func(start string) bool { return strings.HasPrefix(name, start) }) {
		root = target
	}
	return s.giveOne(target, pass.Run(root, run.Options))
}
