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
  %mask = arith.constant dense<[true, false, true, false]> : vector<4xi1>
  %offsets = arith.constant dense<[3, 100, 0, -100]> : vector<4xi32>
  %pair = vector.load %m[%c1, %c2] : memref<3x4xi32>, vector<2xi32>
  vector.print %pair : vector<2xi32>
  %some = vector.maskedload %m[%c2, %c1], %mask, %x : memref<3x4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.print %some : vector<4xi32>
  %expanded = vector.expandload %m[%c2, %c2], %mask, %x : memref<3x4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.print %expanded : vector<4xi32>
  %gathered = vector.gather %m[%c1, %c0][%offsets], %mask, %x : memref<3x4xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.print %gathered : vector<4xi32>
  vector.maskedstore %m[%c0, %c1], %mask, %x : memref<3x4xi32>, vector<4xi1>, vector<4xi32>
  vector.compressstore %m[%c1, %c2], %mask, %x : memref<3x4xi32>, vector<4xi1>, vector<4xi32>
  vector.scatter %m[%c2, %c0][%offsets], %mask, %x : memref<3x4xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32>
  call @show(%m) : (memref<3x4xi32>) -> ()
  %three = vector.create_mask %c3 : vector<4xi1>
  vector.maskedstore %m[%c2, %c1], %three, %x : memref<3x4xi32>, vector<4xi1>, vector<4xi32>
  vector.store %pair, %m[%c0, %c0] : memref<3x4xi32>, vector<2xi32>
  call @show(%m) : (memref<3x4xi32>) -> ()
  memref.dealloc %m : memref<3x4xi32>
  return
}
