package kilnblas

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/mat"
)

func randomDense(rows, cols int) *mat.Dense {
	random, data := rand.New(rand.NewPCG(1, uint64(rows))), make([]float64, rows*cols)
	for i := range data {
		data[i] = random.NormFloat64()
	}
	return mat.NewDense(rows, cols, data)
}

// compare times an operation on gonum's BLAS and on Kiln's. They take short
// turns and the best turn of each counts, so that other work disturbs both alike.
func compare(b *testing.B, name string, operation func()) {
	b.Run(name, func(b *testing.B) {
		needNativeCode(b)
		defer blas64.Use(blas64.Implementation())
		turn := func(impl blas.Float64, calls int) float64 {
			blas64.Use(impl)
			start := time.Now()
			for range calls {
				operation()
			}
			return float64(time.Since(start)) / float64(calls)
		}
		calls := 1
		for turn(gonum.Implementation{}, calls)*float64(calls) < float64(time.Millisecond) {
			calls *= 2
		}
		for start := time.Now(); time.Since(start) < 100*time.Millisecond; {
			turn(Implementation{}, calls)
		}
		theirs, ours := turn(gonum.Implementation{}, calls), turn(Implementation{}, calls)
		for b.Loop() {
			theirs, ours = min(theirs, turn(gonum.Implementation{}, calls)), min(ours, turn(Implementation{}, calls))
		}
		b.ReportMetric(ours, "ns/op")
		b.ReportMetric(theirs, "gonum-ns/op")
		b.ReportMetric(theirs/ours, "speedup")
	})
}

func BenchmarkDenseMul(b *testing.B) {
	for _, n := range []int{2, 3, 4, 5, 7, 8, 16, 33, 64, 128, 256, 512, 1024} {
		x, y, z := randomDense(n, n), randomDense(n, n), randomDense(n, n)
		compare(b, fmt.Sprint(n), func() { z.Mul(x, y) })
	}
}

func BenchmarkDenseMulTransposed(b *testing.B) {
	for _, n := range []int{2, 3, 4, 8, 16, 64, 512} {
		x, y, z := randomDense(n, n), randomDense(n, n), randomDense(n, n)
		xt, yt := x.T(), y.T()
		compare(b, fmt.Sprint("ATB/", n), func() { z.Mul(xt, y) })
		compare(b, fmt.Sprint("ABT/", n), func() { z.Mul(x, yt) })
		compare(b, fmt.Sprint("ATBT/", n), func() { z.Mul(xt, yt) })
	}
}

func BenchmarkDenseMulOblong(b *testing.B) {
	for _, s := range [][3]int{{1, 1, 4096}, {1, 512, 512}, {512, 1, 512}, {3, 512, 512}, {512, 3, 512}, {8, 512, 512}, {512, 512, 1}, {3, 3, 4096}, {8, 8, 4096}, {4096, 3, 3}, {3, 4096, 3}} {
		m, n, k := s[0], s[1], s[2]
		x, y, z := randomDense(m, k), randomDense(k, n), randomDense(m, n)
		xt, yt := randomDense(k, m).T(), randomDense(n, k).T()
		name := fmt.Sprintf("%dx%dx%d", m, n, k)
		compare(b, "AB/"+name, func() { z.Mul(x, y) })
		compare(b, "ATB/"+name, func() { z.Mul(xt, y) })
		compare(b, "ABT/"+name, func() { z.Mul(x, yt) })
	}
}

func BenchmarkMulVec(b *testing.B) {
	for _, s := range [][2]int{{16, 16}, {64, 64}, {65, 65}, {128, 128}, {256, 256}, {2048, 2048}, {4096, 3}, {3, 4096}, {1024, 8}, {8, 1024}, {1024, 32}, {32, 1024}} {
		m, n := s[0], s[1]
		a, at, x, y := randomDense(m, n), randomDense(n, m).T(), randomDense(1, n).RowView(0), mat.NewVecDense(m, nil)
		compare(b, fmt.Sprintf("A/%dx%d", m, n), func() { y.MulVec(a, x) })
		compare(b, fmt.Sprintf("AT/%dx%d", m, n), func() { y.MulVec(at, x) })
	}
}

// The factorizations call Gemm and Gemv on parts of one matrix, of ever new shapes.
func BenchmarkFactorize(b *testing.B) {
	for _, n := range []int{16, 100, 500} {
		var lu mat.LU
		var qr mat.QR
		a := randomDense(n, n)
		compare(b, fmt.Sprint("LU/", n), func() { lu.Factorize(a) })
		compare(b, fmt.Sprint("QR/", n), func() { qr.Factorize(a) })
	}
}
