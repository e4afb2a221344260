package nest

import (
	"slices"

	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
)

// fuseRows runs a chain of nests a few rows at a time. For a softmax:
//
//	max(%x, %m); exp(%x, %m, %e); sum(%e, %s); div(%e, %s, %y)
//	  =>   for %rows { max; exp; sum; div }    with %m, %e and %s only as large as %rows
//
// The input then comes from memory once, and the rest stays in cache. The same
// chain between two matmuls is attention, whose scores so never exist in full.
// It is legal when, in every buffer that two of the nests share, the same dimensions hold the rows.
func fuseRows(module *ir.Op, _ ir.Options) error {
	ops := nestOps(module)
	if len(ops) < 2 {
		return nil
	}
	var pending ir.Table[*ir.Op, *nest]
	for _, op := range ops {
		n, err := readNest(ir.Before(op), op)
		if err != nil {
			return err
		}
		if n.plan == nil && !slices.ContainsFunc(n.stages[n.core].operands, operand.hasWindow) {
			pending.Set(op, n)
		}
	}
	for _, op := range ops {
		if n := pending.Get(op); n != nil {
			if c := gatherChain(n, &pending); len(c.links) > 1 && c.emit(config.Of(op)) {
				for _, l := range c.links {
					pending.Set(l.op, nil)
				}
			}
		}
	}
	return nil
}

// chain is a run of nests with some loops in common, the row loops.
type chain struct{ links []link }

// link is one nest of a chain. Rows gives its loop for each of the chain's row loops.
type link struct {
	*nest
	rows []int
}

// maxLinks keeps the search for a chain linear.
const maxLinks = 16

func gatherChain(first *nest, pending *ir.Table[*ir.Op, *nest]) chain {
	c := chain{[]link{{first, nil}}}
	for loop := range first.parallel() {
		c.links[0].rows = append(c.links[0].rows, loop)
	}
	own := accessesOf(first.op)
	for op, left := first.op.Next(), searchWindow; op != nil && left > 0 && len(c.links) < maxLinks; op, left = op.Next(), left-1 {
		touched := accessesOf(op)
		if !anyConflict(touched, own) {
			continue
		}
		n := pending.Get(op)
		if n == nil || !c.add(n) {
			break
		}
		own = append(own, touched...)
	}
	return c
}

// add appends a nest if some of the row loops carry over to it, and gives up the others.
func (c *chain) add(n *nest) bool {
	grown := chain{make([]link, len(c.links)+1)}
	for i, l := range c.links {
		grown.links[i].nest = l.nest
	}
	grown.links[len(c.links)].nest = n
	for row := range c.links[0].rows {
		loop := c.loopIn(n, row)
		if loop < 0 || !c.carries(n, row, loop) {
			continue
		}
		for i, l := range c.links {
			grown.links[i].rows = append(grown.links[i].rows, l.rows[row])
		}
		grown.links[len(c.links)].rows = append(grown.links[len(c.links)].rows, loop)
	}
	if len(grown.links[0].rows) == 0 || slices.ContainsFunc(grown.links, link.losesReuse) {
		return false
	}
	*c = grown
	return true
}

// operands visits the buffers that the nest's stages touch.
func (n *nest) operands(yield func(operand, bool) bool) {
	for _, s := range n.stages {
		for i, o := range s.operands {
			if s.touches(i) && !yield(o, i >= s.inputs) {
				return
			}
		}
	}
}

// loopIn returns the parallel loop with which n walks over the given rows of a buffer that the chain writes, or -1.
func (c *chain) loopIn(n *nest, row int) int {
	for _, l := range c.links {
		for x, written := range l.operands {
			dim := x.index.Position(l.rows[row])
			for y := range n.operands {
				if written && dim >= 0 && y.value == x.value {
					if loop, ok := y.index.Results[dim].AsDim(); ok && loop < n.parallel() {
						return loop
					}
					return -1
				}
			}
		}
	}
	return -1
}

// carries reports whether n may take turns with the chain over one row loop, and would still read whole cache lines.
func (c *chain) carries(n *nest, row, loop int) bool {
	for _, l := range c.links {
		agree := func(x, y operand) bool {
			dim := x.index.Position(l.rows[row])
			return dim >= 0 && dim == y.index.Position(loop)
		}
		for _, s := range l.stages {
			if slices.ContainsFunc(n.stages, func(t stage) bool { return !interleaves(s, t, agree) }) || l.splitsLines(l.rows[row]) {
				return false
			}
		}
	}
	return !n.splitsLines(loop)
}

// splitsLines reports whether the loop is innermost in a buffer of the nest that all its other loops move through.
func (n *nest) splitsLines(loop int) bool {
	for o := range n.operands {
		strides := o.strides(len(n.sizes))
		if len(strides) > 1 && strides[loop] == 1 && !slices.Contains(strides, 0) {
			return true
		}
	}
	return false
}

// assumedLength stands in for a dynamic size when rows are counted out.
const assumedLength = 512

// bytes returns how much of an operand the link touches, with the given loops standing still.
func (l link) bytes(o operand, still []int) float64 {
	bytes := float64(o.value.Type().Elem().Bytes())
	for loop, size := range l.sizes {
		if o.index.UsesDim(loop) && !slices.Contains(still, loop) {
			if size.IsStatic() {
				bytes *= float64(size.Const)
			} else {
				bytes *= assumedLength
			}
		}
	}
	return bytes
}

// multiplies reports whether the nest is a product of matrices: a reduction of two inputs that are each read many times.
func (n *nest) multiplies() bool {
	core, reused := n.stages[n.core], 0
	for i, o := range core.operands[:core.inputs] {
		var parallel, reductions int
		for loop := range n.sizes {
			if o.index.UsesDim(loop) && loop < n.parallel() {
				parallel++
			} else if o.index.UsesDim(loop) {
				reductions++
			}
		}
		if core.touches(i) && reductions > 0 && parallel > 0 && parallel < n.parallel() {
			reused++
		}
	}
	return reused >= 2
}

// shared returns the input of a matrix product that every row reads all of: the weights, or attention's keys.
func (l link) shared() (operand, bool) {
	core, inner := l.stages[l.core], l.rows[len(l.rows)-1]
	for i, o := range core.operands[:core.inputs] {
		if core.touches(i) && !o.index.UsesDim(inner) && l.multiplies() {
			return o, true
		}
	}
	return operand{}, false
}

// losesReuse reports whether the link is a matmul that reads more again for each block of rows than fusion saves it.
// Weights that serve all rows are better kept in cache by the matmul's own blocks.
func (l link) losesReuse() bool {
	if l.multiplies() && len(l.rows) == l.parallel() {
		return true
	}
	matrix, ok := l.shared()
	if !ok || len(l.rows) > 1 && matrix.index.UsesDim(l.rows[0]) {
		return false
	}
	largest := 0.0
	for o := range l.operands {
		largest = max(largest, l.bytes(o, nil))
	}
	return 4*l.bytes(matrix, nil) > largest || memref.ConstantOf(matrix.value) != nil
}
