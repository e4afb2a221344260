package script

import (
	"strings"

	"github.com/kiln/kiln/ir"
)

// The ops that run a pass, or patterns, on a part of the payload.
var (
	ApplyCSE  = inPlace("apply_cse", "`to` ", "Merges equal ops.")
	ApplyDCE  = inPlace("apply_dce", "`to` ", "Erases unused ops.")
	ApplyLICM = inPlace("apply_licm", "`to` ", "Moves out of a loop what is the same at each step.")
	ApplyPass = Dialect.Op(ir.OpDef{
		Name: "transform.apply_registered_pass", Summary: "Runs a pass of `kiln opt`.",
		Operands: ops("target"), Results: ops("result"), Attrs: attrs(must(ir.StringKind, "pass_name"), may(dict, "options")),
		Format: "$pass_name (`with` `options` `=` $options^)? `to` $target" + signature,
	})
	ApplyPatterns = Dialect.Op(ir.OpDef{
		Name: "transform.apply_patterns", Summary: "Applies the patterns in its region.",
		Operands: ops("target"), Attrs: may(ir.UnitKind, "apply_cse"), Regions: []ir.RegionSpec{{Name: "patterns", SingleBlock: true, Optional: true}}, Traits: ir.NoTerminator,
		Format: "`to` $target $patterns attr-dict `:` type($target)",
	})
	Bufferize = Dialect.Op(ir.OpDef{
		Name: "transform.bufferization.one_shot_bufferize", Summary: "Turns the tensors of the whole file into buffers.",
		Operands: ops("target"), Results: ops("transformed"),
		Attrs:  may(ir.KeywordKind(ir.I32, "InferLayoutMap", "IdentityLayoutMap", "FullyDynamicLayoutMap"), "function_boundary_type_conversion"),
		Format: "(`layout` `` `{` $function_boundary_type_conversion^ `}`)? $target" + signature,
	})
	EmptyToAlloc = step("bufferization.empty_tensor_to_alloc_tensor", "Rewrites `tensor.empty` as `bufferization.alloc_tensor`.", ops("transformed"))
)

// The patterns that change the payload.
var (
	Canonicalization = patterns("Simplifies ops.", "canonicalization linalg.tiling_canonicalization scf.for_loop_canonicalization")
	FoldSubsets      = patterns("Has vector transfers reach through slices.", "tensor.fold_tensor_subset_ops_into_vector_transfers tensor.fold_tensor_subset_ops memref.fold_memref_alias_ops")
	FoldAdd          = patterns("Starts a product from what is added to it.", "linalg.fold_add_into_dest")
	DecomposePacking = patterns("Rewrites `linalg.pack` and `linalg.unpack` as simpler ops.", "linalg.decompose_pack_unpack")
	DecomposePad     = patterns("Rewrites `tensor.pad` as a fill and an insertion.", "linalg.decompose_pad")
)

const leftSummary = "Changes nothing, since the compiler does this by itself."

// Left are the steps and patterns that only prepare for LLVM, or tidy what Kiln's own passes do too.
var Left = append(patterns(leftSummary, `
	linalg.erase_unnecessary_inputs linalg.fold_unit_extent_dims_via_reshapes linalg.fold_unit_extent_dims_via_slices linalg.pad_vectorization
	linalg.fold_pack_unpack_into_empty tensor.fold_into_pack_and_unpack tensor.decompose_concat tensor.drop_redundant_insert_slice_rank_expansion
	tensor.fold_tensor_empty tensor.merge_consecutive_insert_extract_slice tensor.reassociative_reshape_folding
	memref.alloc_to_alloca memref.expand_ops memref.expand_strided_metadata memref.extract_address_computations memref.resolve_ranked_shaped_type_result_dims
	vector.cast_away_vector_leading_one_dim vector.rank_reducing_subview_patterns vector.drop_unit_dims_with_shape_cast vector.drop_inner_most_unit_dims_from_xfer_ops
	vector.transfer_permutation_patterns vector.reduction_to_contract vector.fold_arith_extension vector.sink_ops vector.sink_mem_ops vector.materialize_masks
	vector.lower_bitcast vector.lower_broadcast vector.lower_create_mask vector.lower_masks vector.lower_masked_transfers vector.lower_outerproduct
	vector.lower_gather vector.lower_scan vector.lower_shape_cast vector.lower_interleave vector.unroll_from_elements vector.unroll_to_elements`),
	strategy("vector.lower_contraction", "lowering_strategy", "dot", "llvmintr", "outerproduct", "parallelarith"),
	strategy("vector.lower_multi_reduction", "lowering_strategy", "innerparallel", "innerreduction"),
	strategy("vector.split_transfer_full_partial", "split_transfer_strategy", "none", "vector-transfer", "linalg-copy", "force-in-bounds"),
	withOptions("vector.lower_transpose", attrs(may(keywords("eltwise", "llvmintr", "shuffle_1d", "shuffle_16x16"), "lowering_strategy"), may(ir.BoolKind, "avx2_lowering_strategy"))),
	withOptions("vector.lower_transfer", may(number, "max_transfer_rank")),
	withOptions("vector.transfer_to_scf", attrs(may(number, "max_transfer_rank"), may(ir.BoolKind, "full_unroll"))),
	inPlace("bufferization.eliminate_empty_tensors", "", leftSummary),
	inPlace("structured.eliminate_empty_tensors", "", leftSummary),
	inPlace("bufferization.buffer_loop_hoisting", "", leftSummary),
	step("memref.erase_dead_alloc_and_stores", leftSummary, nil),
)

func patterns(summary, names string) (defs []*ir.OpDef) {
	for name := range strings.FieldsSeq(names) {
		defs = append(defs, Dialect.Op(ir.OpDef{Name: "transform.apply_patterns." + name, Summary: summary, Format: "attr-dict"}))
	}
	return defs
}

// keywords prints them in quotes, since some have a dash.
func keywords(words ...string) ir.AttrKind {
	kind := ir.KeywordKind(ir.I32, words...)
	kind.Print = func(p *ir.Printer, a ir.Attr) { p.Attr(ir.StringAttr(words[a.(ir.IntAttr).Value])) }
	return kind
}

func strategy(name, attr string, words ...string) *ir.OpDef {
	return withOptions(name, may(keywords(words...), attr))
}

// withOptions defines patterns whose options are written as name = value.
func withOptions(name string, options []ir.AttrSpec) *ir.OpDef {
	format := ""
	for _, option := range options {
		format += "(`" + option.Name + "` `=` $" + option.Name + "^)? "
	}
	return Dialect.Op(ir.OpDef{Name: "transform.apply_patterns." + name, Summary: leftSummary, Attrs: options, Format: format + "attr-dict"})
}
