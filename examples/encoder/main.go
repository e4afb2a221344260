// Encoder turns tokens into a sentence embedding with a transformer in the shape of
// MiniLM, with random weights. One compiled kernel serves every sequence length.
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

const epsilon = 1e-5

// compile returns the kernel from a vector of tokens to the mean of their encodings.
func (m *model) compile() (*kiln.Kernel, error) {
	g := kiln.NewGraph()
	tokens := g.Input(kiln.I32, kiln.Dynamic)
	x := g.Const(m.words).Gather(0, tokens).Add(g.Const(m.positions).Gather(0, tokens.Iota(0)))
	for _, l := range m.layers {
		x = l.afterAttention.apply(g, x.Add(m.attend(g, l, x)))
		x = l.afterFeedForward.apply(g, x.Add(l.down.apply(g, l.up.apply(g, x).GELU())))
	}
	return g.Compile(x.Mean(0))
}

func (m *model) attend(g *kiln.Graph, l layer, x *kiln.Node) *kiln.Node {
	width := m.hidden / m.heads
	heads := func(projection linear) *kiln.Node { // [head, token, width]
		return projection.apply(g, x).Reshape(-1, m.heads, width).Transpose(1, 0, 2)
	}
	scores := heads(l.query).MatMul(heads(l.key).T()).Mul(1 / math.Sqrt(float64(width)))
	mixed := scores.Softmax(-1).MatMul(heads(l.value))
	return l.output.apply(g, mixed.Transpose(1, 0, 2).Reshape(-1, m.hidden))
}

func (l linear) apply(g *kiln.Graph, x *kiln.Node) *kiln.Node {
	return x.MatMul(g.Const(l.weight).T()).Add(g.Const(l.bias))
}

func (n norm) apply(g *kiln.Graph, x *kiln.Node) *kiln.Node {
	return x.LayerNorm(g.Const(n.scale), g.Const(n.bias), epsilon)
}

func main() {
	size := config{vocabulary: 30522, maxLength: 512, depth: 6, hidden: 384, heads: 12, inner: 1536}
	if err := run(os.Stdout, size, 7, 32, 128); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, size config, lengths ...int) error {
	random := rand.New(rand.NewPCG(1, 2))
	m := randomModel(random, size)
	start := time.Now()
	encode, err := m.compile()
	if err != nil {
		return err
	}
	defer encode.Close()
	fmt.Fprintf(out, "compiled in %v\n", time.Since(start).Round(time.Microsecond))

	embedding := kiln.Zeros[float32](m.hidden)
	for _, length := range lengths {
		tokens := make([]int32, length)
		for i := range tokens {
			tokens[i] = random.Int32N(int32(m.vocabulary))
		}
		best := time.Duration(math.MaxInt64)
		for range 5 {
			start := time.Now()
			if err := encode.CallInto(embedding, kiln.View(tokens, length)); err != nil {
				return err
			}
			best = min(best, time.Since(start))
		}

		start := time.Now()
		for i, want := range m.plainEncode(tokens) {
			if got := embedding.At(i); !(math.Abs(float64(got-want)) < 1e-4) {
				return fmt.Errorf("%d tokens: element %d is %v, but plain Go gives %v", length, i, got, want)
			}
		}
		fmt.Fprintf(out, "%d tokens: Kiln %v, plain Go %v\n", length, best.Round(time.Microsecond), time.Since(start).Round(time.Microsecond))
	}
	return nil
}
