package transform_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/transform"
)

const payload = `func.func @f(%a: tensor<7x6xi32>, %b: tensor<6x9xi32>) -> tensor<7x9xi32> {
  %one = arith.constant 1 : i32
  %empty = tensor.empty() : tensor<7x9xi32>
  %ones = linalg.fill ins(%one : i32) outs(%empty : tensor<7x9xi32>) -> tensor<7x9xi32>
  %m = linalg.matmul ins(%a, %b : tensor<7x6xi32>, tensor<6x9xi32>) outs(%ones : tensor<7x9xi32>) -> tensor<7x9xi32>
  %r = linalg.add ins(%m, %m : tensor<7x9xi32>, tensor<7x9xi32>) outs(%empty : tensor<7x9xi32>) -> tensor<7x9xi32>
  return %r : tensor<7x9xi32>
}
transform.named_sequence @__transform_main(%root: OP) {
  %all = transform.structured.match interface{LinalgOp} in %root : (OP) -> OP
  %fill, %m, %add = transform.split_handle %all : (OP) -> (OP, OP, OP)
`

// withSteps returns the program whose script goes on with some steps, from line 12. OP stands for a handle's type, and OP3 for three.
func withSteps(steps string) string {
	text := payload + steps + "\n  transform.yield\n}"
	for n := 4; n > 1; n-- {
		text = strings.ReplaceAll(text, fmt.Sprint("OP", n), "("+strings.Repeat(", OP", n)[2:]+")")
	}
	return strings.ReplaceAll(text, "OP", "!transform.any_op")
}

// outline lists the loops, and the ops that compute.
func outline(op *ir.Op) (words []string) {
	var inner []string
	for _, region := range op.Regions() {
		for child := range region.Entry().Ops() {
			inner = append(inner, outline(child)...)
		}
	}
	switch name := op.Name(); {
	case name == "scf.for" || name == "scf.forall":
		return []string{name[4:] + "(" + strings.Join(inner, " ") + ")"}
	case name == "vector.contract" || strings.HasPrefix(name, "linalg.") && name != "linalg.yield":
		return []string{name[7:]}
	}
	return inner
}

func TestSteps(t *testing.T) {
	a, b, want := kiln.Zeros[int32](7, 6), kiln.Zeros[int32](6, 9), make([]int32, 7*9)
	for i := range b.Data() {
		a.Data()[i%42], b.Data()[i] = int32(i*i%11-5), int32(i%7-3)
	}
	for i := range want {
		want[i] = 2
		for k := range 6 {
			want[i] += 2 * a.At(i/9, k) * b.At(k, i%9)
		}
	}
	for _, c := range []struct{ steps, outline string }{
		{"%t:3 = transform.structured.tile_using_for %m tile_sizes [4, 0, 4] interchange = [2, 0, 1] : (OP) -> OP3", "fill for(for(matmul)) add"},
		{"%t:3 = transform.structured.fuse %m tile_sizes [4, 4] : (OP) -> OP3", "for(for(fill matmul)) add"},
		{"%t:3 = transform.structured.fuse %m tile_sizes [4, 0, 2] : (OP) -> OP3", "fill for(for(matmul)) add"},
		{`%four = transform.param.constant 4 : i64 -> !transform.param<i64>
		  %t:2 = transform.structured.tile_using_forall %m tile_sizes [%four] : (OP, !transform.param<i64>) -> OP2
		  %u:2 = transform.structured.fuse_into_containing_op %fill into %t#1 : (OP, OP) -> OP2`, "forall(fill matmul) add"},
		{"%t:2 = transform.structured.tile_using_forall %m num_threads [6, 4] : (OP) -> OP2", "fill forall(matmul) add"},
		{"%t:4 = transform.structured.tile_reduction_using_for %m by tile_sizes = [0, 0, 4] : (OP) -> OP4", "fill fill for(generic) reduce add"},
		{"%t:4 = transform.structured.tile_reduction_using_forall %m by num_threads = [0, 0, 4] : (OP) -> OP4", "fill fill forall(matmul) reduce add"},
		{"%t:4 = transform.structured.split_reduction %m {split_factor = 3} : (OP) -> OP4", "fill fill generic generic add"},
		{`%g = transform.structured.interchange %m iterator_interchange = [2, 0, 1] : (OP) -> OP
		  %s = transform.structured.specialize %g : (OP) -> OP`, "fill matmul add"},
		{`%p = transform.structured.pack %m packed_sizes = [2, 4, 4] : (OP) -> OP
		  %k = transform.get_consumers_of_result %p[0] : (OP) -> OP
		  %q:3 = transform.structured.pack_transpose %k with_compute_op(%p) outer_perm = [1, 0] inner_perm = [1, 0] : (OP, OP) -> OP3
		  %t:2 = transform.structured.tile_using_for %q#1 tile_sizes [2] : (OP) -> OP2
		  %u:2 = transform.structured.tile_using_forall %q#2 tile_sizes [0, 8] : (OP) -> OP2`, "fill pack pack for(pack) generic forall(unpack) add"},
		{`%t:3 = transform.structured.tile_using_for %m tile_sizes [4, 0, 4] : (OP) -> OP3
		  %p:3 = transform.structured.pad %t#0 {copy_back_op = "none"} : (OP) -> OP3
		  transform.structured.vectorize %p#0 : OP
		  %l:2 = transform.loop.peel %t#1 : (OP) -> OP2`, "fill for(for(contract)) for(for(contract)) add"},
		{`%t:2 = transform.structured.tile_using_for %m tile_sizes [0, 0, 1] : (OP) -> OP2
		  transform.structured.vectorize %t#0 vector_sizes [8, 16, 1] : OP
		  transform.loop.hoist_loop_invariant_subsets %t#1 : OP
		  transform.loop.unroll %t#1 {factor = 4} : OP`, "fill contract contract contract contract for(contract) add"},
	} {
		var got string
		look := func(s *compile.Settings) {
			s.Rewrite = func(program *ir.Op) { got = strings.Join(outline(program), " ") }
		}
		module, err := kiln.Compile(withSteps(c.steps), transform.WithScript(), look)
		require.NoError(t, err, c.steps)
		assert.Equal(t, c.outline, got, c.steps)
		f, err := module.Func("f")
		require.NoError(t, err)
		result := kiln.Zeros[int32](7, 9)
		require.NoError(t, f.CallInto(result, a, b), c.steps)
		assert.Equal(t, want, result.Data(), c.steps)
	}
}

func TestMistakes(t *testing.T) {
	for steps, want := range map[string]string{
		"%g = transform.structured.generalize %m : (OP) -> OP\n%h = transform.structured.generalize %all : (OP) -> OP":                                                            `:13:6: .*uses a handle.* 'transform.structured.generalize' at .*:12:6 has consumed; the payload op is 'linalg.matmul' at .*:5:8`,
		"%t:2 = transform.structured.tile_using_forall %m tile_sizes [0, 0, 2] : (OP) -> OP2":                                                                                     `:12:8: .*loop 2 cannot be shared among threads.*'linalg.matmul' at .*:5:8`,
		"%t:2 = transform.structured.tile_using_for %m tile_sizes [2, 2] : (OP) -> OP2":                                                                                           `gives 3 handle\(s\) here, but is written with 2`,
		"%t:2 = transform.structured.tile_using_for %add tile_sizes [0, 0, 2] : (OP) -> OP2":                                                                                      `3 sizes, but it has 2 loop`,
		"%t:2 = transform.structured.tile_using_for %m tile_sizes [-2] : (OP) -> OP2":                                                                                             `size 0 must be one integer from 0`,
		"%t = transform.structured.interchange %m iterator_interchange = [0, 0, 1] : (OP) -> OP":                                                                                  `is not an order`,
		"%t:4 = transform.structured.split_reduction %m {split_factor = 4} : (OP) -> OP4":                                                                                         `static multiple of the factor 4`,
		"transform.structured.vectorize %m vector_sizes [4, 9, 6] : OP":                                                                                                           `loop 0 has 7 steps, which a vector of 4 lanes cannot hold`,
		"transform.structured.vectorize %m vector_sizes [4096, 4096, 6] : OP":                                                                                                     `more than the limit`,
		"%p:3 = transform.structured.pad %m pad_to_multiple_of [4, 4, 4] {padding_values = [1 : i32, 1 : i32]} : (OP) -> OP3":                                                     `the padding would change output 0`,
		"%t:2 = transform.structured.tile_using_for %m tile_sizes [0, 0, 2] : (OP) -> OP2\n%u:2 = transform.structured.fuse_into_containing_op %fill into %t#1 : (OP, OP) -> OP2": `a start that several steps update`,
		"%x = transform.cast %m : OP to !transform.op<\"scf.for\">":                                                                                                               `gives something else than its type`,
		"%x:2 = transform.split_handle %all : (OP) -> OP2":                                                                                                                        `has 2 result\(s\), but its handle has 3`,
		"transform.include @__transform_main failures(propagate) (%root) : (OP) -> ()":                                                                                            `from within itself`,
		"%x = transform.apply_registered_pass \"cse2\" to %root : (OP) -> OP":                                                                                                     `unknown pass 'cse2'`,
		"%x = transform.structured.hoist_pad %m by 1 loops : (OP) -> OP":                                                                                                          `:12:6: error: the transform op 'transform.structured.hoist_pad' is not supported`,
		"%x:2 = transform.structured.tile %m [4] : (OP) -> OP2":                                                                                                                   `older MLIR; in MLIR 22 it is transform.structured.tile_using_for`,
	} {
		_, err := kiln.Compile(withSteps(steps), transform.WithScript())
		require.Error(t, err, steps)
		assert.Regexp(t, want, err.Error())
	}
}
