package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Each piece of Go in the manual comes from the file that is linked last before it, and so it compiles.
func TestManualQuotesRealCode(t *testing.T) {
	const docs = "../../docs"
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(docs, name))
		require.NoError(t, err)
		return string(text)
	}
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }

	var file string
	snippets := 0
	for _, match := range regexp.MustCompile("\\]\\(([^)]+\\.go)\\)|(?s)```go(.*?)```").FindAllStringSubmatch(read("extending.md"), -1) {
		if link, snippet := match[1], match[2]; link != "" {
			file = squeeze(read(link))
		} else {
			require.True(t, strings.Contains(file, squeeze(snippet)), "the linked file does not hold %s", snippet)
			snippets++
		}
	}
	require.Positive(t, snippets)
}
