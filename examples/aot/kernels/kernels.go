// Package kernels holds kernels that are compiled ahead of time. With kiln on
// the PATH, go generate writes their objects and the Go stubs that call them.
package kernels

//go:generate kiln build scores.mlir --target avx2 -o scores_linux_amd64.syso --go kernels
//go:generate kiln build scores.mlir --target neon -o scores_linux_arm64.syso --go kernels
