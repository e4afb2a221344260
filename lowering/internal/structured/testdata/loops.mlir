// passes: convert-linalg-to-loops
func.func @matvec(%a: memref<?x?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  linalg.matvec ins(%a, %b : memref<?x?xf32>, memref<?xf32>) outs(%c : memref<?xf32>)
  return
}
// -----
func.func @subscripts_and_indices(%a: memref<8xf32>, %c: memref<8x1xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (7 - i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%a : memref<8xf32>) outs(%c : memref<8x1xf32>) {
  ^bb0(%x: f32, %o: f32):
    %i = linalg.index 0 : index
    %n = arith.index_cast %i : index to i32
    %f = arith.sitofp %n : i32 to f32
    %v = arith.addf %x, %f : f32
    linalg.yield %v : f32
  }
  return
}
// -----
// An op on tensors has no loops yet, and stays as it is, as in MLIR.
func.func @tensors(%a: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %r = linalg.exp ins(%a : tensor<4x8xf32>) outs(%a : tensor<4x8xf32>) -> tensor<4x8xf32>
  return %r : tensor<4x8xf32>
}
