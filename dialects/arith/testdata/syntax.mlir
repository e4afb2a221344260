func.func @flags(%i: i32, %f: f32, %v: vector<4xf32>, %t: tensor<?xi8>, %c: i1, %m: vector<4xi1>, %b: memref<f32>) {
  %0 = arith.addi %i, %i overflow<nsw, nuw> : i32
  %1 = arith.shli %t, %t overflow<nuw> {note} : tensor<?xi8>
  %2 = arith.divsi %i, %i exact : i32
  %3 = arith.mulf %v, %v fastmath<nnan,contract> : vector<4xf32>
  %4 = arith.negf %f fastmath<fast> : f32
  %5 = arith.cmpf ult, %v, %v fastmath<ninf> : vector<4xf32>
  %6 = arith.cmpi uge, %t, %t : tensor<?xi8>
  %7 = arith.select %m, %v, %v : vector<4xi1>, vector<4xf32>
  %8 = arith.select %c, %b, %b : memref<f32>
  %9 = arith.truncf %f toward_zero fastmath<nsz> : f32 to bf16
  %10 = arith.truncf %f to_nearest_even : f32 to f16
  %11 = arith.trunci %i overflow<nsw> : i32 to i1
  %12 = arith.extf %f fastmath<contract> : f32 to f64
  %13 = arith.index_castui %t : tensor<?xi8> to tensor<?xindex>
  %14:2 = arith.addui_extended %t, %t : tensor<?xi8>, tensor<?xi1>
  %15:2 = arith.mulsi_extended %i, %i : i32
  %16 = arith.scaling_extf %9, %f : bf16, f32 to f32
  %17 = arith.scaling_truncf %f, %f upward : f32, f32 to f16
  %18 = arith.constant {note} dense<[1.5, 0x7FC00000]> : vector<2xf32>
  return
}

// -----
// error: must widen its operand, but casts i32 to i8
func.func @f(%x: i32) {
  %0 = arith.extsi %x : i32 to i8
  return
}

// -----
// error: must keep its operand's shape
func.func @f(%x: vector<2xi32>) {
  %0 = arith.sitofp %x : vector<2xi32> to vector<3xf32>
  return
}

// -----
// error: must be a float
func.func @f(%x: i32) {
  %0 = arith.addf %x, %x : i32
  return
}

// -----
// error: needs a condition that is i1 or has the shape of vector<3xi8>
func.func @f(%c: vector<2xi1>, %x: vector<3xi8>) {
  %0 = arith.select %c, %x, %x : vector<2xi1>, vector<3xi8>
  return
}
