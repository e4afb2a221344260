func.func @f(%a: tensor<4x8xf32>, %b: tensor<8x4xf32>, %c: tensor<4x4xf32>, %v: tensor<4xf32>, %s: f32, %j: tensor<4x8xi32>, %m: tensor<4x8xi1>,
             %p: tensor<2x2x2x4xf32>, %x: tensor<2x4x4xf32>, %g: tensor<4x8xf16>, %k: tensor<4x8xindex>, %buffer: memref<?xf32>) {
  %0 = linalg.map {arith.addf} ins(%a,%a : tensor<4x8xf32>,tensor<4x8xf32>) outs(%a : tensor<4x8xf32>) {note}
  %1 = linalg.map ins(%a : tensor<4x8xf32>) outs(%a : tensor<4x8xf32>) {note} (%q: f32, %o: f32) { %r = arith.addf %q,%s : f32
  linalg.yield %r : f32 }
  %2 = linalg.reduce {arith.subf {fastmath=#arith.fastmath<fast>}} ins(%a : tensor<4x8xf32>) outs(%v : tensor<4xf32>) dimensions = [1] {note}
  %3 = linalg.transpose ins(%a : tensor<4x8xf32>) outs(%b : tensor<8x4xf32>) permutation = [1,0] {note}
  %4 = linalg.broadcast ins(%v : tensor<4xf32>) outs(%a : tensor<4x8xf32>) dimensions = [1] {note}
  %5 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%a,%b : tensor<4x8xf32>,tensor<8x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  %6 = linalg.matmul indexing_maps = [affine_map<(a,b,c)->(a,c)>,affine_map<(a,b,c)->(b,c)>,affine_map<(a,b,c)->(a,b)>] {note} ins(%a,%a : tensor<4x8xf32>,tensor<4x8xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  %7 = linalg.contract indexing_maps = [affine_map<(a,b,c)->(a,c)>,affine_map<(a,b,c)->(b,c)>,affine_map<(a,b,c)->(a,b)>] ins(%m,%m : tensor<4x8xi1>,tensor<4x8xi1>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  %8 = linalg.elementwise kind=#linalg.elementwise_kind<add> {note} ins(%m,%m : tensor<4x8xi1>,tensor<4x8xi1>) outs(%m : tensor<4x8xi1>) -> tensor<4x8xi1>
  %9 = linalg.softmax {note} dimension(1) ins(%a : tensor<4x8xf32>) outs(%a : tensor<4x8xf32>) -> tensor<4x8xf32>
  %10 = linalg.pack %a padding_value(%s : f32) outer_dims_perm = [1,0] inner_dims_pos = [0,1] inner_tiles = [2,4] into %p {note} : tensor<4x8xf32> -> tensor<2x2x2x4xf32>
  %11 = linalg.unpack %p inner_dims_pos = [0,1] inner_tiles = [2,4] into %a : tensor<2x2x2x4xf32> -> tensor<4x8xf32>
  %12 = linalg.batch_reduce_matmul ins(%x,%x : tensor<2x4x4xf32>,tensor<2x4x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  %13 = linalg.fill ins(%s: f32) outs(%a : tensor<4x8xf32>) -> tensor<4x8xf32>
  %14 = linalg.copy ins(%k: tensor<4x8xindex>) outs(%j : tensor<4x8xi32>) -> tensor<4x8xi32>
  %15 = linalg.reciprocal ins(%a: tensor<4x8xf32>) outs(%a : tensor<4x8xf32>) -> tensor<4x8xf32>
  %16 = linalg.max ins(%a,%a: tensor<4x8xf32>,tensor<4x8xf32>) outs(%a : tensor<4x8xf32>) -> tensor<4x8xf32>
  %17 = linalg.copy ins(%a: tensor<4x8xf32>) outs(%g : tensor<4x8xf16>) -> tensor<4x8xf16>
  %18 = linalg.add ins(%a,%s: tensor<4x8xf32>,f32) outs(%a : tensor<4x8xf32>) -> tensor<4x8xf32>
  %19:2 = linalg.reduce ins(%a, %a : tensor<4x8xf32>, tensor<4x8xf32>) outs(%v, %v : tensor<4xf32>, tensor<4xf32>) dimensions = [1]
    (%x0: f32, %x1: f32, %o0: f32, %o1: f32) { linalg.yield %x0, %o1 : f32, f32 }
  %20 = linalg.elementwise kind=#linalg.elementwise_kind<max_signed>
    indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>]
    ins(%b, %v : tensor<8x4xf32>, tensor<4xf32>) outs(%a : tensor<4x8xf32>) -> tensor<4x8xf32>
  linalg.softmax dimension(0) ins(%buffer : memref<?xf32>) outs(%buffer : memref<?xf32>)
  linalg.generic {doc = "counts", indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%buffer : memref<?xf32>) attrs = {note} {
  ^bb0(%old: f32):
    %i = linalg.index 0 : index
    linalg.yield %s : f32
  }
  return
}
