// passes: canonicalize
// run @f: 1
// run @f: 0 => was reached
func.func @f(%ok: i1) -> vector<2xf32> {
  cf.cond_br %ok, ^fine, ^never
^fine:
  %p = ub.poison : vector<2xf32>
  return %p : vector<2xf32>
^never:
  ub.unreachable
}
