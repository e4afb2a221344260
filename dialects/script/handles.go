package script

import "github.com/kiln/kiln/ir"

// Interfaces lists what [Match] can ask of an op, by the number of its attribute.
var Interfaces = []string{"LinalgOp", "TilingInterface", "LoopLikeInterface"}

// The ops that find parts of the payload, and leave it as it is.
var (
	Match = Dialect.Op(ir.OpDef{
		Name: "transform.structured.match", Summary: "Finds the ops within a target that have the given names, interface, attributes and types.",
		Operands: ops("target"), Results: ops("results"),
		Attrs: attrs(may(ir.ArrayOf(ir.StringKind), "ops"), may(ir.KeywordKind(ir.I32, Interfaces...), "interface"), may(dict, "op_attrs"),
			may(ir.AnyTypeKind, "filter_result_type"), may(ir.ArrayOf(ir.AnyTypeKind), "filter_operand_types")),
		Format: "(`ops` `` `{` $ops^ `}`)? (`interface` `` `{` $interface^ `}`)? (`attributes` $op_attrs^)? (`filter_result_type` `=` $filter_result_type^)? " +
			"(`filter_operand_types` `=` $filter_operand_types^)? `in` $target" + signature,
	})
	MatchName = Dialect.Op(ir.OpDef{
		Name: "transform.match.operation_name", Summary: "Fails unless an op has one of the names.",
		Operands: ops("operand_handle"), Attrs: must(ir.ArrayOf(ir.StringKind), "op_names"), Format: "$operand_handle $op_names attr-dict `:` type($operand_handle)",
	})
	Select = Dialect.Op(ir.OpDef{
		Name: "transform.select", Summary: "Keeps the ops that have a name.",
		Operands: ops("target"), Results: ops("result"), Attrs: must(ir.StringKind, "op_name"), Format: "$op_name `in` $target" + signature,
	})
	GetParent = step("get_parent_op", "Gives the nearest op around each one that meets the conditions.", ops("parent"),
		may(ir.UnitKind, "isolated_from_above", "allow_empty_results", "deduplicate"), may(ir.StringKind, "op_name"), may(number, "nth_parent"))
	GetProducer  = atPosition("get_producer_of_operand", "Gives the op that computes an operand of each op.", number, "operand_number", isOps)
	GetConsumers = atPosition("get_consumers_of_result", "Gives the ops that use a result.", number, "result_number", isOps)
	GetResult    = atPosition("get_result", "Gives some results of each op.", positions, "raw_position_list", isValues)
	GetOperand   = atPosition("get_operand", "Gives some operands of each op.", positions, "raw_position_list", isValues)
	GetDefining  = Dialect.Op(ir.OpDef{
		Name: "transform.get_defining_op", Summary: "Gives the op that computes each value.",
		Operands: []ir.Port{{Name: "target", Is: isValues}}, Results: ops("result"), Format: "$target" + signature,
	})
	Merge = Dialect.Op(ir.OpDef{
		Name: "transform.merge_handles", Summary: "Joins lists.",
		Operands: []ir.Port{{Name: "handles", Type: ir.SameAs("result"), Variadic: true}}, Results: []ir.Port{{Name: "result", Is: isHandle}},
		Attrs: may(ir.UnitKind, "deduplicate"), Format: "(`deduplicate` $deduplicate^)? $handles attr-dict `:` type($result)",
	})
	SplitHandle = Dialect.Op(ir.OpDef{
		Name: "transform.split_handle", Summary: "Gives each element of a list a handle of its own.",
		Operands: []ir.Port{{Name: "handle", Is: isHandle}}, Results: []ir.Port{many("results", isHandle)},
		Attrs: attrs(may(ir.BoolKind, "pass_through_empty_handle", "fail_on_payload_too_small"), may(number, "overflow_result")), Format: "$handle" + signature,
	})
	Cast = Dialect.Op(ir.OpDef{
		Name: "transform.cast", Summary: "Gives a handle another type.",
		Operands: ops("input"), Results: ops("output"), Format: "$input attr-dict `:` type($input) `to` type($output)",
	})
	Constant = Dialect.Op(ir.OpDef{
		Name: "transform.param.constant", Summary: "Gives a parameter, which may stand for a size.",
		Results: []ir.Port{{Name: "param", Is: isParams}}, Attrs: must(anyAttr, "value"), Format: "$value attr-dict `->` type($param)",
	})
	Annotate = Dialect.Op(ir.OpDef{
		Name: "transform.annotate", Summary: "Gives ops an attribute, by which they can be found again.",
		Operands: append(ops("target"), optional("param", isParams)), Attrs: must(ir.StringKind, "name"),
		Format: "$target $name attr-dict (`=` $param^)? `:` type($target) (`,` type($param)^)?",
	})
	Print = Dialect.Op(ir.OpDef{
		Name: "transform.print", Summary: "Prints ops, or the whole file, to standard error.",
		Operands: []ir.Port{optional("target", isOps)}, Attrs: attrs(may(ir.StringKind, "name"), may(ir.UnitKind, "assume_verified", "use_local_scope", "skip_regions")),
		Format: "$target attr-dict (`:` type($target)^)?",
	})
	Remark = Dialect.Op(ir.OpDef{
		Name: "transform.debug.emit_remark_at", Summary: "Prints a message with the position of each op.",
		Operands: ops("at"), Attrs: must(ir.StringKind, "message"), Format: "$at `,` $message attr-dict `:` type($at)",
	})
	Verify = inPlace("verify", "", "Runs the verifier on ops.")
)

// positions is a list without brackets of its own.
var positions = ir.AttrKind{
	What: ints.What, Holds: ints.Holds,
	Parse: func(p ir.Parser) ir.Attr {
		list := []int64{p.Int()}
		for p.Accept(",") {
			list = append(list, p.Int())
		}
		return ir.Ints(list...)
	},
	Print: func(p *ir.Printer, a ir.Attr) {
		for i, n := range a.(ir.IntsAttr).Values {
			p.Comma(i)
			p.Int(n)
		}
	},
}

func atPosition(name, summary string, kind ir.AttrKind, attr string, result ir.Constraint) *ir.OpDef {
	return Dialect.Op(ir.OpDef{
		Name: "transform." + name, Summary: summary, Operands: ops("target"), Results: []ir.Port{{Name: "result", Is: result}},
		Attrs: must(kind, attr), Format: "$target `[` $" + attr + " `]`" + signature,
	})
}
