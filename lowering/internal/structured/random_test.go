package structured_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/filetest"
	"github.com/kiln/kiln/ir"
)

// program writes a random function on tensors of i32, whose arithmetic is exact in any order.
type program struct {
	*rand.Rand
	body, arguments []string
	tensors         []array
}

type array struct {
	name  string
	shape []int64
}

func (a array) typ() string { return ir.TensorType(ir.I32, a.shape...).String() }

func (p *program) define(shape []int64, format string, args ...any) array {
	a := array{fmt.Sprintf("%%v%d", len(p.body)), shape}
	p.body = append(p.body, a.name+" = "+fmt.Sprintf(format, args...))
	return a
}

// pick returns a tensor, most often a recent one.
func (p *program) pick() array {
	return p.tensors[len(p.tensors)-1-min(p.IntN(len(p.tensors)), p.IntN(3))]
}

// withShape returns an earlier result, a constant, a fill or a new argument.
func (p *program) withShape(shape []int64) array {
	a := array{fmt.Sprintf("%%arg%d", len(p.arguments)), shape}
	for _, i := range p.Perm(len(p.tensors)) {
		if slices.Equal(p.tensors[i].shape, shape) && p.IntN(4) > 0 {
			return p.tensors[i]
		}
	}
	switch p.IntN(4) {
	case 0:
		elements := make([]uint64, ir.TensorType(ir.I32, shape...).NumElements())
		for i := range elements {
			elements[i] = p.Uint64N(9)
		}
		return p.define(shape, "arith.constant %s", ir.AttrString(ir.DenseFromBits(ir.TensorType(ir.I32, shape...), elements)))
	case 1:
		empty := p.define(shape, "tensor.empty() : %s", a.typ())
		return p.define(shape, "linalg.fill ins(%%seven : i32) outs(%s : %s) -> %[2]s", empty.name, a.typ())
	}
	p.arguments = append(p.arguments, a.name+": "+a.typ())
	return a
}

// operand returns a map that keeps each loop with the given odds, and the shape that it indexes.
func (p *program) operand(sizes []int64, odds float64, isInput bool) (*ir.AffineMap, []int64) {
	m, loops := ir.Map(len(sizes)), p.Perm(len(sizes))
	if p.IntN(3) > 0 {
		slices.Sort(loops)
	}
	var shape []int64
	for _, loop := range loops {
		e, size := ir.DimExpr(loop), sizes[loop]
		switch choice := p.IntN(30); {
		case p.Float64() > odds && choice < 15:
			continue
		case p.Float64() > odds:
			e, size = ir.ConstExpr(0), 1
		case choice == 0 && isInput:
			e = e.Times(-1).Plus(size - 1)
		case choice == 1 && isInput:
			e = e.FloorDiv(2)
		case choice == 2:
			e, size = e.Times(2).Plus(1), 2*size
		case choice == 3 && isInput:
			e, size = e.Add(ir.DimExpr(loops[0])), size+sizes[loops[0]]
		}
		m.Results, shape = append(m.Results, e), append(shape, size)
	}
	return m, shape
}

func (p *program) generic() array {
	first := p.pick()
	sizes := slices.Clone(first.shape)
	if len(sizes) < 3 && p.IntN(4) == 0 {
		sizes = append(sizes, 3)
	}
	maps := ir.ArrayAttr{ir.Map(len(sizes), ir.IdentityMap(len(first.shape)).Results...)}
	second, secondShape := p.operand(sizes, 0.8, true)
	output, shape := p.operand(sizes, []float64{1, 1, 0.7}[p.IntN(3)], false)
	if last := len(sizes) - 1; last == len(first.shape) && second.Position(last) < 0 {
		second.Results, secondShape = append(second.Results, ir.DimExpr(last)), append(secondShape, 3)
	}
	var iterators ir.ArrayAttr
	steps := []string{"%r = arith.muli %x, %y : i32", "%r = arith.subi %x, %y : i32", "%r = arith.addi %x, %o : i32", "",
		"%t = arith.muli %y, %y : i32\n%r = arith.addi %t, %x : i32"}
	for loop := range sizes {
		iterators = append(iterators, ir.StringAttr(map[bool]string{true: "parallel", false: "reduction"}[output.UsesDim(loop)]))
	}
	if slices.Contains(iterators, ir.Attr(ir.StringAttr("reduction"))) {
		steps = []string{"%t = arith.muli %x, %y : i32\n%r = arith.addi %t, %o : i32", "%t = arith.muli %o, %seven : i32\n%r = arith.addi %t, %x : i32"}
	} else if len(sizes) > 0 && p.IntN(6) == 0 {
		steps = []string{fmt.Sprintf("%%i = linalg.index %d : index\n%%t = arith.index_cast %%i : index to i32\n%%r = arith.addi %%t, %%x : i32", p.IntN(len(sizes)))}
	}
	step := steps[p.IntN(len(steps))] + "\nlinalg.yield %r : i32"
	if step[0] == '\n' {
		step = "linalg.yield %x : i32"
	}
	y, init := p.withShape(secondShape), p.withShape(shape)
	return p.define(shape, "linalg.generic {indexing_maps = %s, iterator_types = %s} ins(%s, %s : %s, %s) outs(%s : %s) {\n^bb0(%%x: i32, %%y: i32, %%o: i32):\n%s\n} -> %[8]s",
		ir.AttrString(append(maps, second, output)), ir.AttrString(iterators), first.name, y.name, first.typ(), y.typ(), init.name, init.typ(), step)
}

// reshape merges two neighbouring dimensions, or splits one.
func (p *program) reshape() array {
	from := p.pick()
	if len(from.shape) == 0 {
		return from
	}
	d := p.IntN(len(from.shape))
	groups := func(rank int) string {
		var list []string
		for i := range rank {
			list = append(list, fmt.Sprint("[", i, "]"))
		}
		return "[" + strings.Join(slices.Replace(list, d, d+2, fmt.Sprintf("[%d, %d]", d, d+1)), ", ") + "]"
	}
	if d+1 < len(from.shape) && p.IntN(2) == 0 {
		to := array{shape: slices.Replace(slices.Clone(from.shape), d, d+2, from.shape[d]*from.shape[d+1])}
		return p.define(to.shape, "tensor.collapse_shape %s %s : %s into %s", from.name, groups(len(from.shape)), from.typ(), to.typ())
	}
	factor := 2 - max(from.shape[d]%2, p.Int64N(2))
	to := array{shape: slices.Replace(slices.Clone(from.shape), d, d+1, factor, from.shape[d]/factor)}
	return p.define(to.shape, "tensor.expand_shape %s %s output_shape %s : %s into %s",
		from.name, groups(len(to.shape)), strings.ReplaceAll(fmt.Sprint(to.shape), " ", ", "), from.typ(), to.typ())
}

func randomProgram(seed uint64) string {
	p := &program{Rand: rand.New(rand.NewPCG(seed, 0))}
	p.tensors = []array{p.withShape([]int64{1 + p.Int64N(2), 4, 1 + p.Int64N(5)}[p.IntN(2):])}
	for range 2 + p.IntN(7) {
		step := p.generic
		if p.IntN(3) == 0 {
			step = p.reshape
		}
		next := step()
		p.tensors = append(p.tensors, next)
	}
	last, other := p.tensors[len(p.tensors)-1], p.pick()
	return fmt.Sprintf("func.func @f(%s) -> (%s, %s) {\n%%seven = arith.constant 7 : i32\n%s\nreturn %s, %s : %[2]s, %[3]s\n}\n",
		strings.Join(p.arguments, ", "), last.typ(), other.typ(), strings.Join(p.body, "\n"), last.name, other.name)
}

func TestRandomProgramsKeepTheirMeaning(t *testing.T) {
	for seed := range uint64(300) {
		text := randomProgram(seed)
		for _, passes := range []string{"linalg-fuse-elementwise-ops", `linalg-tile="tile-sizes=3,2,0,1"`} {
			if !t.Run(fmt.Sprint(seed), func(t *testing.T) { filetest.Check(t, text, passes) }) {
				t.Fatalf("after %s:\n%s", passes, text)
			}
		}
	}
}
