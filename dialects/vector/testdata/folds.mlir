// passes: canonicalize
func.func @parts(%x: f32, %y: f32) -> (f32, f32, f32) {
  %c1 = arith.constant 1 : index
  %all = vector.broadcast %x : f32 to vector<2x2xf32>
  %pair = vector.from_elements %x, %y : vector<2xf32>
  %changed = vector.insert %y, %all[0, 1] : f32 into vector<2x2xf32>
  %0 = vector.extract %all[1, 0] : f32 from vector<2x2xf32>
  %1 = vector.extract %pair[%c1] : f32 from vector<2xf32>
  %2 = vector.extract %changed[0, 1] : f32 from vector<2x2xf32>
  return %0, %1, %2 : f32, f32, f32
}
// -----
func.func @round_trips(%v: vector<4xi32>) -> vector<4xi32> {
  %square = vector.shape_cast %v : vector<4xi32> to vector<2x2xi32>
  %same = vector.transpose %square, [0, 1] : vector<2x2xi32> to vector<2x2xi32>
  %flat = vector.shape_cast %same : vector<2x2xi32> to vector<4xi32>
  %floats = vector.bitcast %flat : vector<4xi32> to vector<4xf32>
  %ints = vector.bitcast %floats : vector<4xf32> to vector<4xi32>
  return %ints : vector<4xi32>
}
// -----
func.func @full_and_empty_masks(%m: memref<4xf32>, %v: vector<4xf32>) -> vector<4xf32> {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  %full = vector.create_mask %c9 : vector<4xi1>
  %empty = vector.create_mask %c0 : vector<4xi1>
  %old = vector.maskedload %m[%c0], %full, %v : memref<4xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %m[%c0], %empty, %v : memref<4xf32>, vector<4xi1>, vector<4xf32>
  vector.mask %full { vector.transfer_write %v, %m[%c0] : vector<4xf32>, memref<4xf32> } : vector<4xi1>
  return %old : vector<4xf32>
}
