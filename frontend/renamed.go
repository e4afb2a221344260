package frontend

import (
	"errors"
	"strings"

	"github.com/kiln/kiln/ir"
)

// renamed gives today's form of the ops that tutorials for MLIR 15 to 21 use.
var renamed = map[string]string{
	"arith.maxf": "arith.maximumf, or arith.maxnumf to pass over a NaN",
	"arith.minf": "arith.minimumf, or arith.minnumf to pass over a NaN",
	"func":       "func.func",
	"math.abs":   "math.absf",

	"tensor.pack":                             "linalg.pack",
	"tensor.unpack":                           "linalg.unpack",
	"linalg.init_tensor":                      "tensor.empty(%dynamic_sizes) : tensor<…>",
	"linalg.pad_tensor":                       "tensor.pad",
	"linalg.elemwise_unary":                   "linalg.elementwise kind=#linalg.elementwise_kind<exp> ins(…) outs(…), or an op such as linalg.exp",
	"linalg.elemwise_binary":                  "linalg.elementwise kind=#linalg.elementwise_kind<add> ins(…) outs(…), or an op such as linalg.add",
	"linalg.matmul_transpose_a":               "linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]",
	"linalg.matmul_transpose_b":               "linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]",
	"linalg.matmul_unsigned":                  "linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}",
	"linalg.batch_matmul_transpose_a":         "linalg.batch_matmul indexing_maps = […], whose first map is (b, m, n, k) -> (b, k, m)",
	"linalg.batch_matmul_transpose_b":         "linalg.batch_matmul indexing_maps = […], whose second map is (b, m, n, k) -> (b, n, k)",
	"bufferization.to_memref":                 "bufferization.to_buffer %t : tensor<…> to memref<…>",
	"memref.tensor_store":                     "bufferization.materialize_in_destination %t in writable %m : (tensor<…>, memref<…>) -> ()",
	"vector.extractelement":                   "vector.extract %v[%i] : f32 from vector<…>, with %i an index",
	"vector.insertelement":                    "vector.insert %x, %v[%i] : f32 into vector<…>, with %i an index",
	"vector.splat":                            "vector.broadcast %x : f32 to vector<…>",
	"vector.matrix_multiply":                  "vector.contract",
	"vector.flat_transpose":                   "vector.transpose, between two vector.shape_cast",
	"scf.foreach_thread":                      "scf.forall",
	"scf.foreach_thread.perform_concurrently": "scf.forall.in_parallel",

	"transform.structured.tile":                      "transform.structured.tile_using_for %op tile_sizes […]",
	"transform.structured.tile_to_scf_for":           "transform.structured.tile_using_for %op tile_sizes […]",
	"transform.structured.tile_to_forall_op":         "transform.structured.tile_using_forall",
	"transform.structured.tile_to_foreach_thread_op": "transform.structured.tile_using_forall",
	"transform.structured.tile_reduction_using_scf":  "transform.structured.tile_reduction_using_for",
	"transform.structured.masked_vectorize":          "transform.structured.vectorize %op vector_sizes […]",
	"transform.get_closest_isolated_parent":          "transform.get_parent_op %op {isolated_from_above}",
	"transform.loop.get_parent_for":                  `transform.get_parent_op %op {op_name = "scf.for"}`,
	"transform.split_handles":                        "transform.split_handle",
}

// reformed gives today's form of the ops that have kept their names, but not their syntax.
var reformed = map[string]string{
	"tensor.expand_shape":     "tensor.expand_shape %t [[0, 1]] output_shape [2, %n] : tensor<?xf32> into tensor<2x?xf32>",
	"memref.expand_shape":     "memref.expand_shape %m [[0, 1]] output_shape [2, %n] : memref<?xf32> into memref<2x?xf32>",
	"bufferization.to_tensor": "bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32>",
	"bufferization.to_buffer": "bufferization.to_buffer %t : tensor<4xf32> to memref<4xf32>",
	"vector.extract":          "vector.extract %v[0] : f32 from vector<4xf32>",
}

// recallForm, which is deferred, adds today's form to the error of such an op where a word is missing.
func (p *parser) recallForm(open *openOp, today string) {
	cause := recover()
	if failed, ok := cause.(failure); ok {
		if e, ok := errors.AsType[*ir.Error](failed.err); ok && strings.HasPrefix(e.Message, "expected '") {
			p.Failf(open.loc, "%s; in MLIR 22 the op is written as in: %s", e.Message, today)
		}
	}
	if cause != nil {
		panic(cause)
	}
}
