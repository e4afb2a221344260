package structured

import (
	"math"
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
)

// blocksPass writes out the short sums of bytes that a product with a scale for each block has within it:
//
//	d[b, n] = sum over k of x[b, k] * w[b, k, n];  y[n] = sum over b of d[b, n] * scale[b, n]
//	  =>   y[n] = sum over b of (least * sum of x[b] + dot(x0[b], w0[b, n]) + dot(x1[b], w1[b, n]) + …) * scale[b, n]
//
// No sum of a block is then stored. The constant w is kept less its least element, in words of four bytes, or of eight
// half bytes if its range allows. Integers wrap around, so this has the same bits.
var blocksPass = &ir.Pass{
	Name:    "unroll-block-sums",
	Summary: "Merges short sums of products of bytes and a constant into the reduction that reads them, and packs the constant into words.",
	Run: func(module *ir.Op, _ ir.Options) error {
		eachGeneric(module, func(s linalg.Structured) {
			if block, ok := findBlockSum(s); ok {
				s.Op.Remarkf("fusion", "is written out in its reader, on a constant of %d bits", 8/block.perByte)
				block.unroll()
			}
		})
		return nil
	},
}

const (
	wordBytes = 4
	// longestBlock bounds the operands that a block becomes.
	longestBlock = 128
)

// A blockSum is a sum of products of signed bytes, whose last loop is its one short reduction.
type blockSum struct {
	linalg.Structured
	reader   *ir.Op
	x, w     int // its inputs
	weights  *ir.DenseAttr
	terms    int64
	least    int8
	perByte  int64 // how many of the weights share one
	unsigned int   // the operand that the CPU's dot product takes as such, or [nest.None]
	// inHalves says that each half of a byte is multiplied apart, lest the CPU's dot product saturate.
	inHalves bool
}

func findBlockSum(s linalg.Structured) (b blockSum, ok bool) {
	k, use := s.NumLoops()-1, s.Op.Result(0).OnlyUse()
	c, _ := s.Contraction()
	if c.Product == nil || len(s.Inputs) != 2 || slices.Index(s.Reduction, true) != k || use == nil || use.Op().Def != linalg.Generic {
		return b, false
	}
	b = blockSum{Structured: s, reader: use.Op(), w: 1, terms: s.StaticSize(k), perByte: 1, unsigned: 1}
	if ir.ConstantOf(s.Inputs[0]) != nil {
		b.x, b.w = 1, 0
	}
	b.weights, _ = ir.ConstantOf(s.Inputs[b.w]).(*ir.DenseAttr)
	if b.weights == nil || !b.weights.HasData() || b.weights.IsSplat() || !b.multipliesBytes(c.Product) || !b.isReadByReduction(use) {
		return b, false
	}
	cpu := config.Of(s.Op).Target
	dot, hasDot := cpu.Dot(8)
	if !hasDot && !cpu.HasSmallDot() {
		return b, false
	}
	var greatest int8
	b.least, greatest = b.weights.ByteRange()
	span := int(greatest) - int(b.least)
	if span < 1<<4 && b.terms%(2*wordBytes) == 0 {
		b.perByte = 2
	}
	if hasDot && !dot.FirstUnsigned {
		if b.unsigned = nest.None; b.perByte == 1 {
			b.least = 0
		}
	}
	b.inHalves = !hasDot && span > math.MaxInt8
	return b, true
}

func (b blockSum) multipliesBytes(product *ir.Op) bool {
	k := b.NumLoops() - 1
	for i, arg := range b.Body.Args()[:2] {
		extends := func(v *ir.Value) bool { return v.DefinedBy(arith.ExtSI) != nil && v.Op().Operand(0) == arg }
		if _, isPlain := b.Maps[i].Projection(); !isPlain || arg.Type() != ir.I8 || b.Maps[i].Position(k) < 0 || !slices.ContainsFunc(product.Operands(), extends) {
			return false
		}
	}
	isShort := b.terms > 0 && b.terms <= longestBlock && b.terms%wordBytes == 0
	return isShort && product.Result(0).Type() == ir.I32 && b.OutputMap(0).Equal(ir.Map(k+1, ir.IdentityMap(k).Results...)) && startsFromZero(b.Outputs[0])
}

func (b blockSum) isReadByReduction(use *ir.Use) bool {
	reader, _ := linalg.View(b.reader)
	return !reader.IsParallel() && use.Index() < len(reader.Inputs) && reader.Maps[use.Index()].IsPermutation() && b.reader.Block() == b.Op.Block()
}

// at returns the map of an input over the parallel loops, with a constant in place of the reduction, or with nothing.
func (b blockSum) at(input int, step ...*ir.AffineExpr) *ir.AffineMap {
	k, subscripts := b.NumLoops()-1, b.Maps[input].Results
	dim := b.Maps[input].Position(k)
	return ir.Map(k, slices.Concat(subscripts[:dim], step, subscripts[dim+1:])...)
}

func (b blockSum) unroll() {
	at, k := ir.Before(b.Op), b.NumLoops()-1
	words, offsets := b.prepareBytes(at)
	inputs, maps := []*ir.Value{offsets}, []*ir.AffineMap{b.at(b.x)}
	for word := range b.terms / wordBytes {
		inputs, maps = append(inputs, words), append(maps, b.at(b.x, ir.ConstExpr(word)))
	}
	for _, constant := range b.packWeights() {
		inputs, maps = append(inputs, arith.BuildConstant(at, constant)), append(maps, b.at(b.w))
	}
	loops := linalg.Nest{Maps: append(maps, ir.IdentityMap(k)), Reduction: make([]bool, k)}
	unrolled := linalg.BuildGeneric(at, inputs, b.Outputs, loops, func(in *ir.Builder, elements []*ir.Value) []*ir.Value {
		sum, xs := elements[0], elements[1:1+b.terms/wordBytes]
		half := func(w *ir.Value, which int) *ir.Value {
			return in.Value(arith.AndI, in.Value(arith.ShRUI, w, arith.Int(in, ir.I32, int64(4*which))), arith.Int(in, ir.I32, 0x0F0F0F0F))
		}
		dot := func(x, w, sum *ir.Value) *ir.Value {
			sum = nest.BuildDot(in, x, w, sum, wordBytes, b.unsigned)
			if config.Of(b.Op).Target.HasSmallDot() {
				sum.Op().SetAttr(nest.Small, ir.UnitAttr{})
			}
			return sum
		}
		// Where nothing saturates, and no other row would share the shifts, high halves are multiplied as they lie. Their sum is shifted once.
		leavesHigh := b.perByte == 2 && b.VisitsOnce(b.w) && b.unsigned != nest.None && !config.Of(b.Op).Target.HasSmallDot()
		sixteens := arith.Int(in, ir.I32, 0)
		for i, x := range xs {
			switch w := elements[1+len(xs)+i/int(b.perByte)]; {
			case leavesHigh && i%2 == 1:
				sixteens = dot(x, in.Value(arith.AndI, w, arith.Int(in, ir.I32, -0x0F0F0F10)), sixteens)
			case b.perByte == 2:
				sum = dot(x, half(w, i%2), sum)
			case b.inHalves:
				sum, sixteens = dot(x, half(w, 0), sum), dot(x, half(w, 1), sixteens)
			default:
				sum = dot(x, w, sum)
			}
		}
		if b.inHalves {
			sum = in.Value(arith.AddI, sum, in.Value(arith.ShLI, sixteens, arith.Int(in, ir.I32, 4)))
		} else if leavesHigh {
			sum = in.Value(arith.AddI, sum, in.Value(arith.ShRSI, sixteens, arith.Int(in, ir.I32, 4)))
		}
		return []*ir.Value{sum}
	})
	b.Op.ReplaceWith(unrolled.Results()...)
	producer, _ := linalg.View(unrolled)
	fuse(producer, b.reader)
}

// prepareBytes returns x in words, and the sum of each of its blocks times the least weight.
func (b blockSum) prepareBytes(at *ir.Builder) (words, offsets *ir.Value) {
	x := b.Inputs[b.x]
	sizes, rank, dim := tensor.Sizes(at, x), x.Type().Rank(), b.Maps[b.x].Position(b.NumLoops()-1)
	all := ir.IdentityMap(rank)

	joining := linalg.Nest{Reduction: make([]bool, rank)}
	for member := range int64(wordBytes) {
		subscripts := slices.Clone(all.Results)
		subscripts[dim] = subscripts[dim].Times(wordBytes).Plus(member)
		joining.Maps = append(joining.Maps, ir.Map(rank, subscripts...))
	}
	joining.Maps, sizes[dim] = append(joining.Maps, all), ir.StaticSize(b.terms/wordBytes)
	words = linalg.BuildGeneric(at, slices.Repeat([]*ir.Value{x}, wordBytes), []*ir.Value{tensor.BuildEmpty(at, ir.I32, sizes...)}, joining,
		func(in *ir.Builder, bytes []*ir.Value) []*ir.Value {
			return []*ir.Value{nest.BuildWord(in, false, bytes[:wordBytes]...)}
		}).Result(0)

	summing := linalg.Nest{Maps: []*ir.AffineMap{all, ir.Map(rank, slices.Delete(slices.Clone(all.Results), dim, dim+1)...)}, Reduction: make([]bool, rank)}
	summing.Reduction[dim] = true
	zeros := linalg.BuildUniform(at, arith.Int(at, ir.I32, 0), tensor.BuildEmpty(at, ir.I32, slices.Delete(sizes, dim, dim+1)...))
	offsets = linalg.BuildGeneric(at, []*ir.Value{x}, []*ir.Value{zeros}, summing, func(in *ir.Builder, elements []*ir.Value) []*ir.Value {
		term := in.Value(arith.MulI, arith.Convert(in, elements[0], ir.I32, false), arith.Int(in, ir.I32, int64(b.least)))
		return []*ir.Value{in.Value(arith.AddI, elements[1], term)}
	}).Result(0)
	return words, offsets
}

// packWeights returns a constant for each word of a block. If bytes are shared, their low halves hold its first four terms.
func (b blockSum) packWeights() (words []*ir.DenseAttr) {
	shape, dim := b.weights.Type().Shape(), b.Maps[b.w].Position(b.NumLoops()-1)
	t := ir.TensorType(ir.I32, slices.Concat(shape[:dim], shape[dim+1:])...)
	stride, perWord := ir.TensorType(ir.I8, shape[dim+1:]...).NumElements(), wordBytes*b.perByte
	b.weights.Read(func(elements []byte) {
		for first := int64(0); first < b.terms; first += perWord {
			data := make([]byte, wordBytes*t.NumElements())
			for outer := range t.NumElements() / stride {
				for k := range perWord {
					to := data[outer*stride*wordBytes+k%wordBytes:]
					for inner, element := range elements[(outer*b.terms+first+k)*stride:][:stride] {
						to[inner*wordBytes] |= (element - byte(b.least)) << (k / wordBytes * 4 & 7)
					}
				}
			}
			words = append(words, ir.Dense(t, data))
		}
	})
	return words
}
