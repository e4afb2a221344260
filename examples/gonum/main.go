// Gonum speeds up a gonum program with one line, and checks it against plain Go.
package main

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"time"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/kiln/kiln/kilnblas"
)

func main() {
	if err := run(os.Stdout, 512); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, n int) error {
	a, b := randomDense(n), randomDense(n)
	var before, after mat.Dense
	gonumTime := fastest(func() { before.Mul(a, b) })

	blas64.Use(kilnblas.Implementation{}) // all that a program needs to change

	kilnTime := fastest(func() { after.Mul(a, b) })
	if !mat.EqualApprox(&after, multiplyInGo(a, b, n), 1e-10) {
		return fmt.Errorf("the %dx%[1]d product differs from that of plain Go", n)
	}
	fmt.Fprintf(out, "%dx%[1]d mat.Dense.Mul: gonum %v, Kiln %v, %.1f times as fast\n",
		n, gonumTime.Round(time.Microsecond), kilnTime.Round(time.Microsecond), float64(gonumTime)/float64(kilnTime))
	return nil
}

func randomDense(n int) *mat.Dense {
	data := make([]float64, n*n)
	for i := range data {
		data[i] = rand.NormFloat64()
	}
	return mat.NewDense(n, n, data)
}

// fastest returns the best time of several calls, since some of the first compile a kernel.
func fastest(call func()) time.Duration {
	best := time.Hour
	for range 10 {
		start := time.Now()
		call()
		best = min(best, time.Since(start))
	}
	return best
}

func multiplyInGo(a, b *mat.Dense, n int) *mat.Dense {
	c := mat.NewDense(n, n, nil)
	for i := range n {
		sums := c.RawRowView(i)
		for k, x := range a.RawRowView(i) {
			for j, y := range b.RawRowView(k) {
				sums[j] += x * y
			}
		}
	}
	return c
}
