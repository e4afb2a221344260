// passes: inline
func.func private @twice(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}

func.func private @larger(%x: i32, %y: i32) -> i32 {
  %c = arith.cmpi sgt, %x, %y : i32
  cf.cond_br %c, ^first, ^second
^first:
  return %x : i32
^second:
  %t = call @twice(%y) : (i32) -> i32
  return %t : i32
}

func.func private @kept(%x: i32) -> i32 attributes {no_inline} {
  return %x : i32
}

func.func @main(%x: i32, %y: i32) -> i32 {
  %a = call @twice(%x) : (i32) -> i32
  %r = affine.for %i = 0 to 3 iter_args(%v = %a) -> i32 {
    %b = func.call @larger(%v, %y) : (i32, i32) -> i32
    affine.yield %b : i32
  }
  %k = call @kept(%r) : (i32) -> i32
  return %k : i32
}
// -----
func.func @even(%n: index) -> i1 {
  %c0 = arith.constant 0 : index
  %done = arith.cmpi sle, %n, %c0 : index
  %r = scf.if %done -> i1 {
    scf.yield %done : i1
  } else {
    %odd = func.call @odd(%n) : (index) -> i1
    scf.yield %odd : i1
  }
  return %r : i1
}

func.func private @odd(%n: index) -> i1 {
  %m = affine.apply affine_map<(d0) -> (d0 - 1)>(%n)
  %even = call @even(%m) : (index) -> i1
  %true = arith.constant true
  %r = arith.xori %even, %true : i1
  return %r : i1
}
