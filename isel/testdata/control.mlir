// Loops, recursion, a failure path and a block that cannot be reached.

func.func private @factorial(%n: i64) -> i64 {
  %one = machine.constant 1 : i64
  %small = machine.cmpi sle, %n, %one : i64
  cf.cond_br %small, ^base, ^step
^base:
  return %one : i64
^unreachable:
  %square = machine.muli %n, %n : i64
  cf.br ^done(%square : i64)
^step:
  %less = machine.subi %n, %one : i64
  %rest = func.call @factorial(%less) : (i64) -> i64
  %product = machine.muli %n, %rest : i64
  cf.br ^done(%product : i64)
^done(%result: i64):
  return %result : i64
}

func.func @recursion(%p: i64) {
  %n = machine.constant 20 : i64
  %result = func.call @factorial(%n) : (i64) -> i64
  machine.store %result, %p + 192 : i64
  return
}

// The loop swaps two values, and uses its counter after the increment.
func.func @fibonacci(%p: i64) {
  %zero = machine.constant 0 : i64
  %four = machine.constant 4 : i64
  %end = machine.constant 64 : i64
  %first = machine.load %p : i32
  %second = machine.load %p + 4 : i32
  cf.br ^loop(%zero, %first, %second : i64, i32, i32)
^loop(%i: i64, %a: i32, %b: i32):
  %sum = machine.addi %a, %b : i32
  %next = machine.addi %i, %four : i64
  machine.store %sum, %p[%next] + 188 : i32
  machine.store %a, %p[%i] + 256 : i32
  %more = machine.cmpi ult, %next, %end : i64
  cf.cond_br %more, ^loop(%next, %b, %sum : i64, i32, i32), ^exit
^exit:
  return
}

// A narrowed value goes round a loop, and its stale upper half must not come back.
func.func @narrowing(%p: i64) {
  %one = machine.constant 1 : i32
  %three = machine.constant 3 : i32
  %wide = machine.load %p : i64
  %narrow = machine.trunci %wide : i64 to i32
  cf.br ^loop(%three, %narrow : i32, i32)
^loop(%n: i32, %v: i32):
  %extended = machine.extui %v : i32 to i64
  %mixed = machine.muli %extended, %wide : i64
  %again = machine.trunci %mixed : i64 to i32
  %left = machine.subi %n, %one : i32
  %more = machine.cmpi sgt, %n, %one : i32
  cf.cond_br %more, ^loop(%left, %again : i32, i32), ^exit
^exit:
  machine.store %mixed, %p + 192 : i64
  machine.store %extended, %p + 200 : i64
  return
}
