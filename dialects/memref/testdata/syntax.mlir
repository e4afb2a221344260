memref.global "private" constant @a : memref<2xf32> = dense<[1.0, 2.0]> {alignment = 64}
memref.global @b : memref<2xf32> = uninitialized
memref.global "private" @c : memref<2xf32>
func.func @f(%m: memref<?x4xf32>, %i: index, %f: f32, %bytes: memref<?xi8>, %s: memref<1xindex>) {
  %a = memref.alloc(%i)[%i] {alignment = 8} : memref<?xf32, strided<[?]>>
  %b = memref.alloca() : memref<4xf32>
  %r = memref.realloc %b(%i) : memref<4xf32> to memref<?xf32>
  %x = memref.alloca_scope -> (f32) { memref.alloca_scope.return %f : f32 }
  memref.alloca_scope { }
  %l = memref.load %m[%i, %i] {nontemporal = true, alignment = 4} : memref<?x4xf32>
  memref.prefetch %m[%i, %i], read, locality<3>, data : memref<?x4xf32>
  %o = memref.atomic_rmw addf %f, %m[%i, %i] : (f32, memref<?x4xf32>) -> f32
  %o2 = memref.atomic_rmw maxnumf %f, %m[%i, %i] : (f32, memref<?x4xf32>) -> f32
  %g = memref.generic_atomic_rmw %m[%i, %i] : memref<?x4xf32> { ^bb0(%c: f32): memref.atomic_yield %c : f32 }
  %t = memref.transpose %m (i, j) -> (j, i) : memref<?x4xf32> to memref<4x?xf32, strided<[1, 4]>>
  %e:6 = memref.extract_strided_metadata %m : memref<?x4xf32> -> memref<f32>, index, index, index, index, index
  %p = memref.extract_aligned_pointer_as_index %m : memref<?x4xf32> -> index
  %al = memref.assume_alignment %m, 16 : memref<?x4xf32>
  %v = memref.view %bytes[%i][%i] : memref<?xi8> to memref<?xf32>
  %rs = memref.reshape %m(%s) : (memref<?x4xf32>, memref<1xindex>) -> memref<?xf32>
  %rc = memref.reinterpret_cast %m to offset: [%i], sizes: [2], strides: [1] : memref<?x4xf32> to memref<2xf32, strided<[1], offset: ?>>
  %ms = memref.memory_space_cast %m : memref<?x4xf32> to memref<?x4xf32, 1>
  %d = memref.dim %m, %i : memref<?x4xf32>
  %k = memref.rank %m : memref<?x4xf32>
  %d0, %d1 = memref.distinct_objects %m, %b : memref<?x4xf32>, memref<4xf32>
  memref.store %f, %m[%i, %i] : memref<?x4xf32>
  %sub = memref.subview %m[%i, 1] [1, 2] [1, %i] : memref<?x4xf32> to memref<2xf32, strided<[?], offset: ?>>
  %ex = memref.expand_shape %m [[0, 1], [2]] output_shape [%i, 2, 4] : memref<?x4xf32> into memref<?x2x4xf32>
  %co = memref.collapse_shape %ex [[0], [1, 2]] : memref<?x2x4xf32> into memref<?x8xf32>
  %un = memref.cast %m : memref<?x4xf32> to memref<*xf32>
  %ga = memref.get_global @a : memref<2xf32>
  memref.copy %ga, %sub : memref<2xf32> to memref<2xf32, strided<[?], offset: ?>>
  memref.dealloc %r : memref<?xf32>
  return
}

// -----
// Among dimensions of size 1, the strides tell which are left out. Zero times anything is static.
func.func @layouts(%m: memref<4x5x6xf32>, %d: memref<?x?xf32>, %e: memref<3x0x2xf32>, %i: index) {
  %first = memref.subview %m[0, 0, 0] [1, 1, 6] [1, 1, 1] : memref<4x5x6xf32> to memref<1x6xf32, strided<[30, 1]>>
  %second = memref.subview %m[0, 0, 0] [1, 1, 6] [1, 1, 1] : memref<4x5x6xf32> to memref<1x6xf32, strided<[6, 1]>>
  %corner = memref.subview %d[0, 2] [%i, 2] [1, 1] : memref<?x?xf32> to memref<?x2xf32, strided<[?, 1], offset: 2>>
  %row = memref.subview %m[0, 0, 0] [1, 1, 6] [1, 1, 1] : memref<4x5x6xf32> to memref<6xf32, strided<[1]>>
  %dense = memref.expand_shape %row [[0, 1]] output_shape [2, 3] : memref<6xf32, strided<[1]>> into memref<2x3xf32>
  %empty = memref.subview %e[1, %i, 0] [2, 0, 2] [1, 1, 1] : memref<3x0x2xf32> to memref<2x0x2xf32, strided<[?, 2, 1], offset: ?>>
  return
}
