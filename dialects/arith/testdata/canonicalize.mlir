// passes: canonicalize
func.func @integers(%x: i32, %y: i32) -> (i32, i32, i32, i1) {
  %c3 = arith.constant 3 : i32
  %c8 = arith.constant 8 : i32
  %true = arith.constant true
  %a = arith.addi %c3, %x : i32
  %gathered = arith.subi %a, %c8 : i32
  %sum = arith.addi %x, %y : i32
  %undone = arith.subi %sum, %y : i32
  %masked = arith.remui %x, %c8 : i32
  %less = arith.cmpi slt, %c3, %x : i32
  %negated = arith.xori %less, %true : i1
  return %gathered, %undone, %masked, %negated : i32, i32, i32, i1
}

// -----
// Adding +0, multiplying by 0 and subtracting from itself would each change -0 or NaN.
func.func @floats(%x: f32) -> (f32, f32, f32, f32, f32, f32) {
  %zero = arith.constant 0.0 : f32
  %three = arith.constant 3.0 : f32
  %four = arith.constant 4.0 : f32
  %0 = arith.addf %x, %zero : f32
  %1 = arith.mulf %x, %zero : f32
  %2 = arith.subf %x, %x : f32
  %3 = arith.subf %x, %zero : f32
  %4 = arith.divf %x, %three : f32
  %5 = arith.divf %x, %four : f32
  return %0, %1, %2, %3, %4, %5 : f32, f32, f32, f32, f32, f32
}

// -----
// run: none
func.func @division_by_zero_stays() -> vector<2xi8> {
  %x = arith.constant dense<[6, 7]> : vector<2xi8>
  %y = arith.constant dense<[1, 0]> : vector<2xi8>
  %square = arith.muli %x, %x : vector<2xi8>
  %q = arith.divsi %square, %y : vector<2xi8>
  return %q : vector<2xi8>
}
