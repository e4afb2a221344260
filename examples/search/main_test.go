package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAgreesWithPlainGo(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out, 1001))
	require.Contains(t, out.String(), "batch of 32: Kiln")
}
