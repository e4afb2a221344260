package randprog

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/ir"
)

const maxDepth = 2

// inside runs write one region deeper. What it adds to the pool is not seen afterwards.
func (g *generator) inside(write func()) {
	pool := g.pool
	g.depth++
	write()
	g.depth--
	g.pool = pool
}

// revise takes a few steps from v, and then writes to v.
func (g *generator) revise(v *value) *value {
	g.add(v)
	for range g.below(3) {
		g.step()
	}
	if same := slices.DeleteFunc(slices.Clone(g.pool), func(w *value) bool { return w.typ() != v.typ() || !slices.Equal(w.shape, v.shape) }); !g.MemRefs && g.oneIn(2) {
		return g.recent(same)
	}
	return g.update(v)
}

// tileLoop revises v one slice at a time, as a user's own tiling does.
func (g *generator) tileLoop(v *value) {
	if g.depth == maxDepth || !sliceable(v) {
		return
	}
	v = g.own(v)
	dim := g.below(len(v.shape))
	tile := g.sized(max(v.shape[dim].n/(1+g.below(4)), 1))
	trips, parallel := g.index(g.sized(v.shape[dim].n/tile.n)), g.oneIn(3)
	i, carried, result := g.name(), v, v
	if !g.MemRefs {
		carried, result = g.view(v, v.shape), g.shaped(v.elem, v.shape)
	}
	switch {
	case !parallel:
		g.openFor(i, trips, []*value{v}, []*value{carried}, []*value{result})
	case g.MemRefs:
		g.line("scf.forall (%s) in (%s) {", i, trips)
	default:
		g.line("%s = scf.forall (%s) in (%s) shared_outs(%s = %s) -> (%s) {", result, i, trips, carried, v, v.typ())
	}
	g.inside(func() {
		p := g.band(v, dim, g.op("arith.muli %s, %s : index", i, g.index(tile)), tile, g.mixed(tile)[0])
		g.pool = slices.DeleteFunc(slices.Clone(g.pool), func(w *value) bool { return g.overlaps(w, []*value{v}) })
		slice := g.revise(g.extract(carried, p))
		result.storage.bound = max(v.bound(), slice.bound())
		if !g.MemRefs && parallel {
			g.line("scf.forall.in_parallel { tensor.parallel_insert_slice %s into %s%s : %s into %s }", slice, carried, p.text, slice.typ(), v.typ())
		} else if !g.MemRefs {
			g.line("scf.yield %s", typed(g.put(slice, carried, p)))
		}
	})
	g.line("}")
	g.add(result).read = false
}

// band returns the part of v that is whole in all dimensions but one.
func (g *generator) band(v *value, dim int, offset string, width size, widthText string) part {
	rank := len(v.shape)
	p := part{offsets: make(shape, rank).with(dim, size{dynamic: true}), sizes: v.shape.with(dim, width), strides: slices.Repeat(shape{{n: 1}}, rank)}
	offsets, sizes := slices.Repeat([]string{"0"}, rank), g.mixed(v.shape.with(dim, size{})...)
	offsets[dim], sizes[dim] = offset, widthText
	p.text = fmt.Sprintf("[%s] [%s] [%s]", join(offsets), join(sizes), join(p.strides))
	return p
}

// raggedLoop accumulates into v in tiles, of which the last may be smaller.
func (g *generator) raggedLoop(v *value) {
	if !sliceable(v) {
		return
	}
	v = g.own(v)
	dim, step := g.below(len(v.shape)), pick(g, 2, 3, 8, 16)
	loops := append(slices.Clone(v.shape), g.anySize(maxPoints/v.shape.count().n))
	if loops.count().n == 0 {
		return
	}
	last := len(v.shape)
	left, right := g.operand(v.elem, loops.at([]int{dim, last}), v), slices.Delete(upTo(len(loops)), dim, dim+1)
	ins := []access{over(left, []int{dim, last}), over(g.operand(v.elem, loops.at(right), v), right)}
	total, i, carried, result := g.index(v.shape[dim]), g.name(), v, v
	if !g.MemRefs {
		carried, result = g.view(v, v.shape), g.shaped(v.elem, v.shape)
	}
	g.openFor(i, g.index(size{n: (v.shape[dim].n + step - 1) / step}), []*value{v}, []*value{carried}, []*value{result})
	offset := g.op("affine.apply affine_map<(i) -> (i * %d)>(%s)", step, i)
	width := g.op("affine.min affine_map<(i)[n] -> (%d, n - i)>(%s)[%s]", step, offset, total)
	loops[dim] = size{step, true}
	p := g.band(v, dim, offset, loops[dim], width)
	ins[0].value = g.extract(left, g.band(left, 0, offset, loops[dim], width))
	slice := g.accumulateInto(loops, ins, []access{whole(g.extract(carried, p))})[0]
	if result.storage.bound = slice.bound(); !g.MemRefs {
		g.line("scf.yield %s", typed(g.put(slice, carried, p)))
	}
	g.line("}")
	g.add(result).read = false
}

func (g *generator) openFor(i, trips string, inits, carried, results []*value) {
	header := fmt.Sprintf("scf.for %s = %s to %s step %s", i, g.index(size{}), trips, g.index(size{n: 1}))
	if g.MemRefs {
		g.line("%s {", header)
		return
	}
	pairs := each(upTo(len(inits)), func(n int) string { return carried[n].name + " = " + inits[n].name })
	g.line("%s = %s iter_args(%s) -> (%s) {", join(results), header, join(pairs), typesOf(inits))
}

// repeat revises v several times, and tames it after each. On tensors it may also carry the version before.
func (g *generator) repeat(v *value) {
	if g.depth == maxDepth {
		return
	}
	v = g.own(v)
	v.storage.bound = max(v.bound(), small)
	bound, inits := v.bound(), []*value{v}
	carried, results := inits, inits
	if !g.MemRefs {
		inits = slices.Repeat(inits, 1+g.below(2))
		like := func(*value) *value { return g.view(v, v.shape) }
		carried, results = each(inits, like), each(inits, like)
	}
	g.openFor(g.name(), g.index(g.sized(pick(g, 2, 2, 3, 1, 0))), inits, carried, results)
	g.inside(func() {
		g.add(carried[0])
		next := g.revise(carried[len(carried)-1])
		if next.elem.IsFloat() && next.bound() > bound {
			next = g.nest(len(v.shape), nil, []access{whole(next)}, func(_, outs []*value) []*value { return []*value{g.tame(outs[0])} })[0]
		}
		if !g.MemRefs {
			g.line("scf.yield %s", typed(append(slices.Clone(carried[1:]), next)...))
		}
	})
	g.line("}")
	v.storage.bound = bound
	for _, result := range results {
		g.add(result).read = false
	}
}

// branch revises v in one of two ways.
func (g *generator) branch(v *value) {
	if g.depth == maxDepth {
		return
	}
	v = g.own(v)
	condition, result := g.scalarParam(ir.I1, g.below(2)), v
	if g.MemRefs {
		g.line("scf.if %s {", condition)
	} else {
		result = g.shaped(v.elem, v.shape)
		g.line("%s = scf.if %s -> (%s) {", result, condition, v.typ())
	}
	for _, end := range []string{"} else {", "}"} {
		g.inside(func() {
			next := v
			if !g.oneIn(3) {
				next = g.revise(v)
			}
			if result.storage.bound = max(result.bound(), next.bound()); !g.MemRefs {
				g.line("scf.yield %s", typed(next))
			}
		})
		g.line("%s", end)
	}
	g.add(result).read = false
}

// call takes a few steps from v in a function of their own. The callee's
// parameters keep their names, and those that it adds become the caller's too.
func (g *generator) call(v *value) {
	if g.depth == maxDepth {
		return
	}
	passed := slices.Compact([]*value{g.recent(g.pool), v})
	caller, callee := g.function, &function{params: slices.Clone(passed), pool: passed}
	var results []*value
	g.function = callee
	g.inside(func() {
		for range 1 + g.below(2) {
			g.step()
		}
		results = []*value{g.newest(), g.recent(g.pool)}[:1+g.below(2)]
	})
	g.function = caller
	g.params = append(g.params, callee.params[len(passed):]...)

	name := "@" + g.name()[1:]
	g.declarations.WriteString(callee.text("private "+name, pick(g, "", " attributes {no_inline}"), results))
	results = each(results, func(result *value) *value {
		returned := g.view(result, result.shape)
		returned.layout = result.layout
		return g.add(returned)
	})
	g.line("%s = func.call %s(%s) : (%s) -> (%s)", join(results), name, join(callee.params), typesOf(callee.params), typesOf(results))
}
