package e2e

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const modulePath = "github.com/kiln/kiln"

// mayImport says which top-level folders each may import, besides itself and
// internal. The root package is ".". A folder that is not listed may import any.
var mayImport = map[string][]string{
	"ir":        {},
	"target":    {},
	"dialects":  {"target", "ir"},
	"frontend":  {"ir", "dialects"},
	"lowering":  {"target", "ir", "dialects"},
	"isel":      {"target", "ir", "dialects", "asm"},
	"regalloc":  {"asm"},
	"asm":       {},
	"elf":       {"asm"},
	"jit":       {"asm"},
	".":         {"target", "ir", "dialects", "frontend", "lowering", "isel", "regalloc", "asm", "elf", "jit"},
	"bench":     {".", "target", "ir", "dialects", "lowering", "transform"},
	"transform": {".", "dialects", "lowering"},
	"kilnblas":  {"."},
	"npy":       {"."},
	"onnx":      {".", "ir", "frontend"},
}

// rooms are the internal packages behind the API, from the lowest up. None imports a later one, or the root.
var rooms = []string{"internal/array", "internal/compile", "internal/call", "internal/gemm", "."}

func topFolder(pkg string) string {
	folder, _, _ := strings.Cut(pkg, "/")
	return folder
}

// projectImports returns the project's packages that each of its packages
// imports on any system, apart from in tests.
func projectImports(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	err := fs.WalkDir(os.DirFS(".."), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join("..", path), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		pkg := filepath.ToSlash(filepath.Dir(path))
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if rest, ok := strings.CutPrefix(imported, modulePath); ok {
				imports[pkg] = append(imports[pkg], filepath.ToSlash(filepath.Join(".", rest)))
			}
		}
		return nil
	})
	require.NoError(t, err)
	return imports
}

// An internal package must not be a way round the table: what it imports has
// to lie below whoever imports it.
func TestImportsFollowTheLayers(t *testing.T) {
	imports := projectImports(t)
	require.NotEmpty(t, imports["jit"])
	for pkg := range imports {
		allowed, restricted := mayImport[topFolder(pkg)]
		if !restricted {
			continue
		}
		below := slices.Clone(allowed)
		for _, folder := range allowed {
			below = append(below, mayImport[folder]...)
		}
		var check func(importer string, allowed []string)
		check = func(importer string, allowed []string) {
			for _, imported := range imports[importer] {
				if folder := topFolder(imported); folder == "internal" {
					check(imported, below)
				} else if folder != topFolder(pkg) {
					assert.Contains(t, allowed, folder, "%s imports %s, on behalf of %s", importer, imported, pkg)
				}
			}
		}
		check(pkg, allowed)
	}
}

func TestRoomsHaveNoWayBackUp(t *testing.T) {
	imports := projectImports(t)
	for i, room := range rooms {
		require.NotEmpty(t, imports[room], room)
		for _, above := range rooms[i+1:] {
			assert.NotContains(t, imports[room], above, room)
		}
	}
}

func TestLibraryLinksFewDependencies(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("go is not installed")
	}
	list := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "..")
	list.Stderr = os.Stderr
	out, err := list.Output()
	require.NoError(t, err)
	allowed := []string{modulePath, "golang.org/x/sys", "golang.org/x/text", "github.com/agnivade/levenshtein", "github.com/klauspost/cpuid/v2"}
	require.Contains(t, string(out), modulePath)
	assert.Subset(t, allowed, strings.Fields(string(out)))
}
