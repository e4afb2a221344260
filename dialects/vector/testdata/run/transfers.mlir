func.func @show(%m: memref<3x4xi32>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0 : i32
  %v = vector.transfer_read %m[%c0, %c0], %pad {in_bounds = [true, true]} : memref<3x4xi32>, vector<3x4xi32>
  vector.print %v : vector<3x4xi32>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %a = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, -12]]> : vector<3x4xi32>
  %x = arith.constant dense<[20, 30, 40, 50]> : vector<4xi32>
  %seven = arith.constant 7 : i32
  %m = memref.alloc() : memref<3x4xi32>
  vector.transfer_write %a, %m[%c0, %c0] : vector<3x4xi32>, memref<3x4xi32>
  %padded = vector.transfer_read %m[%c2, %c2], %seven : memref<3x4xi32>, vector<2x3xi32>
  vector.print %padded : vector<2x3xi32>
  %column = vector.transfer_read %m[%c1, %c3], %seven {permutation_map = affine_map<(i, j) -> (i)>} : memref<3x4xi32>, vector<4xi32>
  vector.print %column : vector<4xi32>
  %transposed = vector.transfer_read %m[%c1, %c1], %seven {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<3x4xi32>, vector<4x3xi32>
  vector.print %transposed : vector<4x3xi32>
  %repeated = vector.transfer_read %m[%c1, %c2], %seven {permutation_map = affine_map<(i, j) -> (j, 0)>} : memref<3x4xi32>, vector<3x2xi32>
  vector.print %repeated : vector<3x2xi32>
  %mask = arith.constant dense<[[true, false, true], [false, true, true]]> : vector<2x3xi1>
  %masked = vector.transfer_read %m[%c0, %c2], %seven, %mask : memref<3x4xi32>, vector<2x3xi32>
  vector.print %masked : vector<2x3xi32>
  %around = vector.mask %mask { vector.transfer_read %m[%c0, %c0], %seven : memref<3x4xi32>, vector<2x3xi32> } : vector<2x3xi1> -> vector<2x3xi32>
  vector.print %around : vector<2x3xi32>
  %point = vector.transfer_read %m[%c2, %c1], %seven : memref<3x4xi32>, vector<i32>
  vector.print %point : vector<i32>
  vector.transfer_write %x, %m[%c1, %c0] {permutation_map = affine_map<(i, j) -> (i)>} : vector<4xi32>, memref<3x4xi32>
  call @show(%m) : (memref<3x4xi32>) -> ()
  vector.transfer_write %repeated, %m[%c0, %c2] {permutation_map = affine_map<(i, j) -> (j, i)>} : vector<3x2xi32>, memref<3x4xi32>
  call @show(%m) : (memref<3x4xi32>) -> ()
  vector.transfer_write %padded, %m[%c2, %c0], %mask : vector<2x3xi32>, memref<3x4xi32>
  call @show(%m) : (memref<3x4xi32>) -> ()
  vector.transfer_write %point, %m[%c0, %c0] : vector<i32>, memref<3x4xi32>
  call @show(%m) : (memref<3x4xi32>) -> ()
  memref.dealloc %m : memref<3x4xi32>
  return
}
