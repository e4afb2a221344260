package scripts

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/script"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

var finding = map[*ir.OpDef]meaning{
	script.Match:        {each: match},
	script.MatchName:    {each: matchName},
	script.Select:       {each: selectByName},
	script.GetParent:    {each: getParent},
	script.GetProducer:  {each: getProducer},
	script.GetConsumers: {each: getConsumers},
	script.GetResult:    {each: func(s *step, op *ir.Op) error { return s.giveValues(op.Results()) }},
	script.GetOperand:   {each: func(s *step, op *ir.Op) error { return s.giveValues(op.Operands()) }},
	script.GetDefining:  {whole: getDefining},
	script.Merge:        {whole: merge},
	script.SplitHandle:  {whole: splitHandle},
	script.Cast:         {each: func(s *step, op *ir.Op) error { return s.give(op) }},
	script.Constant:     {whole: constant},
	script.Annotate:     {each: annotate},
	script.Print:        {whole: printOps},
	script.Remark:       {each: remark},
	script.Verify:       {each: func(_ *step, op *ir.Op) error { return ir.Verify(op) }},
}

// within lists some ops and all that they hold, the inner ones first.
func within(roots ...*ir.Op) (ops []*ir.Op) {
	for _, root := range roots {
		root.WalkPost(func(op *ir.Op) { ops = append(ops, op) })
	}
	return ops
}

func match(s *step, root *ir.Op) error {
	s.out[0].add(slices.DeleteFunc(within(root), func(op *ir.Op) bool { return !s.matches(op) })...)
	return nil
}

func (s *step) matches(op *ir.Op) bool {
	if s.Attr("ops") != nil && !s.lists("ops", op) || s.Attr("interface") != nil && !implements(op, script.Interfaces[s.IntAttr("interface")]) {
		return false
	}
	wanted, _ := s.Attr("op_attrs").(ir.DictAttr)
	if slices.ContainsFunc(wanted, func(attr ir.NamedAttr) bool { return !ir.AttrEqual(op.Attr(attr.Name), attr.Value) }) {
		return false
	}
	if t, ok := s.Attr("filter_result_type").(ir.TypeAttr); ok && (len(op.Results()) != 1 || op.Result(0).Type() != t.Type) {
		return false
	}
	types, filters := s.Attr("filter_operand_types").(ir.ArrayAttr)
	if len(types) == 1 {
		types = slices.Repeat(types, len(op.Operands())) // one type stands for all
	}
	return !filters || slices.EqualFunc(types, op.Operands(), func(t ir.Attr, v *ir.Value) bool { return t == ir.TypeAttr{Type: v.Type()} })
}

// lists reports whether an attribute has the name of an op among its strings.
func (s *step) lists(attr string, op *ir.Op) bool {
	return slices.Contains(s.Attr(attr).(ir.ArrayAttr), ir.Attr(ir.StringAttr(op.Name())))
}

func implements(op *ir.Op, name string) bool {
	_, isLinalg := linalg.View(op)
	switch name {
	case "LoopLikeInterface":
		return op.Has(ir.Loop) && ir.DialectOf(op.Name()) != linalg.Dialect.Name && ir.DialectOf(op.Name()) != tensor.Dialect.Name
	case "TilingInterface":
		return isLinalg || slices.Contains([]*ir.OpDef{linalg.Pack, linalg.Unpack, linalg.Softmax, tensor.Pad}, op.Def)
	}
	return isLinalg
}

func matchName(s *step, op *ir.Op) error {
	if !s.lists("op_names", op) {
		return errors.New("it has another name")
	}
	return nil
}

func selectByName(s *step, op *ir.Op) error {
	if op.Name() != s.StringAttr("op_name") {
		return nil
	}
	return s.give(op)
}

func getParent(s *step, op *ir.Op) error {
	for left := max(s.IntAttr("nth_parent"), 1); left > 0; {
		if op == s.module && s.Attr("allow_empty_results") != nil {
			return nil
		} else if op == s.module {
			return errors.New("no op around it meets the conditions")
		}
		op = op.Parent()
		if (s.Attr("isolated_from_above") == nil || op.Has(ir.Isolated)) && cmp.Or(s.StringAttr("op_name"), op.Name()) == op.Name() {
			left--
		}
	}
	if s.out[0].add(op); s.Attr("deduplicate") != nil {
		s.out[0].deduplicate()
	}
	return nil
}

func valueAt(values []*ir.Value, position int64) (*ir.Value, error) {
	if position < 0 || position >= int64(len(values)) {
		return nil, fmt.Errorf("it has no position %d, but only %d", position, len(values))
	}
	return values[position], nil
}

func getProducer(s *step, op *ir.Op) error {
	v, err := valueAt(op.Operands(), s.IntAttr("operand_number"))
	if err != nil {
		return err
	} else if v.Op() == nil {
		return errors.New("that operand is an argument, which no op computes")
	}
	return s.give(v.Op())
}

func getConsumers(s *step, op *ir.Op) error {
	v, err := valueAt(op.Results(), s.IntAttr("result_number"))
	if err != nil {
		return err
	}
	for use := range v.Uses() {
		s.out[0].add(use.Op())
	}
	return nil
}

// giveValues counts a negative position from the end.
func (s *step) giveValues(values []*ir.Value) error {
	for _, position := range s.IntsAttr("raw_position_list") {
		if position < 0 {
			position += int64(len(values))
		}
		v, err := valueAt(values, position)
		if err != nil {
			return err
		}
		s.out[0].items = append(s.out[0].items, item{value: v})
	}
	return nil
}

func getDefining(s *step) error {
	for _, it := range s.in[0].items {
		if it.value.Op() == nil {
			return s.refuse(it.place(), "the value is an argument, which no op computes")
		}
		s.out[0].add(it.value.Op())
	}
	return nil
}

func merge(s *step) error {
	for _, h := range s.in {
		s.out[0].items = append(s.out[0].items, h.items...)
	}
	if s.Attr("deduplicate") != nil {
		s.out[0].deduplicate()
	}
	return nil
}

func splitHandle(s *step) error {
	items, overflow := s.in[0].items, s.IntAttr("overflow_result")
	mayOverflow := s.Attr("overflow_result") != nil && overflow >= 0 && overflow < int64(len(s.out))
	mayLack := s.Attr("fail_on_payload_too_small") == ir.Bool(false) || len(items) == 0 && s.Attr("pass_through_empty_handle") != ir.Bool(false)
	if len(items) > len(s.out) && !mayOverflow || len(items) < len(s.out) && !mayLack {
		return s.refuse(nil, "it has %d result(s), but its handle has %d element(s)", len(s.out), len(items))
	}
	for i, it := range items {
		if i >= len(s.out) {
			i = int(overflow)
		}
		s.out[i].items = append(s.out[i].items, it)
	}
	return nil
}

func constant(s *step) error {
	s.out[0].items = []item{{param: s.Attr("value")}}
	return nil
}

func annotate(s *step, op *ir.Op) error {
	name, value := s.StringAttr("name"), ir.Attr(ir.UnitAttr{})
	if op.Def.AttrSpec(name) != nil || name == "" || name == ir.SegmentsAttr {
		return fmt.Errorf("the attribute %q is part of what the op means", name)
	} else if len(s.in) > 1 {
		at := slices.Index(s.in[0].ops(), op)
		if params := s.in[1].items; len(params) == 1 || len(params) == len(s.in[0].items) {
			value = params[at%len(params)].param
		} else {
			return errors.New("it needs one parameter, or one for each op")
		}
	}
	op.SetAttr(name, value)
	return nil
}

func (in *interpreter) output() io.Writer { return cmp.Or(Output.Get(in.module.Context()), io.Discard) }

func printOps(s *step) error {
	ops := []*ir.Op{s.module}
	if len(s.in) > 0 {
		ops = s.in[0].ops()
	}
	fmt.Fprintf(s.output(), "[[[ IR printer: %s ]]]\n", s.StringAttr("name"))
	for _, op := range ops {
		fmt.Fprintln(s.output(), strings.TrimRight(op.String(), "\n"))
	}
	return nil
}

func remark(s *step, op *ir.Op) error {
	fmt.Fprintf(s.output(), "%v: remark: %s\n", op.Loc, s.StringAttr("message"))
	return nil
}
