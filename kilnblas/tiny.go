package kilnblas

import (
	"unsafe"

	"gonum.org/v1/gonum/blas"

	"github.com/kiln/kiln"
)

// gemm2 is gemm for 2×2 matrices, whose product takes less time than finding a kernel does.
func gemm2[T kiln.Float](tA, tB blas.Transpose, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int) bool {
	if alpha == 0 || min(lda, ldb, ldc) < 2 || lda > len(a)-2 || ldb > len(b)-2 || ldc > len(c)-2 {
		return false
	}
	if a, b, c = a[:lda+2], b[:ldb+2], c[:ldc+2]; overlap(c, a) || overlap(c, b) {
		return false
	}
	a00, a01, a10, a11 := a[0], a[1], a[lda], a[lda+1]
	if tA != blas.NoTrans {
		a01, a10 = a10, a01
	}
	b00, b01, b10, b11 := b[0], b[1], b[ldb], b[ldb+1]
	if tB != blas.NoTrans {
		b01, b10 = b10, b01
	}
	var c00, c01, c10, c11 T
	if beta != 0 {
		c00, c01, c10, c11 = beta*c[0], beta*c[1], beta*c[ldc], beta*c[ldc+1]
	}
	c[0], c[1] = c00+alpha*(a00*b00+a01*b10), c01+alpha*(a00*b01+a01*b11)
	c[ldc], c[ldc+1] = c10+alpha*(a10*b00+a11*b10), c11+alpha*(a10*b01+a11*b11)
	return true
}

// overlap reports whether two slices that are not empty share an element.
func overlap[T kiln.Float](x, y []T) bool {
	return uintptr(unsafe.Pointer(&x[0])) <= uintptr(unsafe.Pointer(&y[len(y)-1])) &&
		uintptr(unsafe.Pointer(&y[0])) <= uintptr(unsafe.Pointer(&x[len(x)-1]))
}
