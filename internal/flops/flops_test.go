package flops

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const program = `
func.func @product(%a: tensor<?x?xf32>, %b: tensor<?x5xf32>) -> tensor<?x5xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %a, %c0 : tensor<?x?xf32>
  %e = tensor.empty(%m) : tensor<?x5xf32>
  %z = linalg.fill ins(%zero : f32) outs(%e : tensor<?x5xf32>) -> tensor<?x5xf32>
  %c = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x5xf32>) outs(%z : tensor<?x5xf32>) -> tensor<?x5xf32>
  %d = linalg.add ins(%c, %c : tensor<?x5xf32>, tensor<?x5xf32>) outs(%e : tensor<?x5xf32>) -> tensor<?x5xf32>
  return %d : tensor<?x5xf32>
}
func.func @repeated(%a: tensor<?x?xf32>, %b: tensor<?x5xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %c4 step %c1 {
    %r = func.call @product(%a, %b) : (tensor<?x?xf32>, tensor<?x5xf32>) -> tensor<?x5xf32>
  }
  return
}
func.func @maybe(%a: tensor<?x?xf32>, %b: tensor<?x5xf32>, %wanted: i1) {
  scf.if %wanted {
    %r = func.call @product(%a, %b) : (tensor<?x?xf32>, tensor<?x5xf32>) -> tensor<?x5xf32>
  }
  return
}
func.func @endless() {
  call @endless() : () -> ()
  call @endless() : () -> ()
  return
}`

func TestCount(t *testing.T) {
	shapes := [][]int{{3, 7}, {7, 5}}
	const product = 2*3*5*7 + 3*5
	assert.EqualValues(t, product, Count(program, "product", shapes))
	assert.EqualValues(t, 4*product, Count(program, "repeated", shapes))
	assert.Zero(t, Count(program, "maybe", append(shapes, nil)))
	assert.Zero(t, Count(program, "endless", nil))
}
