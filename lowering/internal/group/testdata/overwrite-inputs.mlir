// passes: linalg-generalize-named-ops form-nests overwrite-inputs

// A residual is read for the last time, so the sum takes its place.
func.func @residual(%x: memref<4x8xf32>, %w: memref<8x8xf32>, %y: memref<8x4xf32>) {
  %skip = memref.alloc() {kiln.temporary} : memref<4x8xf32>
  linalg.negf ins(%x : memref<4x8xf32>) outs(%skip : memref<4x8xf32>)
  %sum = memref.alloc() {kiln.temporary} : memref<4x8xf32>
  linalg.add ins(%x, %skip : memref<4x8xf32>, memref<4x8xf32>) outs(%sum : memref<4x8xf32>)
  %next = memref.alloc() {kiln.temporary} : memref<4x8xf32>
  linalg.mul ins(%x, %sum : memref<4x8xf32>, memref<4x8xf32>) outs(%next : memref<4x8xf32>)
  linalg.transpose ins(%next : memref<4x8xf32>) outs(%y : memref<8x4xf32>) permutation = [1, 0]
  return
}

// -----

// These stay apart: the first is read again, the second in another order, and the third by the product too.
func.func @kept(%x: memref<4x4xf32>, %y: memref<4x4xf32>, %z: memref<4x4xf32>) {
  %zero = arith.constant 0.0 : f32
  %first = memref.alloc() {kiln.temporary} : memref<4x4xf32>
  linalg.negf ins(%x : memref<4x4xf32>) outs(%first : memref<4x4xf32>)
  %second = memref.alloc() {kiln.temporary} : memref<4x4xf32>
  linalg.abs ins(%first : memref<4x4xf32>) outs(%second : memref<4x4xf32>)
  %third = memref.alloc() {kiln.temporary} : memref<4x4xf32>
  linalg.transpose ins(%second : memref<4x4xf32>) outs(%third : memref<4x4xf32>) permutation = [1, 0]
  %product = memref.alloc() {kiln.temporary} : memref<4x4xf32>
  %sum = memref.alloc() {kiln.temporary} : memref<4x4xf32>
  linalg.fill ins(%zero : f32) outs(%product : memref<4x4xf32>)
  linalg.matmul ins(%third, %x : memref<4x4xf32>, memref<4x4xf32>) outs(%product : memref<4x4xf32>)
  linalg.add ins(%product, %third : memref<4x4xf32>, memref<4x4xf32>) outs(%sum : memref<4x4xf32>)
  linalg.transpose ins(%sum : memref<4x4xf32>) outs(%y : memref<4x4xf32>) permutation = [1, 0]
  linalg.copy ins(%first : memref<4x4xf32>) outs(%z : memref<4x4xf32>)
  return
}
