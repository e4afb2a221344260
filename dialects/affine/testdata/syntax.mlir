func.func @all(%m: memref<?x8xf32>, %n: index) -> f32 {
  %zero = arith.constant 0.0 : f32
  %a = affine.apply affine_map<(d0)[s0] -> (d0 * s0 + d0 floordiv 3)>(%n)[%n]
  %b = affine.min affine_map<(d0) -> (d0, 4)>(%a)
  %c = affine.max affine_map<()[s0] -> (s0, 4)>()[%b]
  %r = affine.for %i = max affine_map<()[s0] -> (0, s0)>()[%n] to %n step 2 iter_args(%sum = %zero) -> f32 {
    %v = affine.load %m[%i + 1, symbol(%n)] : memref<?x8xf32>
    affine.store %v, %m[%i, 0] : memref<?x8xf32>
    affine.prefetch %m[%i, 0], read, locality<3>, data : memref<?x8xf32>
    %w = affine.vector_load %m[%i, 0] : memref<?x8xf32>, vector<8xf32>
    affine.vector_store %w, %m[%i mod 2, 0] : memref<?x8xf32>, vector<8xf32>
    affine.for %j = -4 to affine_map<(d0) -> (d0)>(%i) {
    } {note}
    %x = affine.if affine_set<(d0)[s0] : (d0 - s0 >= 0, d0 == 0)>(%i)[%n] -> f32 {
      affine.yield %v : f32
    } else {
      affine.yield %sum : f32
    }
    affine.yield %x : f32
  }
  %p = affine.parallel (%i, %j) = (0, max(0, symbol(%n))) to (min(symbol(%n), 4), %n + 8) step (1, 2) reduce ("addf") -> f32 {
    affine.yield %zero : f32
  }
  %d:3 = affine.delinearize_index %n into (%n, 4) : index, index, index
  %l = affine.linearize_index disjoint [%d#0, %d#1] by (%n, 4) : index
  %k = affine.linearize_index [%l, %n] by (4) : index
  return %r : f32
}
// -----
// error: needs 2 indices for memref<4x4xf32>, but has 1
func.func @f(%m: memref<4x4xf32>) {
  %v = affine.load %m[0] : memref<4x4xf32>
  return
}
// -----
// error: expected 2 dimension(s) and 0 symbol(s), but found 1 and 0
func.func @f(%n: index) {
  %v = affine.apply affine_map<(d0, d1) -> (d0)>(%n)
  return
}
// -----
// error: a bound with several results needs 'min' in front
func.func @f(%n: index) {
  affine.for %i = 0 to affine_map<(d0) -> (d0, 4)>(%n) {
  }
  return
}
// -----
// error: needs a positive step, but has 0
func.func @f() {
  affine.for %i = 0 to 4 step 0 {
  }
  return
}
// -----
// error: cannot reduce index by 'addf'
func.func @f() {
  %r = affine.parallel (%i) = (0) to (4) reduce ("addf") -> index {
    affine.yield %i : index
  }
  return
}
