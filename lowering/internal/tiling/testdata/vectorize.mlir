// passes: linalg-generalize-named-ops form-nests choose-schedules tile-caches tile-registers vectorize-tiles

// The second vector of each row overlaps the first, so that 12 columns need no mask.
func.func @matmul(%a: memref<2x9xf32>, %b: memref<9x12xf32>, %c: memref<2x12xf32>) {
  linalg.matmul ins(%a, %b : memref<2x9xf32>, memref<9x12xf32>) outs(%c : memref<2x12xf32>)
  return
}

// -----

// Partial sums in each lane, and a mask for what is left.
// run @dot: 45, 45, _
func.func @dot(%x: memref<?xf32>, %y: memref<?xf32>, %sum: memref<f32>) {
  linalg.dot ins(%x, %y : memref<?xf32>, memref<?xf32>) outs(%sum : memref<f32>)
  return
}

// -----

func.func @transpose(%x: memref<4x4xf32>, %y: memref<4x4xf32>) {
  linalg.transpose ins(%x : memref<4x4xf32>) outs(%y : memref<4x4xf32>) permutation = [1, 0]
  return
}

// -----

// The size is known although the type does not say so.
func.func @known_size() -> f32 {
  %size = arith.constant 32 : index
  %last = arith.constant 31 : index
  %one = arith.constant 1.0 : f32
  %x = memref.alloc(%size) : memref<?xf32>
  linalg.fill ins(%one : f32) outs(%x : memref<?xf32>)
  %element = memref.load %x[%last] : memref<?xf32>
  return %element : f32
}

// -----

// A row that is looked up is loaded as a vector.
// run @lookup: _, 2, _
func.func @lookup(%table: memref<4x16xf32>, %row: index, %out: memref<16xf32>) {
  linalg.generic {indexing_maps = [affine_map<(j) -> (j)>], iterator_types = ["parallel"]} outs(%out : memref<16xf32>) {
  ^bb0(%unused: f32):
    %j = linalg.index 0 : index
    %x = memref.load %table[%row, %j] : memref<4x16xf32>
    linalg.yield %x : f32
  }
  return
}

// -----

// The channels of eight pixels are loaded together, and taken apart.
func.func @planes(%pixels: memref<8x3xf32>, %planes: memref<3x8xf32>) {
  linalg.transpose ins(%pixels : memref<8x3xf32>) outs(%planes : memref<3x8xf32>) permutation = [1, 0]
  return
}

// -----

// A vector holds two whole matrices.
func.func @tiny_products(%a: memref<2x2x2xf32>, %b: memref<2x2x2xf32>, %c: memref<2x2x2xf32>) {
  linalg.batch_matmul ins(%a, %b : memref<2x2x2xf32>, memref<2x2x2xf32>) outs(%c : memref<2x2x2xf32>)
  return
}

// -----

// Bytes fill a register, and their lookup is a gather on words.
func.func @translate(%table: memref<256xi8>, %x: memref<32xi8>, %y: memref<32xi8>) {
  linalg.map ins(%x : memref<32xi8>) outs(%y : memref<32xi8>) (%byte: i8, %unused: i8) {
    %at = arith.index_castui %byte : i8 to index
    %found = memref.load %table[%at] : memref<256xi8>
    linalg.yield %found : i8
  }
  return
}

// -----

// All lanes are checked at once, in words. The dimensions of the table are joined.
// run @clamped: _, _, _
func.func @clamped(%table: memref<5x6xf32>, %x: memref<8xi32>, %y: memref<8xf32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  linalg.map ins(%x : memref<8xi32>) outs(%y : memref<8xf32>) (%word: i32, %unused: f32) {
    %any = arith.index_cast %word : i32 to index
    %low = arith.maxsi %any, %c0 : index
    %at = arith.minsi %low, %c4 : index
    %inside = arith.cmpi ult, %at, %c5 : index
    cf.assert %inside, "outside"
    %found = memref.load %table[%at, %at] : memref<5x6xf32>
    linalg.yield %found : f32
  }
  return
}

// -----

// Rows 0 and 1 each ask for one half of the next panel.
// passes: tile-registers vectorize-tiles canonicalize
// config: avx512
func.func @in_turns(%a: memref<2x9xf32>, %b: memref<1x9x16xf32>, %c: memref<2x16xf32>) {
  nest.stages schedule {lanes = 16, order = [0, 1], prefetch_in_turns = [[1, 1, 16]], tails = [0, 0, 0], tile = [1, 16, 1], vector = 1} core {
    linalg.generic {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (0, k, n)>, affine_map<(m, n, k) -> (m, n)>],
        iterator_types = ["parallel", "parallel", "reduction"]} ins(%a, %b : memref<2x9xf32>, memref<1x9x16xf32>) outs(%c : memref<2x16xf32>) {
    ^bb0(%x: f32, %w: f32, %sum: f32):
      %product = arith.mulf %x, %w : f32
      %next = arith.addf %sum, %product : f32
      linalg.yield %next : f32
    }
  }
  return
}
