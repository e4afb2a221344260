package scripts

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/bufferization"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/script"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/borrowed"
	"github.com/kiln/kiln/lowering/internal/counted"
	"github.com/kiln/kiln/lowering/internal/structured"
	"github.com/kiln/kiln/lowering/internal/transform"
	"github.com/kiln/kiln/lowering/internal/vectorize"
)

var rewriting = map[*ir.OpDef]meaning{
	script.Generalize: onLinalg(func(s *step, op linalg.Structured) error { return s.give(structured.Generalize(op)) }),
	script.Specialize: onLinalg(func(s *step, op linalg.Structured) error { return s.giveOne(transform.Specialize(op.Op)) }),
	script.Decompose:  onLinalg(func(s *step, op linalg.Structured) error { return s.giveOne(transform.Decompose(op.Op)) }),
	script.Interchange: onLinalg(func(s *step, op linalg.Structured) error {
		return s.giveOne(transform.Interchange(op.Op, s.IntsAttr("iterator_interchange")))
	}),
	script.Img2Col:       onLinalg(img2Col),
	script.Pack:          onLinalg(pack),
	script.PackTranspose: {whole: packTranspose, consumes: 2},
	script.Pad:           onLinalg(pad),
	script.Promote:       onLinalg(promote),
	script.ToLoops:       onLinalg(toLoops),
	script.Vectorize:     {each: vectorizeOp, consumes: 1},

	script.LowerPack:          expanding([]*ir.OpDef{linalg.Pack}, "tensor.pad", "tensor.expand_shape", "linalg.transpose"),
	script.LowerUnpack:        expanding([]*ir.OpDef{linalg.Unpack}, "tensor.empty", "linalg.transpose", "tensor.collapse_shape", "tensor.extract_slice"),
	script.DecomposeInterface: expanding([]*ir.OpDef{linalg.Softmax}),
	script.ToDestination:      expanding([]*ir.OpDef{tensor.Pad, tensor.Generate}),

	script.Peel:             onFor(1, peel),
	script.Unroll:           onFor(1, func(s *step, l scf.ForOp) error { return counted.Unroll(l, s.IntAttr("factor")) }),
	script.PromoteSingle:    onFor(1, func(_ *step, l scf.ForOp) error { counted.Promote(l); return nil }),
	script.HoistSubsets:     {each: hoistSubsets},
	script.ForallToFor:      onForall(borrowed.ForallToFor),
	script.ForallToParallel: onForall(borrowed.ForallToParallel),
	script.EmptyToAlloc:     {each: emptyToAlloc, consumes: 1},
}

func (s *step) giveOne(op *ir.Op, err error) error {
	if err != nil {
		return err
	}
	return s.give(op)
}

func img2Col(s *step, op linalg.Structured) error {
	columns, product, err := transform.Img2Col(op.Op)
	if err != nil {
		return err
	}
	// As in MLIR, the second result is what stands for the convolution: the reshape of the product.
	if use := product.Result(0).OnlyUse(); use != nil && use.Op().Def == tensor.ExpandShape {
		product = use.Op()
	}
	return s.give(columns, product)
}

func pack(s *step, op linalg.Structured) error {
	sizes, err := s.sizes("static_packed_sizes", 1)
	if err != nil {
		return err
	} else if len(sizes) != op.NumLoops() {
		return fmt.Errorf("there are %d sizes, but it has %d loop(s)", len(sizes), op.NumLoops())
	}
	return s.giveOne(transform.PackOperands(op.Op, sizes))
}

func packTranspose(s *step) error {
	if len(s.in[0].items) == 0 {
		return nil
	} else if len(s.in[0].items) != 1 || len(s.in[1].items) != 1 {
		return s.refuse(nil, "each of its handles must have one op")
	}
	packing, op := s.in[0].items[0].op, s.in[1].items[0].op
	view, isLinalg := linalg.View(op)
	if isLinalg && packing.Def == linalg.Unpack && packing.Operand(0).Op() == op {
		packing = view.Outputs[packing.Operand(0).Index()].Op()
	}
	at := slices.IndexFunc(op.Operands(), func(v *ir.Value) bool { return v.Op() == packing })
	if !isLinalg || at < 0 || packing == nil || packing.Def != linalg.Pack {
		return s.refuse(op, "the first handle must be the packing of one of its operands")
	}
	generic, packing, unpacking, err := transform.TransposePacking(op.Use(at), s.IntsAttr("outer_perm"), s.IntsAttr("inner_perm"))
	if err != nil {
		return s.refuse(op, "%v", err)
	}
	return s.give(generic, packing, unpacking)
}

func pad(s *step, op linalg.Structured) error {
	given, err := s.sizes("static_pad_to_multiple_of", 1)
	if err != nil {
		return err
	}
	loops := s.IntsAttr("padding_dimensions")
	if s.Attr("padding_dimensions") == nil {
		loops, _ = transform.CompleteOrder(nil, op.NumLoops())
	}
	multiples := make([]int64, op.NumLoops())
	for i, loop := range loops {
		if loop < 0 || loop >= int64(len(multiples)) || len(given) > 0 && len(given) != len(loops) {
			return fmt.Errorf("it must name some of the %d loops, and have a multiple for each of those or for none", len(multiples))
		} else if multiples[loop] = 1; len(given) > 0 {
			multiples[loop] = max(given[i], 1)
		}
	}
	values, _ := s.Attr("padding_values").(ir.ArrayAttr)
	values = slices.Clone(values)
	for i, v := range op.Op.Operands() {
		if elem := v.Type().Elem(); i >= len(values) {
			values = append(values, ir.ConstantOf(arith.Zero(ir.Before(op.Op), elem)))
		} else if ir.TypeOfAttr(values[i]) != elem {
			return fmt.Errorf("padding value %d must have the type %v", i, elem)
		}
	}
	padded, pads, results, err := transform.Pad(op.Op, multiples, values)
	if err != nil {
		return err
	}
	s.out[0].add(padded)
	s.out[1].add(pads...)
	for i, result := range results {
		if copied := s.copyBack(result, op.Outputs[i]); copied != nil {
			s.out[2].add(copied)
		}
	}
	return nil
}

// copyBack puts a padded op's result where the op had its destination, unless the step says otherwise.
func (s *step) copyBack(result, dest *ir.Value) *ir.Op {
	if s.StringAttr("copy_back_op") == "none" {
		return nil
	}
	uses, b := slices.Collect(result.Uses()), ir.After(result.Op())
	var copied *ir.Op
	if s.StringAttr("copy_back_op") == "linalg.copy" {
		copied, _ = linalg.BuildNamed(b, b.Context().Registry.Op("linalg.copy"), []*ir.Value{result}, dest)
	} else {
		copied = bufferization.BuildMaterialize(b, result, dest).Op()
	}
	for _, use := range uses {
		use.Set(copied.Result(0))
	}
	return copied
}

func promote(s *step, op linalg.Structured) error {
	var operands []int
	for i := range op.Maps {
		if asked := s.IntsAttr("operands_to_promote"); len(asked) == 0 || slices.Contains(asked, int64(i)) {
			operands = append(operands, i)
		}
	}
	return s.giveOne(op.Op, transform.Promote(op.Op, operands))
}

func toLoops(s *step, op linalg.Structured) error {
	if !op.OnMemRefs() {
		return errors.New("it must work on buffers")
	}
	for _, made := range replacing(op.Op, func() { structured.ToLoops(op) }) {
		s.out[0].add(made.Collect(scf.For)...)
	}
	return nil
}

// replacing returns the ops that a function puts in the place of one.
func replacing(op *ir.Op, replace func()) (made []*ir.Op) {
	before, after := op.Prev(), op.Next()
	replace()
	for at := after.Prev(); at != before; at = at.Prev() {
		made = append(made, at)
	}
	slices.Reverse(made)
	return made
}

// expanding is the meaning of a step that replaces ops of some kinds by their definitions. Each result has the last new op of a name, or else the last of all.
func expanding(kinds []*ir.OpDef, names ...string) meaning {
	return meaning{consumes: 1, each: func(s *step, op *ir.Op) error {
		if !slices.Contains(kinds, op.Def) {
			return fmt.Errorf("it must be a '%s'", kinds[0].Name)
		}
		isExpanded := false
		made := replacing(op, func() { isExpanded = ir.Expand(ir.Before(op), op) })
		if !isExpanded {
			return errors.New("it has no simpler form")
		} else if names == nil && made != nil {
			return s.give(made[len(made)-1])
		}
		for i, name := range names {
			for _, op := range made {
				if op.Name() == name {
					s.out[i] = opsHandle(op)
				}
			}
		}
		return nil
	}}
}

func vectorizeOp(s *step, op *ir.Op) error {
	lanes, err := s.sizes("static_vector_sizes", 1)
	if len(lanes) == 0 {
		lanes = nil
	}
	if err != nil {
		return err
	} else if op.Def == tensor.Pad {
		return vectorize.Padding(op, lanes)
	} else if _, err := reorderable(op); err != nil {
		return err
	}
	return vectorize.Whole(op, lanes)
}

func onFor(consumes int, apply func(s *step, l scf.ForOp) error) meaning {
	return meaning{consumes: consumes, each: func(s *step, op *ir.Op) error {
		if op.Def != scf.For {
			return errors.New("it must be an 'scf.for'")
		}
		delete(s.tilings, op) // it may no longer cover its tensors
		return apply(s, scf.ForOp{Op: op})
	}}
}

func peel(s *step, l scf.ForOp) error {
	if s.Attr("peel_front") == ir.Bool(true) {
		rest, err := counted.PeelFirst(l)
		if err != nil {
			return err
		}
		return s.give(rest, l.Op)
	}
	rest, err := counted.Peel(l)
	if err != nil {
		return err
	} else if rest == nil && s.Attr("fail_if_already_divisible") == ir.Bool(true) {
		return errors.New("all of its steps are whole")
	}
	return s.give(l.Op, rest)
}

func hoistSubsets(s *step, root *ir.Op) error {
	for _, op := range within(root) {
		if op.Def == scf.For {
			s.rename(op, counted.HoistSubsets(scf.ForOp{Op: op}).Op)
		}
	}
	return nil
}

func onForall(convert func(op *ir.Op) []*ir.Op) meaning {
	return meaning{consumes: 1, each: func(s *step, op *ir.Op) error {
		loops := convert(op)
		if loops == nil {
			return errors.New("it must be an 'scf.forall' without results")
		}
		return s.give(loops...)
	}}
}

func emptyToAlloc(s *step, op *ir.Op) error {
	alloc := borrowed.EmptyToAlloc(op)
	if alloc == nil {
		return errors.New("it must be a 'tensor.empty'")
	}
	return s.give(alloc)
}
