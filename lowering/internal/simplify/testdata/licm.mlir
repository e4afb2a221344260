// passes: loop-invariant-code-motion
// The division and the load stay: with no iteration, neither may run.
// run @nest: _, 3, 5
// run @nest: _, 0, 0
func.func @nest(%m: memref<4x4xindex>, %n: index, %x: index) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %square = arith.muli %x, %x : index
      %row = arith.addi %square, %i : index
      %quotient = arith.divsi %square, %x : index
      %corner = memref.load %m[%n, %n] : memref<4x4xindex>
      %a = arith.addi %row, %quotient : index
      %b = arith.addi %a, %corner : index
      memref.store %b, %m[%i, %j] : memref<4x4xindex>
    }
  }
  return
}
