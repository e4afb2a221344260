func.func @main() {
  %c1 = arith.constant 1 : index
  %a = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, -12]]> : vector<3x4xi32>
  %x = arith.constant dense<[20, 30, 40, 50]> : vector<4xi32>
  %seven = arith.constant 7 : i32
  %transposed = vector.transpose %a, [1, 0] : vector<3x4xi32> to vector<4x3xi32>
  vector.print %transposed : vector<4x3xi32>
  %cube = vector.shape_cast %a : vector<3x4xi32> to vector<3x2x2xi32>
  vector.print %cube : vector<3x2x2xi32>
  %rotated = vector.transpose %cube, [1, 2, 0] : vector<3x2x2xi32> to vector<2x2x3xi32>
  vector.print %rotated : vector<2x2x3xi32>
  %column = vector.extract_strided_slice %a {offsets = [1, 2], sizes = [2, 1], strides = [1, 1]} : vector<3x4xi32> to vector<2x1xi32>
  vector.print %column : vector<2x1xi32>
  %stretched = vector.broadcast %column : vector<2x1xi32> to vector<2x2x3xi32>
  vector.print %stretched : vector<2x2x3xi32>
  %patched = vector.insert_strided_slice %column, %a {offsets = [0, 1], strides = [1, 1]} : vector<2x1xi32> into vector<3x4xi32>
  vector.print %patched : vector<3x4xi32>
  %rows = vector.shuffle %a, %patched [4, 0, 2] : vector<3x4xi32>, vector<3x4xi32>
  vector.print %rows : vector<3x4xi32>
  %row = vector.extract %a[1] : vector<4xi32> from vector<3x4xi32>
  vector.print %row : vector<4xi32>
  %lane = vector.extract %a[2, %c1] : i32 from vector<3x4xi32>
  vector.print %lane : i32
  %inserted = vector.insert %seven, %a[2, %c1] : i32 into vector<3x4xi32>
  vector.print %inserted : vector<3x4xi32>
  %replaced = vector.insert %x, %a[0] : vector<4xi32> into vector<3x4xi32>
  vector.print %replaced : vector<3x4xi32>
  %woven = vector.interleave %row, %x : vector<4xi32> -> vector<8xi32>
  vector.print %woven : vector<8xi32>
  %even, %odd = vector.deinterleave %a : vector<3x4xi32> -> vector<3x2xi32>
  vector.print %even : vector<3x2xi32>
  vector.print %odd : vector<3x2xi32>
  %lanes:4 = vector.to_elements %x : vector<4xi32>
  %built = vector.from_elements %lanes#3, %seven, %lanes#0, %lane : vector<2x2xi32>
  vector.print %built : vector<2x2xi32>
  %halves = vector.bitcast %built : vector<2x2xi32> to vector<2x4xi16>
  vector.print %halves : vector<2x4xi16>
  %wide = vector.bitcast %x : vector<4xi32> to vector<2xi64>
  vector.print %wide : vector<2xi64>
  %point = vector.broadcast %seven : i32 to vector<i32>
  vector.print %point : vector<i32>
  %steps = vector.step : vector<3xindex>
  vector.print %steps : vector<3xindex>
  vector.print str "done"
  vector.print punctuation <comma>
  vector.print %seven : i32 punctuation <close>
  vector.print
  return
}
