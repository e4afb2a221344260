// passes: lower-affine canonicalize
// run @divisions: -7, 3
// run @divisions: 24, 5
func.func @divisions(%x: index, %y: index) -> (index, index, index) {
  %a = affine.apply affine_map<(d0) -> (d0 floordiv 4 + d0 ceildiv 8 - d0 mod 2)>(%x)
  %b = affine.max affine_map<(d0)[s0] -> (d0 mod s0, d0 ceildiv 3)>(%x)[%y]
  %p:2 = affine.delinearize_index %x into (%y) : index, index
  %l = affine.linearize_index [%p#1, %p#0] by (9, %y) : index
  return %a, %b, %l : index, index, index
}

func.func @triangle(%m: memref<8x8xf32>, %x: f32) -> f32 {
  %r = affine.for %i = 0 to 8 step 2 iter_args(%sum = %x) -> f32 {
    %row = affine.parallel (%j) = (max(%i - 3, 0)) to (%i + 1) reduce ("maximumf") -> f32 {
      %v = affine.load %m[%i, 7 - %j] : memref<8x8xf32>
      affine.yield %v : f32
    }
    affine.if affine_set<(d0) : (d0 - 2 >= 0, d0 mod 4 == 0)>(%i) {
      affine.prefetch %m[%i + 1, 0], write, locality<2>, data : memref<8x8xf32>
      affine.store %row, %m[%i + 1, 0] : memref<8x8xf32>
    }
    %next = arith.addf %sum, %row : f32
    affine.yield %next : f32
  }
  return %r : f32
}
