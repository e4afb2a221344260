// This file gives the manual's pieces of Go the values that they take for granted.
package main

import (
	"context"
	"io"
	"log"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/npy"
)

const rows = 2

const source = `
!x = tensor<2x384xf32>
!w = tensor<1536x384xf32>
!y = tensor<2x1536xf32>
func.func @forward(%x: !x, %w: !w, %bias: tensor<1536xf32>) -> !y {
  %empty = tensor.empty() : !y
  %start = linalg.broadcast ins(%bias : tensor<1536xf32>) outs(%empty : !y) dimensions = [0]
  %product = call @layer(%x, %w) : (!x, !w) -> !y
  %y = linalg.add ins(%start, %product : !y, !y) outs(%empty : !y) -> !y
  return %y : !y
}
func.func @layer(%x: !x, %w: !w) -> !y {
  %zeros = arith.constant dense<0.0> : !y
  %y = linalg.contract indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]
    ins(%x, %w : !x, !w) outs(%zeros : !y) -> !y
  return %y : !y
}`

var (
	ctx     = context.Background()
	page    = io.Discard
	in, out = make([]float32, rows*384), make([]float32, rows*1536)

	x, scores = kiln.View(in, rows, 384), kiln.View(out, rows, 1536)
	w, bias   = kiln.Zeros[float32](1536, 384), kiln.Zeros[float32](1536)

	g                   = kiln.NewGraph()
	predicted, observed = g.Input(kiln.F32, 8), g.Input(kiln.F32, 8)

	err = npy.Save("weights.npy", w)
)

// check follows each statement.
func check(err error) {
	for _, err := range []error{err, g.Err()} {
		if err != nil {
			log.Panic(err)
		}
	}
}
