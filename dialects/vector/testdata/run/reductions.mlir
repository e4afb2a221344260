func.func @main() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %a = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, -12]]> : vector<3x4xi32>
  %x = arith.constant dense<[20, 30, 40, 50]> : vector<4xi32>
  %seven = arith.constant 7 : i32
  %f = arith.constant dense<[[1.5, -2.0, 3.0], [4.0, 0.5, -6.0]]> : vector<2x3xf32>
  %g = arith.constant dense<[[1.0, 2.0, 3.0], [0.0, -1.0, 8.0], [2.0, 2.0, 0.25]]> : vector<3x3xf32>
  %last = vector.extract %a[2] : vector<4xi32> from vector<3x4xi32>
  %add = vector.reduction <add>, %last, %seven : vector<4xi32> into i32
  vector.print %add : i32
  %mul = vector.reduction <mul>, %last, %seven : vector<4xi32> into i32
  vector.print %mul : i32
  %minsi = vector.reduction <minsi>, %last, %seven : vector<4xi32> into i32
  vector.print %minsi : i32
  %minui = vector.reduction <minui>, %last, %seven : vector<4xi32> into i32
  vector.print %minui : i32
  %maxsi = vector.reduction <maxsi>, %last, %seven : vector<4xi32> into i32
  vector.print %maxsi : i32
  %maxui = vector.reduction <maxui>, %last, %seven : vector<4xi32> into i32
  vector.print %maxui : i32
  %and = vector.reduction <and>, %last, %seven : vector<4xi32> into i32
  vector.print %and : i32
  %or = vector.reduction <or>, %last, %seven : vector<4xi32> into i32
  vector.print %or : i32
  %xor = vector.reduction <xor>, %last, %seven : vector<4xi32> into i32
  vector.print %xor : i32
  %u = vector.extract %f[0] : vector<3xf32> from vector<2x3xf32>
  %minimumf = vector.reduction <minimumf>, %u : vector<3xf32> into f32
  vector.print %minimumf : f32
  %maxnumf = vector.reduction <maxnumf>, %u : vector<3xf32> into f32
  vector.print %maxnumf : f32
  %fused = vector.fma %f, %f, %f : vector<2x3xf32>
  vector.print %fused : vector<2x3xf32>
  %columns = vector.multi_reduction <add>, %a, %x [0] : vector<3x4xi32> to vector<4xi32>
  vector.print %columns : vector<4xi32>
  %all = vector.multi_reduction <minsi>, %a, %seven [0, 1] : vector<3x4xi32> to i32
  vector.print %all : i32
  %outer = vector.outerproduct %u, %u, %g : vector<3xf32>, vector<3xf32>
  vector.print %outer : vector<3x3xf32>
  %scaled = vector.outerproduct %x, %seven : vector<4xi32>, i32
  vector.print %scaled : vector<4xi32>
  %product = vector.contract {indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>], iterator_types = ["parallel", "parallel", "reduction"]} %f, %g, %f : vector<2x3xf32>, vector<3x3xf32> into vector<2x3xf32>
  vector.print %product : vector<2x3xf32>
  %ft = vector.transpose %f, [1, 0] : vector<2x3xf32> to vector<3x2xf32>
  %flipped = vector.contract {indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (j, i)>], iterator_types = ["parallel", "parallel", "reduction"]} %f, %g, %ft : vector<2x3xf32>, vector<3x3xf32> into vector<3x2xf32>
  vector.print %flipped : vector<3x2xf32>
  %dot = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"]} %x, %last, %seven : vector<4xi32>, vector<4xi32> into i32
  vector.print %dot : i32
  %three = vector.create_mask %c3 : vector<4xi1>
  %least = vector.mask %three { vector.reduction <minsi>, %last : vector<4xi32> into i32 } : vector<4xi1> -> i32
  vector.print %least : i32
  %unmasked = vector.reduction <minsi>, %last : vector<4xi32> into i32
  vector.print %unmasked : i32
  %again = vector.mask %three { vector.reduction <minsi>, %last : vector<4xi32> into i32 } : vector<4xi1> -> i32
  vector.print %again : i32
  %corner = vector.create_mask %c2, %c3 : vector<3x4xi1>
  vector.print %corner : vector<3x4xi1>
  %fixed = vector.constant_mask [1, 2] : vector<2x3xi1>
  vector.print %fixed : vector<2x3xi1>
  %some = vector.mask %corner { vector.multi_reduction <add>, %a, %x [0] : vector<3x4xi32> to vector<4xi32> } : vector<3x4xi1> -> vector<4xi32>
  vector.print %some : vector<4xi32>
  return
}
