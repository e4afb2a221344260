package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReferenceIsCurrent(t *testing.T) {
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	if strings.ReplaceAll(string(written), "\r\n", "\n") != reference(registry()) {
		t.Fatal("docs/ops.md is out of date: run go generate ./internal/opsdoc")
	}
}

func TestTablesAreCurrent(t *testing.T) {
	for path, refresh := range partlyGenerated {
		written, err := os.ReadFile(path)
		require.NoError(t, err)
		page := strings.ReplaceAll(string(written), "\r\n", "\n")
		assert.True(t, page == refresh(page), "%s is out of date: run go generate ./internal/opsdoc", path)
	}
}

func TestEveryOpHasASummary(t *testing.T) {
	for _, d := range registry().Dialects() {
		for _, def := range d.Ops() {
			assert.NotEmpty(t, def.Summary, def.Name)
		}
	}
}
