package vector_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/internal/filetest"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

func TestSyntax(t *testing.T) {
	filetest.RoundTripFiles(t, "testdata/run/*.mlir")
	filetest.RoundTripFiles(t, "testdata/syntax.mlir")
}

func TestErrorsAndFolds(t *testing.T) {
	filetest.Run(t, "testdata/errors.mlir")
	filetest.Run(t, "testdata/folds.mlir")
}

func TestSplatIsReadAsBroadcast(t *testing.T) {
	module := filetest.Parse(t, "func.func @f(%x: f32) { %v = vector.splat %x : vector<2x4xf32>\n return }")
	require.Contains(t, module.String(), "vector.broadcast %arg0 : f32 to vector<2x4xf32>")
}

func TestAccessMayCrossRowsButNotTheEnd(t *testing.T) {
	const text = `memref.global "private" @g : memref<2x2xi32> = dense<[[1, 2], [3, 4]]>
	func.func @main() {
		%c0 = arith.constant 0 : index
		%c1 = arith.constant 1 : index
		%m = memref.get_global @g : memref<2x2xi32>
		%v = vector.load %m[%c0, %c1] : memref<2x2xi32>, vector<3xi32>
		vector.print %v : vector<3xi32>
		return
	}`
	require.Equal(t, "( 2, 3, 4 )\n", runMain(t, filetest.Parse(t, text)))
	_, err := new(interp.Interpreter).Call(context.Background(), filetest.Parse(t, strings.ReplaceAll(text, "<3x", "<4x")).Lookup("main"))
	require.ErrorContains(t, err, "out of bounds")
}

func runMain(t *testing.T, module *ir.Op) string {
	t.Helper()
	require.NoError(t, ir.Verify(module))
	var output strings.Builder
	_, err := (&interp.Interpreter{Output: &output}).Call(context.Background(), module.Lookup("main"))
	require.NoError(t, err)
	return output.String()
}

// Each program prints the same as it is, lowered, folded, and when MLIR compiles it.
func TestPrograms(t *testing.T) {
	paths, err := filepath.Glob("testdata/run/*.mlir")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			source, err := os.ReadFile(path)
			require.NoError(t, err)
			text := string(source)
			printed := runMain(t, filetest.Parse(t, text))
			filetest.Golden(t, strings.TrimSuffix(path, ".mlir")+".golden", printed)

			lowered := filetest.Parse(t, text)
			require.NoError(t, ir.Rewrite(lowered, func(b *ir.Builder, op *ir.Op) bool {
				return ir.DialectOf(op.Name()) == vector.Dialect.Name && ir.Expand(b, op)
			}))
			require.Equal(t, printed, runMain(t, lowered))
			lowered.Walk(func(op *ir.Op) { require.True(t, isPrimitive(op), "%s", op.Name()) })

			require.Equal(t, printed, runMain(t, filetest.Transform(t, text, "inline canonicalize cse")))
			t.Run("mlir-runner", func(t *testing.T) { require.Equal(t, printed, runWithMLIR(t, text)) })
		})
	}
}

func isPrimitive(op *ir.Op) bool {
	switch op.Def {
	case vector.Load, vector.Store, vector.MaskedLoad, vector.MaskedStore:
		access, _ := vector.AccessOf(op)
		return access.Vector.Type().Rank() <= 1
	case vector.CreateMask:
		return len(op.Operands()) == 1
	}
	return ir.DialectOf(op.Name()) != vector.Dialect.Name || op.Def.Lower == nil
}

func runWithMLIR(t *testing.T, text string) string {
	const home = "/usr/lib/llvm-22/"
	const library = home + "lib/libmlir_c_runner_utils.so.22.1"
	if _, err := os.Stat(library); err != nil || strings.Contains(text, "// MLIR cannot compile") {
		t.Skip("MLIR 22's runner is not installed, or cannot compile this program")
	}
	lowered := filetest.MLIROpt(t, text, "--pass-pipeline=builtin.module(func.func(lower-vector-multi-reduction,lower-vector-mask,"+
		"convert-vector-to-scf{full-unroll}),convert-vector-to-scf,lower-affine,convert-scf-to-cf,expand-strided-metadata,convert-vector-to-llvm,"+
		"convert-to-llvm,reconcile-unrealized-casts)")
	command := exec.Command(home+"bin/mlir-runner", "-entry-point-result=void", "-shared-libs="+library)
	command.Stdin = strings.NewReader(lowered)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}
