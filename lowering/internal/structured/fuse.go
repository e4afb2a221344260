package structured

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/simplify"
)

// fusePass computes the elements of a tensor where they are read, so that it is never stored:
//
//	%t = linalg.generic ins(%a, %b) outs(%empty) { a + b }
//	%r = linalg.generic ins(%t) outs(%sum) { sum + t * t }
//
// becomes
//
//	%r = linalg.generic ins(%a, %b) outs(%sum) { t = a + b; sum + t * t }
//
// It is legal because tensors are values, and each element of the producer is a pure function
// of its operands' elements. Those become inputs of the consumer, through the composed maps.
// It pays unless it makes the producer's work happen several times: see [worthFusing].
var fusePass = &ir.Pass{
	Name:    "linalg-fuse-elementwise-ops",
	Summary: "Merges elementwise ops, broadcasts, transposes and fills on tensors into the generics that read them.",
	Run:     fuseElementwise,
}

// Limits on a fused op. They keep a very long chain from taking quadratic time.
const (
	maxFusedOps    = 200
	maxFusedInputs = 24
)

func fuseElementwise(module *ir.Op, _ ir.Options) error {
	if module.Find(mayFuse) == nil {
		return nil
	}
	eachGeneric(module, prepare)
	eachGeneric(module, splitAtConcat)
	if err := simplify.Canonicalize(module); err != nil {
		return err
	}
	eachGeneric(module, foldConstantOp)
	eachGeneric(module, splitDivisions)
	eachGeneric(module, moveReshapes)
	// A transposition does most good in the maps of its reader, so it goes there before it can absorb its own producer.
	eachGeneric(module, func(s linalg.Structured) { absorbProducers(s, true) })
	// A reduction now reads what the transposition read, which may be a collapsed broadcast.
	eachGeneric(module, func(s linalg.Structured) {
		if !s.IsParallel() {
			moveReshapes(s)
		}
	})
	eachGeneric(module, func(s linalg.Structured) { absorbProducers(s, false) })
	for _, concat := range module.Collect(tensor.Concat) {
		if err := joinFields(concat); err != nil {
			return err
		}
	}
	eachGeneric(module, absorbWeights)
	eachGeneric(module, transposeInProducer)
	eachGeneric(module, splitBroadcastWork)
	eachGeneric(module, dropRoundTrips)
	if err := simplify.Canonicalize(module); err != nil {
		return err
	}
	simplify.CSE(module)
	if module.Context().Remark != nil {
		eachGeneric(module, explainUnfused)
	}
	return nil
}

// explainUnfused says why each elementwise op that a generic still reads was left as it is.
func explainUnfused(consumer linalg.Structured) {
	for i, input := range consumer.Inputs {
		if producer, ok := producerOf(input); ok && isElementwise(producer) {
			if _, obstacle := worthFusing(producer, consumer, i, false); obstacle != "" {
				producer.Op.Remarkf("fusion", "is not merged into its reader at %s, because %s", consumer.Op.Loc, obstacle)
			}
		}
	}
}

// mayFuse reports whether op is a generic on tensors that this pass may have work for. A lone contraction of arguments is not.
func mayFuse(op *ir.Op) bool {
	if op.Def != linalg.Generic || len(op.Results()) == 0 {
		return false
	}
	s, _ := linalg.View(op)
	return s.IsParallel() && len(s.Inputs) > 0 || dividedLoops(s) != nil || slices.ContainsFunc(s.Inputs, func(v *ir.Value) bool { return v.Op() != nil && v.Type().IsTensor() })
}

// eachGeneric visits the generics on tensors, producers first. Visit may erase any op.
func eachGeneric(root *ir.Op, visit func(s linalg.Structured)) {
	for _, op := range root.Collect(linalg.Generic) {
		if op.Block() != nil && len(op.Results()) > 0 {
			s, _ := linalg.View(op)
			visit(s)
		}
	}
}

// absorbProducers fuses into a generic until nothing more is worth fusing.
func absorbProducers(consumer linalg.Structured, onlyFree bool) {
	for i := 0; i < len(consumer.Inputs); i++ {
		producer, ok := producerOf(consumer.Inputs[i])
		if !ok || !isElementwise(producer) {
			continue
		}
		readers, _ := worthFusing(producer, consumer, i, onlyFree)
		for _, reader := range readers {
			fuse(producer, reader)
		}
		if len(readers) > 0 {
			consumer, _ = linalg.View(consumer.Op)
			i = -1
		}
	}
}

// worthFusing returns the generics to fuse a producer into, if input i of the consumer is to be among them.
// Otherwise it says what stands in the way.
//
// A producer that only moves or widens elements is free, and goes into any reader. Any other goes
// only where each element is read once; and into several readers only if it is cheap and can go into all.
func worthFusing(producer, consumer linalg.Structured, i int, onlyFree bool) (readers []*ir.Op, obstacle string) {
	const unfit = "the merged op would be too large, or its loops would have no sizes"
	result := producer.Op.Result(0)
	work := bodyCost(producer.Body)
	if work == 0 || isQuantizedFactor(producer, consumer, i) {
		// A contraction stays one, with two operands, even if all the elements of one are alike.
		uniform := !slices.ContainsFunc(producer.Inputs, func(v *ir.Value) bool { return v.Type().IsTensor() })
		switch {
		case uniform && isFactor(consumer, i):
			return nil, "a contraction keeps both of its operands"
		case !canFuse(producer, consumer):
			return nil, unfit
		case slowsReader(producer, consumer, i):
			return nil, "its subscripts divide or run backwards, which would slow a reader that uses each element many times"
		}
		return []*ir.Op{consumer.Op}, ""
	}
	if onlyFree {
		return nil, "it computes something"
	}
	for use := range result.Uses() {
		reader, _ := linalg.View(use.Op())
		switch {
		case use.Op().Def != linalg.Generic || use.Op().Block() != producer.Op.Block() || use.Index() >= len(reader.Inputs):
			return nil, "another op needs the whole result anyway"
		case !reader.VisitsOnce(use.Index()):
			return nil, "a reader may use an element several times, and would compute it each time"
		case !canFuse(producer, reader):
			return nil, unfit
		}
		if readers = append(readers, use.Op()); len(readers) > 1 && (work > cheapCost || !savesTraffic(producer, len(readers))) {
			return nil, "it has several readers, and computing it in each costs more than storing it"
		}
	}
	return readers, ""
}

// slowsReader reports whether a producer's awkward subscript would get into a window, or into the last dimension, of an op that reads it many times.
func slowsReader(producer, consumer linalg.Structured, i int) bool {
	if consumer.VisitsOnce(i) {
		return false
	}
	for j := range producer.Inputs {
		m := producer.Maps[j].Compose(producerPoint(producer, consumer.Maps[i]))
		for dim, e := range m.Results {
			loops := 0
			for loop := range m.Dims {
				if e.Uses(ir.AffineDim, loop) {
					loops++
				}
			}
			if !nest.IsRising(e, m.Dims) && (loops > 1 || dim == len(m.Results)-1 && !consumer.IsParallel()) {
				return true
			}
		}
	}
	return false
}

// isQuantizedFactor reports whether a producer only extends small integers and subtracts a zero point, for a product of integers.
// A later pass takes the zero point out of the product, which then reads the small integers.
func isQuantizedFactor(producer, consumer linalg.Structured, i int) bool {
	difference := producer.Yielded()[0].DefinedBy(arith.SubI)
	if sum := producer.Yielded()[0].DefinedBy(arith.AddI); sum != nil && ir.ConstantOf(sum.Operand(1)) != nil {
		difference = sum // which is how a constant is subtracted
	}
	if difference == nil || bodyCost(producer.Body) != 1 || difference.Operand(0).Op() == nil || !isWidening(difference.Operand(0).Op()) {
		return false
	}
	c, _ := consumer.Contraction()
	return c.Product != nil && slices.Contains(c.Product.Operands(), consumer.Body.Arg(i)) && difference.Result(0).Type() == ir.I32
}

// isFactor reports whether an op is a contraction, and input i one of its factors.
func isFactor(s linalg.Structured, i int) bool {
	c, _ := s.Contraction()
	return slices.Contains(c.Factors, i)
}

// savesTraffic reports whether some readers move less memory by reading a producer's inputs than by reading its result.
func savesTraffic(producer linalg.Structured, readers int) bool {
	const maxReaders = 4
	large := 0
	for i := range producer.Maps {
		if producer.Body.Arg(i).IsUsed() && producer.VisitsOnce(i) {
			large++
		}
	}
	return readers <= maxReaders && readers*large < large+1+readers && !isEpilogue(producer)
}

// producerPoint returns the map from a consumer's loops to the producer's iteration that computes the element it reads.
func producerPoint(producer linalg.Structured, read *ir.AffineMap) *ir.AffineMap {
	point := make([]*ir.AffineExpr, producer.NumLoops())
	for loop := range point {
		if d := producer.OutputMap(0).Position(loop); d >= 0 {
			point[loop] = read.Results[d]
		} else {
			point[loop] = ir.ConstExpr(0)
		}
	}
	return ir.Map(read.Dims, point...)
}

// canFuse reports whether the fused op would be valid, and of a reasonable size.
func canFuse(producer, consumer linalg.Structured) bool {
	fused := linalg.Nest{Reduction: consumer.Reduction}
	var operands []*ir.Value
	ops := countOps(consumer.Body)
	for i, v := range consumer.Op.Operands() {
		if v.Op() != producer.Op || i >= len(consumer.Inputs) {
			operands, fused.Maps = append(operands, v), append(fused.Maps, consumer.Maps[i])
			continue
		}
		ops += countOps(producer.Body)
		for j, operand := range producer.Op.Operands() {
			if producer.Body.Arg(j).IsUsed() {
				operands, fused.Maps = append(operands, operand), append(fused.Maps, producer.Maps[j].Compose(producerPoint(producer, consumer.Maps[i])))
			}
		}
	}
	return ops <= maxFusedOps && len(operands) <= maxFusedInputs && fused.Fits(consumer.Op, operands)
}

// fuse replaces each input of a generic that is the producer's result. The producer goes once nothing reads it.
func fuse(producer linalg.Structured, generic *ir.Op) {
	consumer, _ := linalg.View(generic)
	if producer.Op.Block() == nil || !slices.Contains(consumer.Inputs, producer.Op.Result(0)) {
		return // it was listed twice
	}
	producer.Op.Remarkf("fusion", "is merged into its reader at %s, so its result is never stored", generic.Loc)
	list, args := editInputs(consumer), consumer.Body.Args()
	for i, input := range consumer.Inputs {
		if input.Op() == producer.Op {
			list.at = args[i].Index()
			args[i].ReplaceUses(computeElement(list, producer, producerPoint(producer, consumer.Maps[i])))
			list.remove(args[i].Index())
		}
	}
	list.commit()
}

// computeElement puts the producer's body at the start of the consumer's, and returns what it yields.
// An output that the producer reads is one more input to the consumer. The last reader takes the body itself.
func computeElement(consumer *operandList, producer linalg.Structured, point *ir.AffineMap) *ir.Value {
	b := ir.AtStart(consumer.Body, consumer.Op.Loc)
	if producer.Op.Result(0).OnlyUse() == nil {
		producer, _ = linalg.View(ir.Before(producer.Op).Clone(producer.Op, nil))
		defer producer.Op.Erase()
	}
	elements := slices.Clone(producer.Body.Args())
	for i, arg := range elements {
		if arg.IsUsed() {
			elements[i] = consumer.element(producer.Op.Operand(i), producer.Maps[i].Compose(point))
		}
	}
	replaceIndices(producer, func(b *ir.Builder, loop int) *ir.Value {
		indices := make([]ir.Size, point.Dims)
		for d := range indices {
			if point.Results[loop].Uses(ir.AffineDim, d) {
				indices[d].Value = linalg.BuildIndex(b, d)
			}
		}
		return arith.ValueOf(b, affine.BuildApply(b, point.Results[loop], indices...))
	})
	return b.Inline(producer.Body, elements...)[0]
}
