package script

import "github.com/kiln/kiln/ir"

var mapping = may(ir.ArrayKind, "mapping")

// The ops that tile and fuse.
var (
	TileUsingFor = Dialect.Op(ir.OpDef{
		Name: "transform.structured.tile_using_for", Summary: "Wraps an `scf.for` around a linalg op for each tile size that is not 0.",
		Operands: append(ops("target"), many("dynamic_sizes", isParams)), Results: append(ops("tiled_linalg_op"), many("loops", isOps)),
		Attrs:  attrs(may(ints, "static_sizes", "interchange"), may(anyAttr, "scalable_sizes")),
		Format: "$target `tile_sizes` sizes($dynamic_sizes, $static_sizes) (`interchange` `=` $interchange^)?" + signature,
	})
	TileUsingForall = Dialect.Op(ir.OpDef{
		Name: "transform.structured.tile_using_forall", Summary: "Wraps one `scf.forall` around a linalg op, with tiles of the given sizes or numbers.",
		Operands: append(ops("target"), many("num_threads", isParams), many("tile_sizes", isParams)),
		Results:  ops("tiled_op", "forall_op"), Attrs: attrs(may(ints, "static_num_threads", "static_tile_sizes"), mapping),
		Format: "$target (`num_threads` sizes($num_threads, $static_num_threads)^)? (`tile_sizes` sizes($tile_sizes, $static_tile_sizes)^)? " +
			"(`(` `mapping` `=` $mapping^ `)`)?" + signature,
	})
	Fuse = Dialect.Op(ir.OpDef{
		Name: "transform.structured.fuse", Summary: "Tiles a linalg op, and computes each tile of its producers within the loops.",
		Operands: append(ops("target"), many("tile_sizes", isParams), many("tile_interchange", isParams)), Results: append(ops("transformed"), many("loops", isOps)),
		Attrs:  attrs(may(ints, "static_tile_sizes", "static_tile_interchange"), may(ir.UnitKind, "apply_cleanup", "use_forall")),
		Format: "$target (`tile_sizes` sizes($tile_sizes, $static_tile_sizes)^)? (`interchange` sizes($tile_interchange, $static_tile_interchange)^)?" + signature,
	})
	FuseInto = Dialect.Op(ir.OpDef{
		Name: "transform.structured.fuse_into_containing_op", Summary: "Computes within a loop the parts of a producer's results that the loop uses.",
		Operands: ops("producer_op", "containing_op"), Results: ops("fused_op", "new_containing_op"), Format: "$producer_op `into` $containing_op" + signature,
	})
	Scalarize = step("structured.scalarize", "Tiles the loops of dynamic sizes by 1.", ops("result"))
)

var reductionResults = append([]ir.Port{many("fill_op", isOps)}, ops("split_op", "combining_op", "loop")...)

// The ops that give a reduction partial results.
var (
	TileReduction = Dialect.Op(ir.OpDef{
		Name: "transform.structured.tile_reduction_using_for", Summary: "Tiles a reduction, with a partial result for each step of a tile.",
		Operands: ops("target"), Results: reductionResults, Attrs: attrs(may(ir.ArrayKind, "reduction_dims"), must(intList, "tile_sizes")),
		Format: "$target (`reduction_dims` `=` $reduction_dims^)? `by` `tile_sizes` `=` $tile_sizes" + signature,
	})
	ShareReduction = Dialect.Op(ir.OpDef{
		Name: "transform.structured.tile_reduction_using_forall", Summary: "Cuts a reduction into parts for threads, each with a partial result.",
		Operands: ops("target"), Results: reductionResults, Attrs: attrs(may(ir.ArrayKind, "reduction_dims"), may(ints, "num_threads", "tile_sizes"), mapping),
		Format: "$target (`reduction_dims` `=` $reduction_dims^)? `by` (`num_threads` `=` $num_threads^)? (`tile_sizes` `=` $tile_sizes^)? (`mapping` `=` $mapping^)?" + signature,
	})
	SplitReduction = step("structured.split_reduction", "Splits a reduction into a parallel loop and a shorter reduction, and combines the results afterwards.",
		ops("init_or_alloc_op", "fill_op", "split_linalg_op", "combining_linalg_op"),
		must(number, "split_factor"), may(number, "insert_split_dimension"), may(ir.UnitKind, "inner_parallel", "use_alloc"))
)

// The ops that change the layout of operands.
var (
	Pack = Dialect.Op(ir.OpDef{
		Name: "transform.structured.pack", Summary: "Splits loops, and packs the operands so that each block is contiguous.",
		Operands: append(ops("target"), many("packed_sizes", isParams)), Results: ops("packed_op"), Attrs: may(ints, "static_packed_sizes"),
		Format: "$target `packed_sizes` `=` sizes($packed_sizes, $static_packed_sizes)" + signature,
	})
	PackTranspose = Dialect.Op(ir.OpDef{
		Name: "transform.structured.pack_transpose", Summary: "Reorders the dimensions of one packed operand.",
		Operands: ops("target_pack_or_un_pack_op", "target_linalg_op"), Results: ops("packed_op", "pack_op", "un_pack_op"), Attrs: may(ints, "outer_perm", "inner_perm"),
		Format: "$target_pack_or_un_pack_op `with_compute_op` `(` $target_linalg_op `)` (`outer_perm` `=` $outer_perm^)? (`inner_perm` `=` $inner_perm^)?" + signature,
	})
	LowerPack = step("structured.lower_pack", "Rewrites `linalg.pack` as a padding, a reshape and a transposition.",
		ops("pad_op", "expand_shape_op", "transpose_op"), may(ir.BoolKind, "lowerPadLikeWithInsertSlice"))
	LowerUnpack = step("structured.lower_unpack", "Rewrites `linalg.unpack` as a transposition, a reshape and a slice.",
		ops("empty_op", "transpose_op", "collapse_shape_op", "extract_slice_op"), may(ir.BoolKind, "lowerUnpadLikeWithExtractSlice"))
	Pad = Dialect.Op(ir.OpDef{
		Name: "transform.structured.pad", Summary: "Pads the operands of a tile to static sizes.",
		Operands: append(ops("target"), many("pad_to_multiple_of", isParams)), Results: ops("padded", "pad", "copy"),
		Attrs:  attrs(may(ir.ArrayKind, "padding_values", "transpose_paddings"), may(intList, "padding_dimensions", "nofold_flags"), may(ints, "static_pad_to_multiple_of"), may(ir.StringKind, "copy_back_op")),
		Format: "$target (`pad_to_multiple_of` sizes($pad_to_multiple_of, $static_pad_to_multiple_of)^)?" + signature,
	})
	Promote = step("structured.promote", "Copies the slices that a tile works on into buffers of their own.", ops("transformed"),
		may(intList, "operands_to_promote"), may(ir.ArrayKind, "use_full_tile_buffers"), may(ir.UnitKind, "use_full_tiles_by_default", "use_alloca"), may(number, "alignment"))
	Img2Col = step("structured.convert_conv2d_to_img2col", "Rewrites a convolution as a copy of its windows and a matrix product.", ops("img2col_tensor", "transformed"))
)

// The ops that give one op another form.
var (
	Generalize  = step("structured.generalize", "Rewrites a named op as `linalg.generic`.", ops("transformed"))
	Specialize  = step("structured.specialize", "Rewrites a `linalg.generic` as the named op that it is.", ops("transformed"))
	Interchange = Dialect.Op(ir.OpDef{
		Name: "transform.structured.interchange", Summary: "Reorders the loops of a `linalg.generic`.",
		Operands: ops("target"), Results: ops("transformed"), Attrs: may(ints, "iterator_interchange"),
		Format: "$target (`iterator_interchange` `=` $iterator_interchange^)?" + signature,
	})
	Decompose          = step("structured.decompose", "Drops from a convolution or a pooling a dimension whose window and result have size 1.", ops("transformed"))
	DecomposeInterface = step("structured.decompose_interface", "Rewrites `linalg.softmax` as simpler ops.", ops("transformed"))
	ToDestination      = step("structured.rewrite_in_destination_passing_style", "Rewrites `tensor.pad` or `tensor.generate` as ops that fill an empty tensor.", ops("transformed"))
	ToLoops            = step("structured.convert_to_loops", "Rewrites a linalg op on buffers as `scf.for` loops.", ops("result"))
)

// The ops that make vectors, and keep them in registers.
var (
	Vectorize = Dialect.Op(ir.OpDef{
		Name: "transform.structured.vectorize", Summary: "Rewrites a linalg op as ops on vectors, masked if those are larger than it.",
		Operands: append(ops("target"), many("vector_sizes", isParams)),
		Attrs:    attrs(may(ints, "static_vector_sizes"), may(anyAttr, "scalable_sizes"), may(ir.UnitKind, "vectorize_nd_extract", "create_named_contraction")),
		Format:   "$target (`vector_sizes` sizes($vector_sizes, $static_vector_sizes)^)? attr-dict `:` type($target) (`,` type($vector_sizes)^)?",
	})
	VectorizeChildren = step("structured.vectorize_children_and_apply_patterns", "Vectorizes each linalg op of static sizes within a function.", ops("transformed"),
		may(ir.UnitKind, "vectorize_padding", "vectorize_nd_extract", "disable_multi_reduction_to_contract_patterns"))
	HoistTransfers = step("structured.hoist_redundant_vector_transfers", "Keeps in a vector the part of a buffer that a loop reads and writes at each step.", ops("transformed"))
	HoistSubsets   = inPlace("loop.hoist_loop_invariant_subsets", "", "Has a loop carry the parts of a tensor that each step reads and writes.")
)
