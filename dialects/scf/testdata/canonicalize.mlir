// passes: canonicalize
func.func @zero_and_one_trip(%x: index) -> (index, index) {
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %never = scf.for %i = %c5 to %c2 step %c2 iter_args(%a = %x) -> index {
    scf.yield %i : index
  }
  %once = scf.for %i = %c2 to %c5 step %c5 iter_args(%a = %x) -> index {
    %s = arith.addi %a, %i : index
    scf.yield %s : index
  }
  return %never, %once : index, index
}

// Of four carried values, one is constant, one feeds only itself, and one is needed by the last.
func.func @dead_carried(%n: index, %x: index) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:4 = scf.for %i = %c0 to %n step %c1 iter_args(%same = %x, %dead = %x, %fed = %x, %sum = %c0) -> (index, index, index, index) {
    %d = arith.muli %dead, %i : index
    %f = arith.addi %fed, %same : index
    %s = arith.addi %sum, %fed : index
    scf.yield %same, %d, %f, %s : index, index, index, index
  }
  return %r#0, %r#3 : index, index
}

// As unsigned numbers the bounds are in order, so the loop stays.
func.func @unsigned(%x: i8) -> i8 {
  %lower = arith.constant 100 : i8
  %upper = arith.constant -6 : i8
  %r = scf.for unsigned %i = %lower to %upper step %lower iter_args(%a = %x) -> i8 : i8 {
    %s = arith.addi %a, %i : i8
    scf.yield %s : i8
  }
  return %r : i8
}

func.func @branches(%c: i1, %x: f32, %y: f32) -> (f32, f32, f32, f32) {
  %false = arith.constant false
  %c3 = arith.constant 3 : index
  %a = scf.if %false -> f32 {
    scf.yield %x : f32
  } else {
    scf.yield %y : f32
  }
  %b:3 = scf.if %c -> (f32, f32, f32) {
    %n = arith.negf %x : f32
    scf.yield %x, %n, %x : f32, f32, f32
  } else {
    scf.yield %x, %y, %y : f32, f32, f32
  }
  %s = scf.index_switch %c3 -> f32
  case 3 {
    %e = scf.execute_region -> f32 {
      cf.br ^next
    ^next:
      scf.yield %a : f32
    }
    scf.yield %e : f32
  }
  default {
    scf.yield %x : f32
  }
  %w = scf.while (%v = %x) : (f32) -> f32 {
    %d = arith.addf %v, %v : f32
    scf.condition(%false) %d : f32
  } do {
  ^bb0(%v: f32):
    scf.yield %v : f32
  }
  return %b#0, %b#1, %s, %w : f32, f32, f32, f32
}
