package transform

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

// Tiling is what [Tile] made.
type Tiling struct {
	// Loops are the loops over blocks, outermost first, and Spans the block that each is at.
	Loops []*ir.Op
	Spans []Span
	// Op does the work of one block.
	Op *ir.Op

	// operands and sizes are those of the core before it was tiled.
	operands []nest.Operand
	sizes    []ir.Size
}

// Sharing says that so many Threads share the outermost Loops, which then are one op.
type Sharing struct{ Threads, Loops int }

// Tile wraps a loop around a linalg op, or a nest, for each of the blocks:
//
//	%r = linalg.matvec ins(%a, %x) outs(%y)   =>   %r = scf.for %i = 0 to %m step 4 iter_args(%acc = %y) {
//	                                                 %n = min(4, %m - %i)
//	                                                 %t = linalg.matvec ins(%a[%i : %n, :], %x) outs(%acc[%i : %n])
//	                                                 yield insert_slice %t into %acc[%i : %n]
//	                                               }
//
// The blocks hold every step once, and [CheckBlocks] says whether they may come in that order.
// Those of a reduction pass their partial results on through the output, which a nest
// starts in the first and finishes in the last. On buffers, threads may share the first few loops.
func Tile(op *ir.Op, blocks []nest.Block, shared Sharing) (*Tiling, error) {
	return tile(op, blocks, shared, false)
}

// TileEvery is [Tile] with a loop for every block whose size is not 0, even if that runs once.
func TileEvery(op *ir.Op, blocks []nest.Block) (*Tiling, error) {
	return tile(op, blocks, Sharing{}, true)
}

func tile(op *ir.Op, blocks []nest.Block, shared Sharing, keepsLoops bool) (*Tiling, error) {
	n := nest.View(op)
	if err := CheckBlocks(n.Core.Op, blocks); err != nil {
		return nil, err
	}
	t := &Tiling{Op: op, operands: slices.Clone(n.Core.Operands), sizes: n.Sizes}
	var loops []BlockLoop
	for i, block := range blocks {
		// A sum of no terms is started and finished all the same.
		l := BlockLoop{Block: block, Total: n.Sizes[block.Loop], AtLeastOnce: n.IsFused() && block.Loop >= n.Parallel(), isKept: keepsLoops}
		if i < shared.Loops {
			l.Threads = shared.Threads
		}
		if l.Cuts() {
			loops = append(loops, l)
		}
	}
	if len(loops) == 0 {
		return t, nil
	}
	b := ir.Before(op)
	if op.Def != nest.Stages {
		n = readAwkwardInputs(n, loops)
		loops[0].unless = emptyWindows(n, loops)
	}
	first, _ := op.Destinations()
	op.ReplaceWith(t.build(b, n, loops, op.Operands()[first:][:len(op.Results())])...)
	slices.Reverse(t.Loops)
	return t, nil
}

// build creates the loops, and returns what becomes of the outputs that are tensors.
func (t *Tiling) build(b *ir.Builder, n *nest.Nest, loops []BlockLoop, tensors []*ir.Value) []*ir.Value {
	shared := 0
	for shared < len(loops) && loops[shared].Threads > 1 {
		shared++
	}
	if shared > 0 {
		loop := BuildShared(b, loops[:shared], func(b *ir.Builder, spans []Span) {
			t.Spans = append(t.Spans, spans...)
			t.build(b, n, loops[shared:], nil)
		})
		t.Loops = append(t.Loops, slices.Repeat([]*ir.Op{loop}, shared)...)
		return nil
	}
	if len(loops) > 0 {
		loop, results := loops[0].Build(b, tensors, func(b *ir.Builder, sp Span, carried []*ir.Value) []*ir.Value {
			t.Spans = append(t.Spans, sp)
			return t.build(b, n, loops[1:], carried)
		})
		t.Loops = append(t.Loops, loop)
		return results
	}
	if n.Op.Def == nest.Stages {
		part := Slice(b, n, t.Spans...)
		if len(n.Start) > 0 {
			part.First = t.isFirst(b, n)
		}
		if len(n.Finish) > 0 {
			part.Last = t.isLast(b, n)
		}
		t.Op = part.Build(b)
		return nil
	}
	for i, v := range tensors {
		n.Core.Outputs()[i].Value = v
	}
	part := Slice(b, n, t.Spans...).Core
	t.Op = part.Build(b)
	updated := slices.Clone(t.Op.Results())
	for i, whole := range tensors {
		if slice := part.Outputs()[i].Value; slice != whole {
			updated[i] = tensor.BuildInsertSlice(b, updated[i], whole, tensor.SliceOf(slice.Op()))
		}
	}
	return updated
}

// isFirst builds the condition that this block of a nest starts its reduction. Nil stands for true.
func (t *Tiling) isFirst(b *ir.Builder, n *nest.Nest) *ir.Value {
	first := n.First
	for _, sp := range t.Spans {
		if sp.Loop >= n.Parallel() {
			first = and(b, first, arith.CompareSizes(b, arith.EQ, sp.Offset, ir.StaticSize(0)))
		}
	}
	return first
}

func (t *Tiling) isLast(b *ir.Builder, n *nest.Nest) *ir.Value {
	last := n.Last
	for _, sp := range t.Spans {
		if sp.Loop >= n.Parallel() {
			end := affine.Add(b, sp.Offset, ir.StaticSize(sp.Multiple))
			last = and(b, last, arith.CompareSizes(b, arith.SGE, end, t.sizes[sp.Loop]))
		}
	}
	return last
}

func and(b *ir.Builder, earlier, condition *ir.Value) *ir.Value {
	if earlier == nil {
		return condition
	}
	return b.Value(arith.AndI, earlier, condition)
}

// level is a place among the loops of a tiling, where only some of them have begun.
type level struct {
	*ir.Builder
	rest  *ir.Op    // the next loop, or the tiled op
	spans []Span    // of the loops that have begun
	sizes []ir.Size // of all loops, within those spans
}

// levelAt returns the place where so many loops have begun. Those that threads share begin together.
func (t *Tiling) levelAt(depth int) level {
	for depth > 0 && depth < len(t.Loops) && t.Loops[depth] == t.Loops[depth-1] {
		depth++
	}
	at := level{rest: t.Op, spans: t.Spans[:depth], sizes: slices.Clone(t.sizes)}
	if depth < len(t.Loops) {
		at.rest = t.Loops[depth]
	}
	for _, sp := range at.spans {
		at.sizes[sp.Loop] = sp.Size
	}
	at.Builder = ir.Before(at.rest)
	return at
}

func (at level) slice(whole nest.Operand) nest.Operand {
	return sliceOperand(at.Builder, whole, at.spans, at.sizes)
}

// alloc returns a buffer that lives as long as the rest of the loops run.
func (at level) alloc(elem *ir.Type, shape []ir.Size) *ir.Value {
	buffer := AllocBlock(at.Builder, elem, shape)
	memref.BuildDealloc(ir.After(at.rest), ir.Root(buffer))
	return buffer
}
