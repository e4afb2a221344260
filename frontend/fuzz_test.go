package frontend_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/frontend"
	"github.com/kiln/kiln/ir"
)

// FuzzParse checks that any text is refused with a position, or prints in both forms as text that means the same.
func FuzzParse(f *testing.F) {
	options := frontend.ParseOptions{AllowUnregistered: true}
	generic := func(module *ir.Op) string { return string(ir.PrintOptions{Generic: true}.Append(nil, module)) }
	paths, err := filepath.Glob("../dialects/*/testdata/*.mlir")
	require.NoError(f, err)
	for _, path := range append(paths, "testdata/syntax.mlir") {
		text, err := os.ReadFile(path)
		require.NoError(f, err)
		for part := range strings.SplitSeq(string(text), "// -----") {
			f.Add(part)
			if module, err := parse(part, options); err == nil {
				f.Add(generic(module))
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		module, err := parse(text, options)
		if err != nil {
			require.IsType(t, new(ir.Error), err)
			return
		}
		want := module.String()
		for _, printed := range []string{want, generic(module)} {
			again, err := parse(printed, options)
			require.NoError(t, err)
			require.Equal(t, want, again.String())
		}
	})
}
