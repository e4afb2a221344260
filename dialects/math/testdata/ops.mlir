// passes: canonicalize
func.func @forms(%x: f32, %v: vector<2xf64>, %n: vector<2xi8>) -> (f32, f32, f32, f32, vector<2xf64>, vector<2xi1>, vector<2xi8>) {
  %s, %c = math.sincos %x fastmath<afn> : f32
  %clamped = math.clampf %x to [%s, %c] : f32
  %fused = math.fma %x, %s, %c fastmath<contract> : f32
  %power = math.fpowi %v, %n : vector<2xf64>, vector<2xi8>
  %normal = math.isnormal %v : vector<2xf64>
  %zeros = math.ctlz %n : vector<2xi8>
  return %s, %c, %clamped, %fused, %power, %normal, %zeros : f32, f32, f32, f32, vector<2xf64>, vector<2xi1>, vector<2xi8>
}

// -----
// The product lies halfway between two floats, so the tiny addend decides: 1.0004884, not 1.0004883.
func.func @fma_rounds_once() -> (f32, f64) {
  %x = arith.constant 1.000244140625 : f32
  %tiny = arith.constant 1.0e-30 : f32
  %r = math.fma %x, %x, %tiny : f32
  %one = arith.constant 1.0 : f64
  %e = math.exp %one : f64
  return %r, %e : f32, f64
}

// -----
// error: needs operands of one shape
func.func @f(%x: vector<2xf32>, %n: i32) {
  %0 = math.fpowi %x, %n : vector<2xf32>, i32
  return
}
