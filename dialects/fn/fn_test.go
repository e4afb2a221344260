package fn_test

import (
	"testing"

	"github.com/kiln/kiln/internal/filetest"
)

func TestSyntax(t *testing.T) { filetest.RoundTripFiles(t, "testdata/*.mlir") }

func TestCanonicalize(t *testing.T) { filetest.Run(t, "testdata/*.mlir") }
