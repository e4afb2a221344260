// Search finds, for each of a few queries, the nearest of 100,000 embeddings by cosine similarity.
package main

import (
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"time"

	"github.com/kiln/kiln"
)

const dims = 384

// compileSearch returns the kernel from embeddings and queries to each query's nearest
// embedding and their similarity. The embeddings are an input, and not a constant,
// so the kernel reads the caller's slice in place and the collection can grow.
func compileSearch() (*kiln.Kernel, error) {
	g := kiln.NewGraph()
	embeddings := g.Input(kiln.F32, kiln.Dynamic, dims) // each of length 1
	queries := g.Input(kiln.F32, kiln.Dynamic, dims)

	scores := queries.MatMul(embeddings.T())
	lengths := queries.Mul(queries).Sum(-1).Sqrt()
	return g.Compile(kiln.Tuple{scores.ArgMax(-1), scores.Max(-1).Div(lengths)})
}

func main() {
	if err := run(os.Stdout, 100_000); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, count int) error {
	start := time.Now()
	search, err := compileSearch()
	if err != nil {
		return err
	}
	defer search.Close()
	fmt.Fprintf(out, "compiled in %v\n", time.Since(start).Round(time.Microsecond))

	random := rand.New(rand.NewPCG(1, 2))
	embeddings := randomVectors(random, count, 1)
	for _, batch := range []int{1, 32} {
		queries := randomVectors(random, batch, 3)
		nearest, similarity := make([]int64, batch), make([]float32, batch)
		best := time.Duration(math.MaxInt64)
		for range 5 {
			start := time.Now()
			err := search.CallInto(kiln.View(nearest, batch), kiln.View(similarity, batch),
				kiln.View(embeddings, count, dims), kiln.View(queries, batch, dims))
			if err != nil {
				return err
			}
			best = min(best, time.Since(start))
		}

		start := time.Now()
		for q := range batch {
			index, cosine := plainSearch(embeddings, queries[q*dims:][:dims])
			if nearest[q] != int64(index) || !(math.Abs(float64(similarity[q]-cosine)) < 1e-5) {
				return fmt.Errorf("query %d: Kiln finds %d (%v), but plain Go %d (%v)", q, nearest[q], similarity[q], index, cosine)
			}
		}
		fmt.Fprintf(out, "%d embeddings, batch of %d: Kiln %v, plain Go %v\n",
			count, batch, best.Round(time.Microsecond), time.Since(start).Round(time.Microsecond))
	}
	return nil
}

func plainSearch(embeddings, query []float32) (nearest int, cosine float32) {
	best := float32(math.Inf(-1))
	for i := range len(embeddings) / dims {
		if score := dot(embeddings[i*dims:][:dims], query); score > best {
			nearest, best = i, score
		}
	}
	return nearest, best / norm(query)
}

func dot(x, y []float32) (sum float32) {
	for i := range x {
		sum += x[i] * y[i]
	}
	return sum
}

func norm(x []float32) float32 { return float32(math.Sqrt(float64(dot(x, x)))) }

func randomVectors(random *rand.Rand, count int, length float32) []float32 {
	data := make([]float32, count*dims)
	for i := range count {
		vector := data[i*dims:][:dims]
		for j := range vector {
			vector[j] = random.Float32() - 0.5
		}
		scale := length / norm(vector)
		for j := range vector {
			vector[j] *= scale
		}
	}
	return data
}
