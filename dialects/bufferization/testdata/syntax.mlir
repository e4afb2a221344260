func.func @f(%n: index, %t: tensor<?xf32>, %m: memref<?xf32>, %owned: i1) {
  %0 = bufferization.alloc_tensor(%n) : tensor<?xf32>
  %1 = bufferization.alloc_tensor() copy(%t) size_hint = %n {memory_space = 1 : i64} : tensor<?xf32>
  bufferization.dealloc_tensor %0 : tensor<?xf32>
  %2 = bufferization.to_tensor %m restrict writable : memref<?xf32> to tensor<?xf32>
  %3 = bufferization.to_buffer %t read_only : tensor<?xf32> to memref<?xf32, strided<[?], offset: ?>>
  %4 = bufferization.materialize_in_destination %t in %1 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  bufferization.materialize_in_destination %t in restrict writable %m : (tensor<?xf32>, memref<?xf32>) -> ()
  %5 = bufferization.clone %m : memref<?xf32> to memref<?xf32>
  %6 = bufferization.dealloc (%5 : memref<?xf32>) if (%owned) retain (%m : memref<?xf32>)
  bufferization.dealloc
  return
}
