// MLIR cannot compile these ops without its test passes.
func.func @main() {
  %a = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, -12]]> : vector<3x4xi32>
  %x = arith.constant dense<[20, 30, 40, 50]> : vector<4xi32>
  %seven = arith.constant 7 : i32
  %f = arith.constant dense<[[1.5, -2.0, 3.0], [4.0, 0.5, -6.0]]> : vector<2x3xf32>
  %g = arith.constant dense<[[1.0, 2.0, 3.0], [0.0, -1.0, 8.0], [2.0, 2.0, 0.25]]> : vector<3x3xf32>
  %sums, %totals = vector.scan <add>, %a, %x {inclusive = true, reduction_dim = 0 : i64} : vector<3x4xi32>, vector<4xi32>
  vector.print %sums : vector<3x4xi32>
  vector.print %totals : vector<4xi32>
  %start = arith.constant dense<[1, 2, -1]> : vector<3xi32>
  %products, %ends = vector.scan <mul>, %a, %start {inclusive = false, reduction_dim = 1 : i64} : vector<3x4xi32>, vector<3xi32>
  vector.print %products : vector<3x4xi32>
  vector.print %ends : vector<3xi32>
  %bytes = arith.constant dense<[-128, 127, 100, -1]> : vector<4xi8>
  %widened = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"]} %bytes, %bytes, %seven : vector<4xi8>, vector<4xi8> into i32
  vector.print %widened : i32
  %part = vector.constant_mask [1, 2, 2] : vector<2x3x3xi1>
  %masked = vector.mask %part { vector.contract {indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>], iterator_types = ["parallel", "parallel", "reduction"]} %f, %g, %f : vector<2x3xf32>, vector<3x3xf32> into vector<2x3xf32> } : vector<2x3x3xi1> -> vector<2x3xf32>
  vector.print %masked : vector<2x3xf32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %buffer = memref.alloc() : memref<3x4xi32>
  vector.store %a, %buffer[%c0, %c0] : memref<3x4xi32>, vector<3x4xi32>
  %box = vector.load %buffer[%c1, %c1] : memref<3x4xi32>, vector<2x3xi32>
  vector.print %box : vector<2x3xi32>
  %whole = vector.type_cast %buffer : memref<3x4xi32> to memref<vector<3x4xi32>>
  %same = memref.load %whole[] : memref<vector<3x4xi32>>
  vector.print %same : vector<3x4xi32>
  %lines = vector.type_cast %buffer : memref<3x4xi32> to memref<3xvector<4xi32>>
  %line = vector.load %lines[%c1] : memref<3xvector<4xi32>>, vector<4xi32>
  vector.print %line : vector<4xi32>
  %tail = vector.transfer_read %lines[%c1], %x : memref<3xvector<4xi32>>, vector<3x4xi32>
  vector.print %tail : vector<3x4xi32>
  %two = vector.constant_mask [2] : vector<4xi1>
  %kept = vector.mask %two, %x { vector.transfer_read %buffer[%c1, %c0], %seven : memref<3x4xi32>, vector<4xi32> } : vector<4xi1> -> vector<4xi32>
  vector.print %kept : vector<4xi32>
  memref.dealloc %buffer : memref<3x4xi32>
  return
}
