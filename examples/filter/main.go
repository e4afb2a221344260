// Filter finds the edges in a grey image of any size: a Gaussian blur, and then the
// length of the Sobel gradient. The kernel reads and writes the images' own pixels.
package main

import (
	"fmt"
	"image"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"time"

	"github.com/kiln/kiln"
)

var (
	blur   = []float32{1. / 16, 2. / 16, 1. / 16, 2. / 16, 4. / 16, 2. / 16, 1. / 16, 2. / 16, 1. / 16}
	sobelX = []float32{-1, 0, 1, -2, 0, 2, -1, 0, 1}
	sobelY = []float32{-1, -2, -1, 0, 0, 0, 1, 2, 1}
)

// margin is the number of pixels that two 3×3 windows take off each side.
const margin = 2

func compileEdges() (*kiln.Kernel, error) {
	g := kiln.NewGraph()
	filter := func(x *kiln.Node, weights []float32) *kiln.Node {
		return x.Conv(g.Const(kiln.View(weights, 1, 1, 3, 3)), kiln.ConvOptions{})
	}
	pixels := g.Input(kiln.U8, 1, 1, kiln.Dynamic, kiln.Dynamic) // one image of one channel
	smooth := filter(pixels, blur)
	dx, dy := filter(smooth, sobelX), filter(smooth, sobelY)
	return g.Compile(dx.Mul(dx).Add(dy.Mul(dy)).Sqrt().Minimum(255).Cast(kiln.U8))
}

// view presents an image's pixels as a tensor, without a copy.
func view(img *image.Gray) *kiln.Tensor[uint8] {
	return kiln.ViewStrided(img.Pix, 0, []int{1, 1, img.Rect.Dy(), img.Rect.Dx()}, []int{0, 0, img.Stride, 1})
}

func main() {
	if err := run(os.Stdout, image.Pt(640, 480), image.Pt(1920, 1080)); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, sizes ...image.Point) error {
	start := time.Now()
	findEdges, err := compileEdges()
	if err != nil {
		return err
	}
	defer findEdges.Close()
	fmt.Fprintf(out, "compiled in %v\n", time.Since(start).Round(time.Microsecond))

	for _, size := range sizes {
		picture := noisyChessboard(size)
		edges := image.NewGray(picture.Rect.Inset(margin))
		best := time.Duration(math.MaxInt64)
		for range 5 {
			start := time.Now()
			if err := findEdges.CallInto(view(edges), view(picture)); err != nil {
				return err
			}
			best = min(best, time.Since(start))
		}

		start := time.Now()
		for i, want := range plainEdges(picture) {
			if got := edges.Pix[i]; max(got, want)-min(got, want) > 1 { // either may round across a whole number
				return fmt.Errorf("pixel %d is %d, but plain Go gives %d", i, got, want)
			}
		}
		fmt.Fprintf(out, "%d×%d: Kiln %v, plain Go %v\n", size.X, size.Y, best.Round(time.Microsecond), time.Since(start).Round(time.Microsecond))
	}
	return nil
}

func plainEdges(img *image.Gray) []uint8 {
	width, height := img.Rect.Dx(), img.Rect.Dy()
	smooth := plainFilter(img.Pix, width, height, blur)
	dx, dy := plainFilter(smooth, width-2, height-2, sobelX), plainFilter(smooth, width-2, height-2, sobelY)
	edges := make([]uint8, len(dx))
	for i := range edges {
		edges[i] = uint8(min(math.Sqrt(float64(dx[i]*dx[i]+dy[i]*dy[i])), 255))
	}
	return edges
}

func plainFilter[T uint8 | float32](pixels []T, width, height int, weights []float32) []float32 {
	result := make([]float32, 0, (width-2)*(height-2))
	for y := range height - 2 {
		for x := range width - 2 {
			var sum float32
			for i := range 3 {
				for j := range 3 {
					sum += weights[3*i+j] * float32(pixels[(y+i)*width+x+j])
				}
			}
			result = append(result, sum)
		}
	}
	return result
}

func noisyChessboard(size image.Point) *image.Gray {
	random, img := rand.New(rand.NewPCG(1, 2)), image.NewGray(image.Rectangle{Max: size})
	for i := range img.Pix {
		x, y := i%size.X, i/size.X
		img.Pix[i] = uint8((x/16+y/16)%2*160 + random.IntN(64))
	}
	return img
}
