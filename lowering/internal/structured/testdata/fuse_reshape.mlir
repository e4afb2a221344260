// passes: linalg-generalize-named-ops linalg-fuse-elementwise-ops
// run @epilogue_behind_an_expansion: 6x8, _, 6x6, _, 2x3x6, 3
func.func @epilogue_behind_an_expansion(%a: tensor<?x8xf32>, %b: tensor<8x6xf32>, %c: tensor<?x6xf32>, %bias: tensor<6xf32>, %skip: tensor<2x?x6xf32>, %n: index) -> tensor<2x?x6xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<?x8xf32>, tensor<8x6xf32>) outs(%c : tensor<?x6xf32>) -> tensor<?x6xf32>
  %1 = tensor.expand_shape %0 [[0, 1], [2]] output_shape [2, %n, 6] : tensor<?x6xf32> into tensor<2x?x6xf32>
  %2 = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (k)>, affine_map<(i, j, k) -> (i, j, k)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%1, %bias : tensor<2x?x6xf32>, tensor<6xf32>) outs(%1 : tensor<2x?x6xf32>) {
  ^bb0(%x: f32, %y: f32, %o: f32):
    %v = arith.addf %x, %y : f32
    linalg.yield %v : f32
  } -> tensor<2x?x6xf32>
  %3 = linalg.mul ins(%2, %skip : tensor<2x?x6xf32>, tensor<2x?x6xf32>) outs(%2 : tensor<2x?x6xf32>) -> tensor<2x?x6xf32>
  return %3 : tensor<2x?x6xf32>
}
// -----
func.func @epilogue_behind_a_collapse(%a: tensor<4x8xf32>, %b: tensor<8x6xf32>, %c: tensor<4x6xf32>) -> tensor<24xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<4x8xf32>, tensor<8x6xf32>) outs(%c : tensor<4x6xf32>) -> tensor<4x6xf32>
  %1 = tensor.collapse_shape %0 [[0, 1]] : tensor<4x6xf32> into tensor<24xf32>
  %2 = linalg.exp ins(%1 : tensor<24xf32>) outs(%1 : tensor<24xf32>) -> tensor<24xf32>
  return %2 : tensor<24xf32>
}
// -----
func.func @heads_are_read_and_written_in_place(%q: tensor<1x4x2x3xf32>, %k: tensor<2x3x5xf32>) -> tensor<4x2x5xf32> {
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<1x2x4x3xf32>
  %f = tensor.empty() : tensor<2x4x5xf32>
  %g = tensor.empty() : tensor<4x2x5xf32>
  %0 = linalg.transpose ins(%q : tensor<1x4x2x3xf32>) outs(%e : tensor<1x2x4x3xf32>) permutation = [0, 2, 1, 3]
  %1 = tensor.collapse_shape %0 [[0, 1], [2], [3]] : tensor<1x2x4x3xf32> into tensor<2x4x3xf32>
  %2 = linalg.fill ins(%zero : f32) outs(%f : tensor<2x4x5xf32>) -> tensor<2x4x5xf32>
  %3 = linalg.batch_matmul ins(%1, %k : tensor<2x4x3xf32>, tensor<2x3x5xf32>) outs(%2 : tensor<2x4x5xf32>) -> tensor<2x4x5xf32>
  %4 = linalg.transpose ins(%3 : tensor<2x4x5xf32>) outs(%g : tensor<4x2x5xf32>) permutation = [1, 0, 2]
  return %4 : tensor<4x2x5xf32>
}
// -----
func.func @shared_keys_are_not_repeated(%q: tensor<6x1x4xf32>, %k: tensor<1x2x5x4xf32>, %c: tensor<6x1x5xf32>) -> tensor<6x1x5xf32> {
  %e = tensor.empty() : tensor<1x2x3x5x4xf32>
  %f = tensor.empty() : tensor<1x6x4x5xf32>
  %0 = linalg.broadcast ins(%k : tensor<1x2x5x4xf32>) outs(%e : tensor<1x2x3x5x4xf32>) dimensions = [2]
  %1 = tensor.collapse_shape %0 [[0], [1, 2], [3], [4]] : tensor<1x2x3x5x4xf32> into tensor<1x6x5x4xf32>
  %2 = linalg.transpose ins(%1 : tensor<1x6x5x4xf32>) outs(%f : tensor<1x6x4x5xf32>) permutation = [0, 1, 3, 2]
  %3 = tensor.collapse_shape %2 [[0, 1], [2], [3]] : tensor<1x6x4x5xf32> into tensor<6x4x5xf32>
  %4 = linalg.batch_matmul ins(%q, %3 : tensor<6x1x4xf32>, tensor<6x4x5xf32>) outs(%c : tensor<6x1x5xf32>) -> tensor<6x1x5xf32>
  return %4 : tensor<6x1x5xf32>
}
