// Expansions on types other than a register of f32 or f64. Each prints the same natively as in the interpreter.
func.func @main() {
  %slot = memref.alloca() : memref<6xf32>
  %c0 = arith.constant 0 : index
  %numbers = arith.constant dense<[-2.5, -0.0, 0.3, 1.0, 7.0, 3.0e30]> : vector<6xf32>
  vector.store %numbers, %slot[%c0] : memref<6xf32>, vector<6xf32>
  %flat = vector.load %slot[%c0] : memref<6xf32>, vector<6xf32>
  %x = vector.shape_cast %flat : vector<6xf32> to vector<2x3xf32>
  %n = arith.constant dense<[[3, -1, 2], [-7, 5, 0]]> : vector<2x3xi16>

  %half = arith.truncf %x toward_zero : vector<2x3xf32> to vector<2x3xf16>
  vector.print %half : vector<2x3xf16>
  %brain = arith.truncf %x upward : vector<2x3xf32> to vector<2x3xbf16>
  vector.print %brain : vector<2x3xbf16>
  %sin, %cos = math.sincos %brain : vector<2x3xbf16>
  vector.print %sin : vector<2x3xbf16>
  vector.print %cos : vector<2x3xbf16>
  %exp = math.exp %half : vector<2x3xf16>
  vector.print %exp : vector<2x3xf16>
  %normal = math.isnormal %exp : vector<2x3xf16>
  vector.print %normal : vector<2x3xi1>
  %clamped = math.clampf %exp to [%half, %half] : vector<2x3xf16>
  vector.print %clamped : vector<2x3xf16>
  %power = math.fpowi %x, %n : vector<2x3xf32>, vector<2x3xi16>
  vector.print %power : vector<2x3xf32>
  %rounded = math.round %half : vector<2x3xf16>
  %whole = arith.fptosi %rounded : vector<2x3xf16> to vector<2x3xi32>
  %wide = arith.extsi %n : vector<2x3xi16> to vector<2x3xi32>
  %wholePower = math.ipowi %whole, %wide : vector<2x3xi32>
  vector.print %wholePower : vector<2x3xi32>
  %scaled = arith.scaling_extf %half, %x : vector<2x3xf16>, vector<2x3xf32> to vector<2x3xf32>
  vector.print %scaled : vector<2x3xf32>

  %last = vector.extract %flat[5] : f32 from vector<6xf32>
  %point = vector.broadcast %last : f32 to vector<f32>
  %seven = arith.constant dense<7.0> : vector<f32>
  %rest = arith.remf %point, %seven : vector<f32>
  vector.print %rest : vector<f32>
  return
}
