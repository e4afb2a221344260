package linalg_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/internal/filetest"
	"github.com/kiln/kiln/ir"
)

// useOf returns a function that applies a named op to dynamic tensors of the ranks that it needs, or "" if the types do not suit it.
func useOf(def *ir.OpDef, ranks []int, input, output *ir.Type) string {
	var arguments, names, types []string
	for i, rank := range ranks {
		t := input
		switch {
		case i == len(ranks)-1:
			t = output
		case def.Name == "linalg.select" && i == 0:
			t = ir.I1
		case def.Name == "linalg.fill_rng_2d":
			t = []*ir.Type{ir.F64, ir.F64, ir.I32}[i]
		}
		text := t.String()
		if rank > 0 || i == len(ranks)-1 {
			text = "tensor<" + strings.Repeat("?x", rank) + text + ">"
		}
		arguments, names, types = append(arguments, fmt.Sprintf("%%a%d: %s", i, text)), append(names, fmt.Sprint("%a", i)), append(types, text)
	}
	attrs, last := "", len(ranks)-1
	if n := linalg.NumWindows(def); n > 0 {
		attrs = fmt.Sprintf("{strides = dense<[%s]> : tensor<%dxi64>, dilations = dense<[%s]> : tensor<%[2]dxi64>}", "2, 3, 4"[:3*n-2], n, "5, 6, 7"[:3*n-2])
	} else if def.AttrSpec("cast") != nil && input == ir.I8 && def.Name != "linalg.batch_reduce_matmul" { // where MLIR 22 ignores it
		attrs = "{cast = #linalg.type_fn<cast_unsigned>}"
	}
	return fmt.Sprintf("func.func @%s.%s(%s) -> %s {\n%%r = %[1]s %[5]s ins(%s : %s) outs(%s : %[4]s) -> %[4]s\nreturn %%r : %[4]s\n}\n",
		def.Name, input, strings.Join(arguments, ", "), types[last], attrs, strings.Join(names[:last], ", "), strings.Join(types[:last], ", "), names[last])
}

// Every named op has the syntax, the maps and the body that it has in MLIR.
func TestNamedOpsMatchMLIR(t *testing.T) {
	var text strings.Builder
	for _, def := range linalg.Dialect.Ops() {
		ranks := linalg.OperandRanks(def)
		if ranks == nil {
			continue
		}
		before := text.Len()
		for _, types := range [][2]*ir.Type{{ir.F32, ir.F32}, {ir.I32, ir.I32}, {ir.I1, ir.I1}, {ir.I8, ir.I32}, {ir.F16, ir.F64}, {ir.I16, ir.F32}} {
			if use := useOf(def, ranks, types[0], types[1]); isValid(use) {
				text.WriteString(use)
			}
		}
		require.Greater(t, text.Len(), before, "%s takes none of the types", def.Name)
	}
	filetest.RoundTrip(t, text.String())
	generalized := filetest.Transform(t, text.String(), "linalg-generalize-named-ops").String()
	require.Equal(t, filetest.MLIROpt(t, text.String(), "--linalg-generalize-named-ops", "--canonicalize"), filetest.MLIROpt(t, generalized, "--canonicalize"))
}
