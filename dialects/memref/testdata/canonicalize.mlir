// passes: canonicalize

// Sizes come from the op that made the buffer, and constant ones become static.
// run @sizes: 5
func.func @sizes(%n: index) -> (index, index, index, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant 1.0 : f32
  %m = memref.alloc(%c3, %n) : memref<?x?xf32>
  %row = memref.subview %m[1, 0] [1, %n] [1, 1] : memref<?x?xf32> to memref<?xf32, strided<[1], offset: ?>>
  %any = memref.cast %m : memref<?x?xf32> to memref<*xf32>
  %rows = memref.dim %any, %c0 : memref<*xf32>
  %length = memref.dim %row, %c0 : memref<?xf32, strided<[1], offset: ?>>
  %rank = memref.rank %any : memref<*xf32>
  memref.store %one, %row[%c1] : memref<?xf32, strided<[1], offset: ?>>
  %x = memref.load %m[%c1, %c1] : memref<?x?xf32>
  memref.dealloc %m : memref<?x?xf32>
  return %rows, %length, %rank, %x : index, index, index, f32
}

// -----
// A subview of a subview is one subview.
// run @nested: _, 2, _
func.func @nested(%m: memref<4x8x8xf32>, %i: index, %out: memref<2xf32>) {
  %c1 = arith.constant 1 : index
  %plane = memref.subview %m[%i, 1, 0] [1, 3, 8] [1, 2, 1] : memref<4x8x8xf32> to memref<3x8xf32, strided<[16, 1], offset: ?>>
  %column = memref.subview %plane[%c1, 5] [2, 1] [1, 1] : memref<3x8xf32, strided<[16, 1], offset: ?>> to memref<2xf32, strided<[16], offset: ?>>
  memref.copy %column, %out : memref<2xf32, strided<[16], offset: ?>> to memref<2xf32>
  return
}

// -----
// A constant is read at compile time, and a buffer that is never read goes away.
memref.global "private" constant @table : memref<2x2xi32> = dense<[[1, 2], [3, 4]]>
func.func @constants() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %table = memref.get_global @table : memref<2x2xi32>
  %flat = memref.collapse_shape %table [[0, 1]] : memref<2x2xi32> into memref<4xi32>
  %again = memref.expand_shape %flat [[0, 1]] output_shape [2, 2] : memref<4xi32> into memref<2x2xi32>
  %x = memref.load %again[%c1, %c0] : memref<2x2xi32>
  %unread = memref.alloc() : memref<i32>
  memref.store %x, %unread[] : memref<i32>
  memref.dealloc %unread : memref<i32>
  return %x : i32
}
