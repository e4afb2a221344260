// error: needs 1 dynamic size(s)
func.func @f() {
  %r = memref.alloc() : memref<?xf32>
  return
}

// -----
// error: needs 1 symbol(s)
func.func @f() {
  %r = memref.alloc() : memref<4xf32, strided<[?]>>
  return
}

// -----
// error: a power of two
func.func @f() {
  %r = memref.alloca() {alignment = 3} : memref<4xf32>
  return
}

// -----
// error: needs 2 indices
func.func @f(%m: memref<4x4xf32>, %i: index) {
  %r = memref.load %m[%i] : memref<4x4xf32>
  return
}

// -----
// error: needs the same shape
func.func @f(%a: memref<4xf32>, %b: memref<5xf32>) {
  memref.copy %a, %b : memref<4xf32> to memref<5xf32>
  return
}

// -----
// error: cannot cast
func.func @f(%m: memref<4xf32, strided<[2]>>) {
  %r = memref.cast %m : memref<4xf32, strided<[2]>> to memref<?xf32>
  return
}

// -----
// error: reaches outside memref<4xf32> in dimension 0
func.func @f(%m: memref<4xf32>) {
  %r = memref.subview %m[1] [3] [2] : memref<4xf32> to memref<3xf32, strided<[2], offset: 1>>
  return
}

// -----
// error: has the layout of memref<2xf32, strided<[1], offset: 1>>
func.func @f(%m: memref<4xf32>) {
  %r = memref.subview %m[1] [2] [1] : memref<4xf32> to memref<2xf32>
  return
}

// -----
// error: needs 2 offsets, but has 1
func.func @f(%m: memref<4x4xf32>) {
  %r = memref.subview %m[0] [2, 2] [1, 1] : memref<4x4xf32> to memref<2x2xf32, strided<[4, 1]>>
  return
}

// -----
// error: not contiguous
func.func @f(%m: memref<2x2xf32, strided<[4, 1]>>) {
  %r = memref.collapse_shape %m [[0, 1]] : memref<2x2xf32, strided<[4, 1]>> into memref<4xf32, strided<[1]>>
  return
}

// -----
// error: its groups give memref<8xf32>
func.func @f(%m: memref<6xf32>) {
  %r = memref.expand_shape %m [[0, 1]] output_shape [2, 4] : memref<6xf32> into memref<2x4xf32>
  return
}

// -----
// error: list the 2 dimensions
func.func @f(%m: memref<2x2xf32>) {
  %r = memref.collapse_shape %m [[1, 0]] : memref<2x2xf32> into memref<4xf32>
  return
}

// -----
// error: has strides that differ
func.func @f(%m: memref<4xf32>) {
  %r = memref.reinterpret_cast %m to offset: [0], sizes: [2], strides: [2] : memref<4xf32> to memref<2xf32>
  return
}

// -----
// error: elements of type i8
func.func @f(%m: memref<4xf32>, %i: index) {
  %r = memref.view %m[%i][] : memref<4xf32> to memref<2xf32>
  return
}

// -----
// error: needs a permutation
func.func @f(%m: memref<2x2xf32>) {
  %r = memref.transpose %m (i, j) -> (i, i) : memref<2x2xf32> to memref<2x2xf32>
  return
}

// -----
// error: which is not a memref.global
func.func @f() {
  %r = memref.get_global @f : memref<f32>
  return
}

// -----
// error: cannot apply 'addi' to f32
func.func @f(%m: memref<f32>, %x: f32) {
  %r = memref.atomic_rmw addi %x, %m[] : (f32, memref<f32>) -> f32
  return
}
// -----
// error: must be "public", "private" or "nested"
"memref.global"() <{sym_name = "g", sym_visibility = "hidden", type = memref<f32>}> : () -> ()
