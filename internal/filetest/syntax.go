package filetest

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/ir"
)

// RoundTripFiles applies [RoundTrip] to each case of the files that match the pattern.
// A case with an error directive must be rejected instead.
func RoundTripFiles(t *testing.T, pattern string) {
	t.Helper()
	forEachFile(t, pattern, func(t *testing.T, _ string, cases []testCase) {
		for _, c := range cases {
			if want := c.directive("error"); want != "" {
				_, err := parse(c.name, c.text)
				requireError(t, err, want)
			} else {
				RoundTrip(t, c.text)
			}
		}
	})
}

// RoundTrip checks that the module in text is the same after it is printed and parsed, in
// the custom and the generic form. If mlir-opt is installed, a subtest checks that it reads
// both as it reads the text, and that Kiln reads what it prints.
func RoundTrip(t *testing.T, text string) {
	t.Helper()
	module := Parse(t, text)
	custom, generic := module.String(), string(ir.PrintOptions{Generic: true}.Append(nil, module))
	require.Equal(t, custom, Parse(t, custom).String())
	require.Equal(t, custom, Parse(t, generic).String())
	t.Run("mlir-opt", func(t *testing.T) {
		want := MLIROpt(t, text)
		require.Equal(t, want, MLIROpt(t, custom))
		require.Equal(t, want, MLIROpt(t, generic))
		require.Equal(t, want, MLIROpt(t, Parse(t, want).String()))
		require.Equal(t, want, MLIROpt(t, Parse(t, MLIROpt(t, text, "--mlir-print-op-generic")).String()))
	})
}

// MLIROpt returns what MLIR 22's mlir-opt makes of text. It skips the test if that is not installed.
func MLIROpt(t testing.TB, text string, flags ...string) string {
	t.Helper()
	for _, name := range [...]string{"mlir-opt-22", "/usr/lib/llvm-22/bin/mlir-opt"} {
		if path, err := exec.LookPath(name); err == nil {
			var complaints strings.Builder
			command := exec.Command(path, flags...)
			command.Stdin, command.Stderr = strings.NewReader(text), &complaints
			output, err := command.Output()
			require.NoError(t, err, "mlir-opt says:\n%s", &complaints)
			return string(output)
		}
	}
	t.Skip("mlir-opt of MLIR 22 is not installed")
	return ""
}
