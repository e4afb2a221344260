// passes: insert-checks
// The first check covers the store too.
// run @twice: 5, 4
// run @twice: 5, 5 => 'memref.load' at line 6: out of bounds in dimension 0
func.func @twice(%m: memref<?xf32>, %i: index) {
  %v = memref.load %m[%i] : memref<?xf32>
  memref.store %v, %m[%i] : memref<?xf32>
  return
}

// run @matmul: 3x4, 4x5, 3x5
func.func @matmul(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32>) {
  linalg.matmul ins(%a, %b : memref<?x?xf32>, memref<?x?xf32>) outs(%c : memref<?x?xf32>)
  return
}
// -----
// config: unchecked
func.func @unchecked(%x: i32, %y: i32) -> i32 {
  %q = arith.divsi %x, %y : i32
  return %q : i32
}
