// passes: linalg-generalize-named-ops
func.func @matmul(%a: tensor<4x8xf32>, %b: tensor<8x6xf32>, %c: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %r = linalg.matmul {note} ins(%a, %b : tensor<4x8xf32>, tensor<8x6xf32>) outs(%c : tensor<4x6xf32>) -> tensor<4x6xf32>
  return %r : tensor<4x6xf32>
}
// -----
func.func @softmax(%m: memref<?x3xf32>) {
  linalg.softmax dimension(1) ins(%m : memref<?x3xf32>) outs(%m : memref<?x3xf32>)
  return
}
// -----
func.func @pack(%a: tensor<4x8xf32>, %p: tensor<3x4x3xf32>, %s: f32) -> tensor<3x4x3xf32> {
  %r = linalg.pack %a padding_value(%s : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [3] into %p : tensor<4x8xf32> -> tensor<3x4x3xf32>
  return %r : tensor<3x4x3xf32>
}
