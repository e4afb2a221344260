package filetest

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

// recorder takes the failure of a check, in place of the test.
type recorder struct {
	testing.TB
	failure string
}

func (r *recorder) Errorf(format string, args ...any) { r.failure = fmt.Sprintf(format, args...) }

func (r *recorder) FailNow() { runtime.Goexit() }

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	r.FailNow()
}

// failureOf returns the harness's complaint about a pass that would turn one body into another.
func failureOf(t *testing.T, directives, before, after string) string {
	const function = `func.func @f(%%m: memref<?xf32, strided<[?], offset: ?>>, %%i: index, %%x: f32) -> f32 { %s }`
	r, done := &recorder{TB: t}, make(chan struct{})
	first, second := Parse(t, fmt.Sprintf(function, before)), Parse(t, fmt.Sprintf(function, after))
	go func() {
		defer close(done)
		newCase("test.mlir", directives).compare(r, first, second)
	}()
	<-done
	return r.failure
}

func TestFaultyPassesAreCaught(t *testing.T) {
	const (
		same    = "return %x : f32"
		nearly  = "%e = arith.constant 1.0e-3 : f32\n %y = arith.addf %x, %e : f32\n return %y : f32"
		stores  = "memref.store %x, %m[%i] : memref<?xf32, strided<[?], offset: ?>>\n" + same
		prints  = "vector.print %x : f32\n" + same
		asserts = "%no = arith.constant false\n cf.assert %no, \"never\"\n" + same
	)
	require.Empty(t, failureOf(t, "", stores, stores))
	require.Empty(t, failureOf(t, "// tolerance: 1e-2", same, nearly))
	require.Contains(t, failureOf(t, "", same, nearly), "result 0 is")
	require.Contains(t, failureOf(t, "", stores, same), "buffer 0 at")
	require.Contains(t, failureOf(t, "", prints, same), "prints")
	require.Contains(t, failureOf(t, "", same, asserts), "never")
	require.Contains(t, failureOf(t, "", asserts, asserts), "every call of @f fails")
	require.Contains(t, failureOf(t, "// run @f: 3 => never", same, same), "expected an error")
}
