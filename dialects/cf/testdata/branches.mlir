// passes: canonicalize
// run @pick: 0, 5
// run @pick: -7, 5
// run @pick: 42, 5
// run @pick: 42, 0 => is zero
func.func @pick(%flag: i8, %x: i8) -> i8 {
  cf.switch %flag : i8, [
    default: ^done(%flag : i8),
    -7: ^sum(%x, %flag : i8, i8),
    42: ^check
  ]
^check:
  %zero = arith.constant 0 : i8
  %nonzero = arith.cmpi ne, %x, %zero : i8
  cf.assert %nonzero, "is zero"
  cf.cond_br %nonzero weights([9, 1]), ^sum(%x, %x : i8, i8), ^done(%zero : i8)
^sum(%a: i8, %b: i8):
  %s = arith.addi %a, %b : i8
  cf.br ^done(%s : i8)
^done(%r: i8):
  return %r : i8
}

// -----
func.func @known(%x: i32, %y: i32) -> i32 {
  %true = arith.constant true
  %two = arith.constant 2 : i32
  cf.assert %true, "never"
  cf.cond_br %true, ^switch, ^done(%x : i32)
^switch:
  cf.switch %two : i32, [default: ^done(%x : i32), 1: ^done(%two : i32), 2: ^done(%y : i32)]
^done(%r: i32):
  return %r : i32
}

// -----
// error: passes (i32) to a block that takes (f32)
func.func @f(%x: i32) {
  cf.br ^next(%x : i32)
^next(%y: f32):
  return
}
