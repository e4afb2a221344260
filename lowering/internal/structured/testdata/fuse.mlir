// passes: linalg-generalize-named-ops linalg-fuse-elementwise-ops
func.func @chain_into_a_reduction(%a: tensor<4x8xf32>, %bias: tensor<8xf32>, %s: tensor<4xf32>) -> tensor<4xf32> {
  %e = tensor.empty() : tensor<4x8xf32>
  %0 = linalg.broadcast ins(%bias : tensor<8xf32>) outs(%e : tensor<4x8xf32>) dimensions = [0]
  %1 = linalg.sub ins(%a, %0 : tensor<4x8xf32>, tensor<4x8xf32>) outs(%e : tensor<4x8xf32>) -> tensor<4x8xf32>
  %2 = linalg.mul ins(%1, %1 : tensor<4x8xf32>, tensor<4x8xf32>) outs(%e : tensor<4x8xf32>) -> tensor<4x8xf32>
  %3 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%2 : tensor<4x8xf32>) outs(%s : tensor<4xf32>) {
  ^bb0(%x: f32, %o: f32):
    %v = arith.addf %x, %o : f32
    linalg.yield %v : f32
  } -> tensor<4xf32>
  return %3 : tensor<4xf32>
}
// -----
func.func @only_free_producers_enter_a_contraction(%a: tensor<4x8xf32>, %h: tensor<6x8xf16>, %c: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %e = tensor.empty() : tensor<4x8xf32>
  %f = tensor.empty() : tensor<6x8xf32>
  %g = tensor.empty() : tensor<8x6xf32>
  %0 = linalg.exp ins(%a : tensor<4x8xf32>) outs(%e : tensor<4x8xf32>) -> tensor<4x8xf32>
  %1 = linalg.copy ins(%h : tensor<6x8xf16>) outs(%f : tensor<6x8xf32>) -> tensor<6x8xf32>
  %2 = linalg.transpose ins(%1 : tensor<6x8xf32>) outs(%g : tensor<8x6xf32>) permutation = [1, 0]
  %3 = linalg.matmul ins(%0, %2 : tensor<4x8xf32>, tensor<8x6xf32>) outs(%c : tensor<4x6xf32>) -> tensor<4x6xf32>
  return %3 : tensor<4x6xf32>
}
// -----
func.func @a_broadcast_producer_stays(%a: tensor<4x8xf32>, %s: tensor<4xf32>) -> tensor<4x8xf32> {
  %0 = linalg.sqrt ins(%s : tensor<4xf32>) outs(%s : tensor<4xf32>) -> tensor<4xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%a, %0 : tensor<4x8xf32>, tensor<4xf32>) outs(%a : tensor<4x8xf32>) {
  ^bb0(%x: f32, %y: f32, %o: f32):
    %v = arith.addf %x, %y : f32
    linalg.yield %v : f32
  } -> tensor<4x8xf32>
  return %1 : tensor<4x8xf32>
}
// -----
func.func @cheap_producers_are_repeated_and_costly_ones_not(%a: tensor<4x8xf32>, %s: tensor<4xf32>) -> (tensor<4xf32>, tensor<4x8xf32>) {
  %e = tensor.empty() : tensor<4x8xf32>
  %0 = linalg.negf ins(%a : tensor<4x8xf32>) outs(%e : tensor<4x8xf32>) -> tensor<4x8xf32>
  %1 = linalg.exp ins(%a : tensor<4x8xf32>) outs(%e : tensor<4x8xf32>) -> tensor<4x8xf32>
  %2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%0, %1 : tensor<4x8xf32>, tensor<4x8xf32>) outs(%s : tensor<4xf32>) {
  ^bb0(%x: f32, %y: f32, %o: f32):
    %t = arith.mulf %x, %y : f32
    %v = arith.addf %t, %o : f32
    linalg.yield %v : f32
  } -> tensor<4xf32>
  %3 = linalg.add ins(%0, %1 : tensor<4x8xf32>, tensor<4x8xf32>) outs(%e : tensor<4x8xf32>) -> tensor<4x8xf32>
  return %2, %3 : tensor<4xf32>, tensor<4x8xf32>
}
// -----
func.func @reads_of_outs_survive(%a: tensor<4x8xf32>, %b: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%a : tensor<4x8xf32>) outs(%b : tensor<4x8xf32>) {
  ^bb0(%x: f32, %o: f32):
    %v = arith.addf %x, %o : f32
    linalg.yield %v : f32
  } -> tensor<4x8xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%a : tensor<4x8xf32>) outs(%0 : tensor<4x8xf32>) {
  ^bb0(%x: f32, %o: f32):
    %v = arith.mulf %x, %o : f32
    linalg.yield %v : f32
  } -> tensor<4x8xf32>
  return %1 : tensor<4x8xf32>
}
// -----
// A contraction keeps its operands, so that it is computed like any other.
func.func @splats_and_fills(%a: tensor<4x8xf32>, %b: tensor<8x6xf32>, %c: tensor<4x6xf32>, %s: f32) -> (tensor<4x8xf32>, tensor<4x6xf32>) {
  %e = tensor.empty() : tensor<4x8xf32>
  %half = arith.constant dense<0.5> : tensor<4x8xf32>
  %0 = linalg.fill ins(%s : f32) outs(%e : tensor<4x8xf32>) -> tensor<4x8xf32>
  %1 = linalg.add ins(%a, %0 : tensor<4x8xf32>, tensor<4x8xf32>) outs(%e : tensor<4x8xf32>) -> tensor<4x8xf32>
  %2 = linalg.mul ins(%1, %half : tensor<4x8xf32>, tensor<4x8xf32>) outs(%e : tensor<4x8xf32>) -> tensor<4x8xf32>
  %3 = linalg.matmul ins(%half, %b : tensor<4x8xf32>, tensor<8x6xf32>) outs(%c : tensor<4x6xf32>) -> tensor<4x6xf32>
  return %2, %3 : tensor<4x8xf32>, tensor<4x6xf32>
}
// -----
func.func @dynamic_index_and_unit_batch(%a: tensor<1x?xf32>) -> tensor<1x?xf32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (0, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%a : tensor<1x?xf32>) outs(%a : tensor<1x?xf32>) {
  ^bb0(%x: f32, %o: f32):
    %i = linalg.index 1 : index
    %n = arith.index_cast %i : index to i32
    %f = arith.sitofp %n : i32 to f32
    %v = arith.addf %x, %f : f32
    linalg.yield %v : f32
  } -> tensor<1x?xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (0, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%0 : tensor<1x?xf32>) outs(%0 : tensor<1x?xf32>) {
  ^bb0(%x: f32, %o: f32):
    %v = arith.mulf %x, %x : f32
    linalg.yield %v : f32
  } -> tensor<1x?xf32>
  return %1 : tensor<1x?xf32>
}
// -----
func.func @not_into_a_loop(%a: tensor<4x8xf32>, %n: index) -> tensor<4x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = linalg.exp ins(%a : tensor<4x8xf32>) outs(%a : tensor<4x8xf32>) -> tensor<4x8xf32>
  %1 = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %a) -> tensor<4x8xf32> {
    %2 = linalg.add ins(%0, %acc : tensor<4x8xf32>, tensor<4x8xf32>) outs(%acc : tensor<4x8xf32>) -> tensor<4x8xf32>
    scf.yield %2 : tensor<4x8xf32>
  }
  return %1 : tensor<4x8xf32>
}
// -----
// The clamp shows that the bytes lose nothing as unsigned numbers, though as signed ones they may.
// run @round_trip: _
func.func @round_trip(%x: tensor<64xf32>) -> tensor<64xi32> {
  %low = arith.constant -3.0 : f32
  %high = arith.constant 252.0 : f32
  %scale = arith.constant 400.0 : f32
  %three = arith.constant 3 : i32
  %narrow = tensor.empty() : tensor<64xi8>
  %bytes = linalg.map ins(%x : tensor<64xf32>) outs(%narrow : tensor<64xi8>) (%a: f32, %unused: i8) {
    %b = arith.mulf %a, %scale : f32
    %above = arith.cmpf ogt, %b, %low : f32
    %c = arith.select %above, %b, %low : f32
    %below = arith.cmpf olt, %c, %high : f32
    %d = arith.select %below, %c, %high : f32
    %e = arith.fptosi %d : f32 to i32
    %f = arith.addi %e, %three : i32
    %g = arith.trunci %f : i32 to i8
    linalg.yield %g : i8
  }
  %wide = tensor.empty() : tensor<64xi32>
  %r = linalg.map ins(%bytes : tensor<64xi8>) outs(%wide : tensor<64xi32>) (%a: i8, %unused: i32) {
    %unsigned = arith.extui %a : i8 to i32
    %signed = arith.extsi %a : i8 to i32
    %sum = arith.addi %unsigned, %signed : i32
    linalg.yield %sum : i32
  }
  return %r : tensor<64xi32>
}
