// passes: plan-workspace

// The third buffer takes the room of the first. A large alloca joins them, and a small one stays.
func.func @chain(%m: memref<300xf32>, %n: memref<2xf32>) {
  %a = memref.alloc() : memref<300xf32>
  %b = memref.alloca() : memref<300xf32>
  %c = memref.alloc() : memref<300xf32>
  %small = memref.alloca() : memref<2xf32>
  memref.copy %n, %small : memref<2xf32> to memref<2xf32>
  memref.copy %m, %a : memref<300xf32> to memref<300xf32>
  linalg.negf ins(%a : memref<300xf32>) outs(%b : memref<300xf32>)
  linalg.square ins(%b : memref<300xf32>) outs(%c : memref<300xf32>)
  memref.copy %c, %m : memref<300xf32> to memref<300xf32>
  memref.dealloc %a : memref<300xf32>
  memref.dealloc %c : memref<300xf32>
  return
}

// -----
// The callee's workspace is a part of its caller's, and a tile is as large as its bound.
func.func private @double(%m: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : memref<?xf32>
  %copy = memref.alloc(%n) : memref<?xf32>
  memref.copy %m, %copy : memref<?xf32> to memref<?xf32>
  linalg.add ins(%copy, %copy : memref<?xf32>, memref<?xf32>) outs(%m : memref<?xf32>)
  memref.dealloc %copy : memref<?xf32>
  return
}
func.func @tiles(%m: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %n = memref.dim %m, %c0 : memref<?xf32>
  func.call @double(%m) : (memref<?xf32>) -> ()
  scf.for %i = %c0 to %n step %c4 {
    %size = affine.min affine_map<(i)[n] -> (n - i, 4)>(%i)[%n]
    %slice = memref.subview %m[%i] [%size] [1] : memref<?xf32> to memref<?xf32, strided<[1], offset: ?>>
    %tile = memref.alloc(%size) : memref<?xf32>
    memref.copy %slice, %tile : memref<?xf32, strided<[1], offset: ?>> to memref<?xf32>
    func.call @double(%tile) : (memref<?xf32>) -> ()
    memref.copy %tile, %slice : memref<?xf32> to memref<?xf32, strided<[1], offset: ?>>
    memref.dealloc %tile : memref<?xf32>
  }
  return
}

// -----
func.func @threads(%m: memref<8x20xf32>) {
  scf.forall (%i) in (8) {
    %row = memref.subview %m[%i, 0] [1, 20] [1, 1] : memref<8x20xf32> to memref<20xf32, strided<[1], offset: ?>>
    %own = memref.alloc() : memref<20xf32>
    linalg.negf ins(%row : memref<20xf32, strided<[1], offset: ?>>) outs(%own : memref<20xf32>)
    memref.copy %own, %row : memref<20xf32> to memref<20xf32, strided<[1], offset: ?>>
    memref.dealloc %own : memref<20xf32>
  } {kiln.threads = 3}
  return
}

// -----
// These stay on the heap: a buffer that outlives its iteration, and one whose size depends on data.
func.func @unplanned(%m: memref<4xf32>, %count: i8) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %m) -> memref<4xf32> {
    %new = memref.alloc() : memref<4xf32>
    linalg.negf ins(%old : memref<4xf32>) outs(%new : memref<4xf32>)
    scf.yield %new : memref<4xf32>
  }
  memref.copy %last, %m : memref<4xf32> to memref<4xf32>
  %n = arith.index_castui %count : i8 to index
  %list = memref.alloca(%n) : memref<?xi8>
  linalg.fill ins(%count : i8) outs(%list : memref<?xi8>)
  return
}

// -----
// An alloca that leaves its region has no place to be freed, so it must not become an alloc.
// run @yielded_alloca: 3, 1
func.func @yielded_alloca(%n: index, %c: i1) -> index {
  %c0 = arith.constant 0 : index
  %m = scf.if %c -> memref<?xindex> {
    %a = memref.alloca(%n) : memref<?xindex>
    scf.yield %a : memref<?xindex>
  } else {
    %b = memref.alloca(%n) : memref<?xindex>
    scf.yield %b : memref<?xindex>
  }
  memref.store %n, %m[%c0] : memref<?xindex>
  %x = memref.load %m[%c0] : memref<?xindex>
  return %x : index
}
