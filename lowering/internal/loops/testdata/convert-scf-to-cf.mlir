// passes: convert-scf-to-cf
func.func @nest(%m: memref<4x?xf32>, %n: index, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %x) -> f32 {
    %s = scf.for %j = %i to %n step %c1 iter_args(%b = %a) -> f32 {
      %v = memref.load %m[%i, %j] : memref<4x?xf32>
      %larger = arith.cmpf ogt, %v, %b : f32
      scf.if %larger {
        memref.store %b, %m[%i, %j] : memref<4x?xf32>
      }
      %t = arith.addf %b, %v : f32
      scf.yield %t : f32
    }
    scf.yield %s : f32
  }
  return %r : f32
}

// The step after the last iteration overflows.
// run @near_the_limit: 100, 127, 20
// run @near_the_limit: -128, 127, 127
// run @near_the_limit: 5, 5, 1
func.func @near_the_limit(%lower: i8, %upper: i8, %step: i8) -> i8 {
  %r = scf.for %i = %lower to %upper step %step iter_args(%last = %step) -> i8 : i8 {
    scf.yield %i : i8
  }
  return %r : i8
}

// run @others: 0
// run @others: 2
// run @others: 9
func.func @others(%n: index) -> index {
  %c1 = arith.constant 1 : index
  %power = scf.while (%p = %c1) : (index) -> index {
    %small = arith.cmpi slt, %p, %n : index
    scf.condition(%small) %p : index
  } do {
  ^bb0(%p: index):
    %double = arith.addi %p, %p : index
    scf.yield %double : index
  }
  %r = scf.index_switch %power -> index
  case 1 {
    scf.yield %n : index
  }
  case 2 {
    %e = scf.execute_region -> index {
      cf.br ^next
    ^next:
      scf.yield %c1 : index
    }
    scf.yield %e : index
  }
  default {
    scf.yield %power : index
  }
  return %r : index
}

func.func @parallel(%m: memref<4xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.forall (%i) in (4) {
    %r = scf.parallel (%j) = (%c0) to (%i) step (%c1) init (%n) -> index {
      scf.reduce(%j : index) {
      ^bb0(%a: index, %b: index):
        %s = arith.addi %a, %b : index
        scf.reduce.return %s : index
      }
    }
    memref.store %r, %m[%i] : memref<4xindex>
  }
  return %n : index
}
// -----
// error: run 'lower-affine' first
func.func @f(%c: i1) {
  affine.for %i = 0 to 4 {
    scf.if %c {
    }
  }
  return
}
// -----
// error: run 'one-shot-bufferize' before 'convert-scf-to-cf'
func.func @f(%t: tensor<4xf32>) -> tensor<4xf32> {
  %r = scf.forall (%i) in (4) shared_outs(%o = %t) -> tensor<4xf32> {
  }
  return %r : tensor<4xf32>
}
