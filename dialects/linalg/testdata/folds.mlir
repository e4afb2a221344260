// passes: canonicalize
func.func @unused_and_repeated_operands(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %r:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a, %b, %a : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) outs(%a, %b : tensor<4xf32>, tensor<4xf32>) {
  ^bb0(%x: f32, %y: f32, %z: f32, %o: f32, %p: f32):
    %unneeded = arith.addf %y, %o : f32
    %square = arith.mulf %x, %z : f32
    linalg.yield %unneeded, %square : f32, f32
  } -> (tensor<4xf32>, tensor<4xf32>)
  return %r#1 : tensor<4xf32>
}
// -----
func.func @an_unused_result_that_feeds_another_stays(%a: tensor<4xf32>, %s: tensor<f32>) -> tensor<f32> {
  %r:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%a : tensor<4xf32>) outs(%s, %s : tensor<f32>, tensor<f32>) {
  ^bb0(%x: f32, %o: f32, %p: f32):
    %sum = arith.addf %x, %o : f32
    %top = arith.maximumf %sum, %p : f32
    linalg.yield %sum, %top : f32, f32
  } -> (tensor<f32>, tensor<f32>)
  return %r#1 : tensor<f32>
}
// -----
func.func @an_unused_input_that_sizes_a_loop_stays(%a: tensor<?xf32>, %s: tensor<f32>) -> tensor<f32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%a : tensor<?xf32>) outs(%s : tensor<f32>) {
  ^bb0(%x: f32, %o: f32):
    %twice = arith.addf %o, %o : f32
    linalg.yield %twice : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}
// -----
func.func @identity_copies(%a: tensor<4xf32>, %b: tensor<4xf32>, %m: memref<4xf32>) -> tensor<4xf32> {
  linalg.copy ins(%m : memref<4xf32>) outs(%m : memref<4xf32>)
  %r = linalg.transpose ins(%a : tensor<4xf32>) outs(%b : tensor<4xf32>) permutation = [0]
  return %r : tensor<4xf32>
}
// -----
func.func @casts(%a: tensor<4xf32>) -> tensor<?xf32> {
  %vague = tensor.cast %a : tensor<4xf32> to tensor<?xf32>
  %r = linalg.exp ins(%vague : tensor<?xf32>) outs(%vague : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}
// -----
func.func @transposed_constant() -> tensor<2x1x3xi32> {
  %w = arith.constant dense<[[[1, 2], [3, 4], [5, 6]]]> : tensor<1x3x2xi32>
  %e = tensor.empty() : tensor<2x1x3xi32>
  %r = linalg.transpose ins(%w : tensor<1x3x2xi32>) outs(%e : tensor<2x1x3xi32>) permutation = [2, 0, 1]
  return %r : tensor<2x1x3xi32>
}
// -----
func.func @empty_reduction(%a: tensor<4x0xf32>, %x: tensor<0xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.matvec ins(%a, %x : tensor<4x0xf32>, tensor<0xf32>) outs(%y : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}
// -----
// A constant vector is one element, not an array to rearrange.
func.func @fill_with_a_vector() -> vector<2xf32> {
  %c = arith.constant dense<[1.0, 2.0]> : vector<2xf32>
  %e = tensor.empty() : tensor<vector<2xf32>>
  %r = linalg.fill ins(%c : vector<2xf32>) outs(%e : tensor<vector<2xf32>>) -> tensor<vector<2xf32>>
  %v = tensor.extract %r[] : tensor<vector<2xf32>>
  return %v : vector<2xf32>
}
