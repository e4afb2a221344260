// passes: cse
func.func @scopes(%c: i1, %x: i32) -> (i32, i32) {
  %a = arith.addi %x, %x : i32
  %r = scf.if %c -> i32 {
    %b = arith.addi %x, %x : i32
    %inner = arith.muli %b, %x : i32
    scf.yield %inner : i32
  } else {
    %other = arith.muli %a, %x : i32
    scf.yield %other : i32
  }
  %outer = arith.muli %a, %x : i32
  %dead = arith.subi %a, %x : i32
  return %r, %outer : i32, i32
}

func.func @loads(%m: memref<4xf32>, %i: index, %n: index) -> (f32, f32) {
  %a = memref.load %m[%i] : memref<4xf32>
  %b = memref.load %m[%i] : memref<4xf32>
  %sum = arith.addf %a, %b : f32
  memref.store %sum, %m[%i] : memref<4xf32>
  %c = memref.load %m[%i] : memref<4xf32>
  affine.for %k = 0 to 3 {
    %d = memref.load %m[%i] : memref<4xf32>
    %e = arith.addf %d, %c : f32
    memref.store %e, %m[%i] : memref<4xf32>
  }
  %f = memref.load %m[%i] : memref<4xf32>
  return %c, %f : f32, f32
}

func.func @allocations(%x: f32, %y: f32) -> f32 {
  %a = memref.alloca() : memref<f32>
  %b = memref.alloca() : memref<f32>
  memref.store %x, %a[] : memref<f32>
  memref.store %y, %b[] : memref<f32>
  %v = memref.load %a[] : memref<f32>
  return %v : f32
}

func.func @dominance(%c: i1, %x: i32) -> i32 {
  %a = arith.addi %x, %x : i32
  cf.cond_br %c, ^left, ^join(%a : i32)
^left:
  %b = arith.addi %x, %x : i32
  %l = arith.muli %b, %b : i32
  cf.br ^join(%l : i32)
^join(%v: i32):
  %j = arith.muli %a, %a : i32
  %r = arith.subi %j, %v : i32
  return %r : i32
}
