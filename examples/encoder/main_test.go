package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAgreesWithPlainGo(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out, config{vocabulary: 50, maxLength: 40, depth: 2, hidden: 24, heads: 3, inner: 40}, 1, 7, 40))
	require.Contains(t, out.String(), "40 tokens: Kiln")
}
