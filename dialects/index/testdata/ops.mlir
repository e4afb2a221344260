// passes: canonicalize
// run @f: -7, 2
// run @f: 7, 3
func.func @f(%a: index, %b: index) -> (index, index, index, i1, i8, index, i1) {
  %floor = index.floordivs %a, %b
  %ceil = index.ceildivu %a, %b
  %two = index.constant 2
  %bits = index.sizeof
  %shifted = index.shl %bits, %two
  %less = index.cmp ult(%a, %b)
  %narrow = index.casts %a : index to i8
  %wide = index.castu %narrow : i8 to index
  %yes = index.bool.constant true
  return %floor, %ceil, %shifted, %less, %narrow, %wide, %yes : index, index, index, i1, i8, index, i1
}

// -----
// error: must convert between index and an integer
func.func @f(%x: i32) {
  %0 = index.casts %x : i32 to i64
  return
}
