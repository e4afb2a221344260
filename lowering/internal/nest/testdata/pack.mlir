// passes: pack-constants tile-caches pack-operands

// Blocks of 16 columns and 5 terms. B is packed in panels of 8, and the fill runs in the first block of terms.
#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (k, n)>
#c = affine_map<(m, n, k) -> (m, n)>
func.func @blocks(%a: memref<4x12xf32>, %b: memref<12x32xf32>, %c: memref<4x32xf32>) {
  %zero = arith.constant 0.0 : f32
  scf.execute_region {
    linalg.fill ins(%zero : f32) outs(%c : memref<4x32xf32>)
    linalg.matmul ins(%a, %b : memref<4x12xf32>, memref<12x32xf32>) outs(%c : memref<4x32xf32>)
    scf.yield
  } {kiln.core = 1, kiln.schedule = {blocks = [[1, 16], [2, 5]], pack = [1], order = [0, 1], tile = [2, 8, 1], vector = 1, lanes = 8, tails = [0, 0, 0]}}
  return
}

// -----

// A constant is packed as the program is compiled. The last panel is completed with zeros.
memref.global "private" constant @weights : memref<2x3xf32> = dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]>
func.func @constant(%a: memref<4x2xf32>, %c: memref<4x3xf32>) {
  %b = memref.get_global @weights : memref<2x3xf32>
  scf.execute_region {
    linalg.matmul ins(%a, %b : memref<4x2xf32>, memref<2x3xf32>) outs(%c : memref<4x3xf32>)
    scf.yield
  } {kiln.core = 0, kiln.schedule = {pack = [1], order = [0, 1], tile = [2, 2, 1], vector = 1, lanes = 8, tails = [0, 1, 0]}}
  return
}
