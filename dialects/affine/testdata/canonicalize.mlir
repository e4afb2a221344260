// passes: canonicalize
func.func @compose(%x: index, %y: index) -> (index, index, index, index) {
  %c4 = arith.constant 4 : index
  %a = affine.apply affine_map<(d0)[s0] -> (d0 * s0 + 3)>(%x)[%c4]
  %b = affine.apply affine_map<(d0, d1) -> (d0 - d1 * 4)>(%a, %x)
  %c = affine.min affine_map<(d0, d1) -> (d0, d1 * 4 + 1, 9, 7)>(%a, %x)
  %d = affine.max affine_map<(d0) -> (d0, d0 - 1)>(%y)
  %p:2 = affine.delinearize_index %a into (4) : index, index
  %l = affine.linearize_index [%p#0, %y] by (2) : index
  return %b, %c, %d, %l : index, index, index, index
}

// run @loops: _, 3
func.func @loops(%m: memref<16xf32>, %n: index) {
  %c2 = arith.constant 2 : index
  %r = affine.for %i = %c2 to %n iter_args(%unused = %n) -> index {
    %j = affine.apply affine_map<(d0) -> (d0 * 2)>(%i)
    affine.for %k = 1 to 2 {
      affine.if affine_set<(d0) : (d0 - 1 == 0)>(%k) {
        %v = affine.load %m[%j + %k] : memref<16xf32>
        affine.store %v, %m[%c2] : memref<16xf32>
      }
    }
    affine.yield %i : index
  }
  return
}
