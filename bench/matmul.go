package bench

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/kiln/kiln"
)

const matmulSource = `func.func @matmul(%%a: %[1]s, %%b: %[2]s) -> %[3]s {
  %%zero = arith.constant 0.0 : f32
  %%empty = tensor.empty() : %[3]s
  %%zeros = linalg.fill ins(%%zero : f32) outs(%%empty : %[3]s) -> %[3]s
  %%c = linalg.matmul ins(%%a, %%b : %[1]s, %[2]s) outs(%%zeros : %[3]s) -> %[3]s
  return %%c : %[3]s
}
`

// MatMul returns the product of random f32 matrices of m×k and k×n elements. It is checked by plain Go.
func MatMul(m, n, k int) (Kernel, error) {
	matrix := func(rows, columns int) string { return fmt.Sprintf("tensor<%dx%dxf32>", rows, columns) }
	kernel := Kernel{Source: fmt.Sprintf(matmulSource, matrix(m, k), matrix(k, n), matrix(m, n)), Func: "matmul", Check: checkProduct}
	kernel.Name = fmt.Sprintf("matmul %dx%dx%d", m, n, k)
	random := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][]int{{m, k}, {k, n}} {
		t := kiln.Zeros[float32](shape...)
		if t.Err() != nil {
			return Kernel{}, t.Err()
		}
		data := t.Data()
		for i := range data {
			data[i] = 2*random.Float32() - 1
		}
		kernel.Args = append(kernel.Args, t)
	}
	return kernel, nil
}

// checkProduct is Freivalds' test that C = A·B: it compares C·x with A·(B·x) for
// a random x. That involves every element of C, and takes only quadratic time.
func checkProduct(args, outcome []kiln.Value) error {
	a, b, c := args[0].(*kiln.Tensor[float32]), args[1].(*kiln.Tensor[float32]), outcome[0].(*kiln.Tensor[float32])
	k, n := b.Shape()[0], b.Shape()[1]
	x, random := make([]float64, n), rand.New(rand.NewPCG(3, 4))
	for j := range x {
		x[j] = math.Copysign(1+random.Float64(), random.NormFloat64())
	}
	// Each element of C is off by at most about k roundings of a number near 1.
	tolerance := 1e-6 * float64(k) * math.Sqrt(float64(n))
	want := times(a, times(b, x))
	for i, got := range times(c, x) {
		if !(math.Abs(got-want[i]) <= tolerance) {
			return fmt.Errorf("row %d of the product is wrong", i)
		}
	}
	return nil
}

func times(matrix *kiln.Tensor[float32], x []float64) []float64 {
	y, data := make([]float64, matrix.Shape()[0]), matrix.Data()
	for i := range y {
		for j, element := range data[i*len(x):][:len(x)] {
			y[i] += float64(element) * x[j]
		}
	}
	return y
}
