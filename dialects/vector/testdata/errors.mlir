// error: needs 2 index(es)
func.func @f(%m: memref<4x4xf32>, %i: index) {
  %v = vector.load %m[%i] : memref<4x4xf32>, vector<4xf32>
  return
}
// -----
// error: whose last stride is 1
func.func @f(%m: memref<4xf32, strided<[2]>>, %i: index) {
  %v = vector.load %m[%i] : memref<4xf32, strided<[2]>>, vector<4xf32>
  return
}
// -----
// error: needs one element type
func.func @f(%m: memref<4xf32>, %i: index, %v: vector<4xi32>) {
  vector.store %v, %m[%i] : memref<4xf32>, vector<4xi32>
  return
}
// -----
// error: cannot broadcast
func.func @f(%v: vector<3xf32>) {
  %r = vector.broadcast %v : vector<3xf32> to vector<3x4xf32>
  return
}
// -----
// error: position 4 is outside
func.func @f(%v: vector<4xf32>) {
  %r = vector.extract %v[4] : f32 from vector<4xf32>
  return
}
// -----
// error: picks entry 8
func.func @f(%v: vector<4xf32>) {
  %r = vector.shuffle %v, %v [0, 8] : vector<4xf32>, vector<4xf32>
  return
}
// -----
// error: different number of lanes
func.func @f(%v: vector<4xf32>) {
  %r = vector.shape_cast %v : vector<4xf32> to vector<2x3xf32>
  return
}
// -----
// error: keep its number of bits
func.func @f(%v: vector<3xf32>) {
  %r = vector.bitcast %v : vector<3xf32> to vector<2xf64>
  return
}
// -----
// error: needs a permutation
func.func @f(%v: vector<2x2xf32>) {
  %r = vector.transpose %v, [1, 1] : vector<2x2xf32> to vector<2x2xf32>
  return
}
// -----
// error: does not fit dimension 0
func.func @f(%v: vector<4xf32>) {
  %r = vector.extract_strided_slice %v {offsets = [3], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>
  return
}
// -----
// error: cannot combine elements of type f32 by <xor>
func.func @f(%v: vector<4xf32>) {
  %r = vector.reduction <xor>, %v : vector<4xf32> into f32
  return
}
// -----
// error: must have size 3
func.func @f(%a: vector<4xf32>, %b: vector<3xf32>, %c: f32) {
  %r = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"]} %a, %b, %c : vector<4xf32>, vector<3xf32> into f32
  return
}
// -----
// error: cannot be masked
func.func @f(%m: vector<4xi1>, %v: vector<4xf32>) {
  %r = vector.mask %m { arith.addf %v, %v : vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  return
}
// -----
// error: needs a mask of type vector<4xi1>
func.func @f(%m: vector<3xi1>, %v: vector<4xf32>) {
  %r = vector.mask %m { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<3xi1> -> f32
  return
}
// -----
// error: distinct dimensions
func.func @f(%m: memref<4x4xf32>, %i: index, %p: f32) {
  %v = vector.transfer_read %m[%i, %i], %p {permutation_map = affine_map<(i, j) -> (i, i)>} : memref<4x4xf32>, vector<2x2xf32>
  return
}
// -----
// error: bound 5 is outside
func.func @f() {
  %m = vector.constant_mask [5] : vector<4xi1>
  return
}
// -----
// error: must end the body of a 'vector.mask'
func.func @f() -> i32 {
  vector.yield
}
// -----
// error: must take no arguments
func.func @f(%m: vector<4xi1>) {
  vector.mask %m { ^bb0(%x: f32): vector.yield } : vector<4xi1>
  return
}
