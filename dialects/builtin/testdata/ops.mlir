// passes: canonicalize
module @named attributes {my.note = "x"} {
  func.func @there_and_back(%x: index) -> index {
    %a = builtin.unrealized_conversion_cast %x : index to i64
    %b = builtin.unrealized_conversion_cast %a : i64 to index
    return %b : index
  }
}
