package main

import (
	"image"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAgreesWithPlainGo(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out, image.Pt(5, 5), image.Pt(101, 37)))
	require.Contains(t, out.String(), "101×37: Kiln")
}
