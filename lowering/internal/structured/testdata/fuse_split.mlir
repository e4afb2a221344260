// passes: linalg-fuse-elementwise-ops
func.func @constant_statistics(%a: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %eps = arith.constant 1.0 : f32
  %var = arith.constant dense<[0.0, 3.0, 15.0, 63.0]> : tensor<4xf32>
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%a, %var : tensor<4x8xf32>, tensor<4xf32>) outs(%a : tensor<4x8xf32>) {
  ^bb0(%x: f32, %y: f32, %o: f32):
    %t = arith.addf %y, %eps : f32
    %u = math.rsqrt %t : f32
    %v = arith.mulf %x, %u : f32
    linalg.yield %v : f32
  } -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}
// -----
func.func @given_statistics(%a: tensor<?x?xf32>, %var: tensor<?xf32>) -> tensor<?x?xf32> {
  %eps = arith.constant 100.0 : f32
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%a, %var : tensor<?x?xf32>, tensor<?xf32>) outs(%a : tensor<?x?xf32>) {
  ^bb0(%x: f32, %y: f32, %o: f32):
    %t = arith.addf %y, %eps : f32
    %u = math.rsqrt %t : f32
    %v = arith.mulf %x, %u : f32
    linalg.yield %v : f32
  } -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}
