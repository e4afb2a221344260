func.func @scalable(%v: vector<[4]xf32>, %w: vector<2x[4]xf32>, %m: memref<?xf32>, %i: index, %x: f32) {
  %scale = vector.vscale
  %mask = vector.create_mask %i : vector<[4]xi1>
  %read = vector.transfer_read %m[%i], %x, %mask : memref<?xf32>, vector<[4]xf32>
  %part = vector.scalable.extract %v[0] : vector<4xf32> from vector<[4]xf32>
  %whole = vector.scalable.insert %part, %v[4] : vector<4xf32> into vector<[4]xf32>
  %transposed = vector.transpose %w, [1, 0] : vector<2x[4]xf32> to vector<[4]x2xf32>
  %outer = vector.outerproduct %part, %v : vector<4xf32>, vector<[4]xf32>
  %woven = vector.interleave %v, %v : vector<[4]xf32> -> vector<[8]xf32>
  return
}

func.func @attributes(%v: vector<4xf32>, %m: memref<?xf32>, %t: tensor<8xf32>, %i: index, %k: vector<4xindex>, %mask: vector<4xi1>) {
  %loaded = vector.load %m[%i] {alignment = 16 : i64, nontemporal = true} : memref<?xf32>, vector<4xf32>
  %sum = vector.reduction <add>, %v fastmath<reassoc> : vector<4xf32> into f32
  %any = vector.shuffle %v, %v [-1, 7] : vector<4xf32>, vector<4xf32>
  %greatest = vector.outerproduct %v, %sum, %v {kind = #vector.kind<maxnumf>} : vector<4xf32>, f32
  %written = vector.transfer_write %v, %t[%i] {in_bounds = [true]} : vector<4xf32>, tensor<8xf32>
  %scattered = vector.scatter %t[%i][%k], %mask, %v : tensor<8xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> -> tensor<8xf32>
  vector.mask %mask { vector.transfer_write %v, %m[%i] : vector<4xf32>, memref<?xf32> } : vector<4xi1>
  return
}
