// Package kiln compiles tensor programs to native code inside a Go process,
// without cgo, and calls them on Go slices.
//
//	module, err := kiln.Compile(source) // MLIR text
//	defer module.Close()
//	matmul, err := module.Func("matmul")
//
//	a, b := kiln.View(x, 64, 64), kiln.View(y, 64, 64) // no copy
//	results, err := matmul.Call(a, b)                  // allocates the results
//	err = matmul.CallInto(kiln.View(z, 64, 64), a, b)  // writes to the caller's
//
// Kernels are memory-safe unless compiled [WithUnchecked]: a wrong shape, an
// index out of bounds or a division by zero is an error. A [Module] and its
// functions may be used from many goroutines at once.
//
// [Build] compiles the same programs ahead of time, to objects for a C linker.
package kiln
