package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAgreesWithPlainGo(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out, 101))
	require.Contains(t, out.String(), "101x101 mat.Dense.Mul")
}
