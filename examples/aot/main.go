// This program calls a kernel that was compiled ahead of time. It needs no cgo,
// and its module does not depend on Kiln. On Linux:
//
//	go generate ./... && go run .
package main

import (
	"fmt"
	"log"
	"slices"

	"example.com/aot/kernels"
)

func main() {
	const rows, width, scale = 1000, 64, 0.5
	table := make([]float32, rows*width)
	for i := range table {
		table[i] = float32(i*i%1009%7 - 3)
	}
	query := table[123*width:][:width]

	scores := make([]float32, rows)
	if err := kernels.Scores(table, rows, query, scale, scores); err != nil {
		log.Fatal(err)
	}

	for row, got := range scores {
		var want float32
		for i, q := range query {
			want += table[row*width+i] * q * scale
		}
		if got != want {
			log.Fatalf("row %d scores %v, but %v in plain Go", row, got, want)
		}
	}
	fmt.Println("the best of", rows, "rows is", slices.Index(scores, slices.Max(scores)))
}
