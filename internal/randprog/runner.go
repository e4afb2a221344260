package randprog

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/ir"
)

// WithMain returns the source and a function @main, for MLIR's own runner. That
// calls the program on its arguments, and prints the bits of each element, one
// a line: those of the results, and then the data of each memref argument.
func (p *Program) WithMain() string {
	g := &generator{Program: p, function: &function{}, chooser: chooser{row: new([]int)}, names: 1 << 20}
	var args, outputs []*value
	for i, param := range p.inputs {
		arg, data := g.materialize(param, p.Args[i])
		if args = append(args, arg); param.kind == "memref" {
			outputs = append(outputs, data)
		}
	}
	results := each(p.results, func(v *value) *value { return g.shaped(v.elem, v.shape) })
	call := fmt.Sprintf("func.call @%s(%s) : (%s) -> (%s)", Entry, join(args), typesOf(args), typesOf(results))
	if len(results) > 0 {
		call = join(results) + " = " + call
	}
	g.line("%s", call)
	for _, v := range slices.Concat(results, outputs) {
		g.print(v, nil)
	}
	return p.Source + g.declarations.String() + g.text("@main", "", nil)
}

// materialize returns an argument as a value of the parameter's type, and the value that holds its data.
func (g *generator) materialize(param *value, a Argument) (arg, data *value) {
	if param.kind == "" {
		return g.constant(param.elem, param.number), nil
	}
	dims := a.Shape
	if a.Strides != nil {
		dims = []int{len(a.Data) / param.elem.Bytes()}
	}
	data = g.shaped(param.elem, each(dims, func(n int) size { return size{n: n} }))
	if len(a.Data) == 0 {
		data = g.empty(data.elem, data.shape)
	} else {
		g.initialize(data, "", denseLiteral(data.elem, dims, a.Data))
	}
	arg = g.shaped(param.elem, param.shape)
	if arg.layout = param.layout; a.Strides == nil {
		return g.define(arg, "%s.cast %s : %s to", data.kind, data, data.typ()), data
	}
	dynamic := func(n int) string { return g.index(size{n: n}) }
	sizes := each(param.shape, func(d size) string {
		if d.dynamic {
			return dynamic(d.n)
		}
		return d.String()
	})
	return g.define(arg, "memref.reinterpret_cast %s to offset: [%s], sizes: [%s], strides: [%s] : %s to",
		data, dynamic(a.Offset), join(sizes), join(each(a.Strides, dynamic)), data.typ()), data
}

// print prints the elements of v whose indices start as given.
func (g *generator) print(v *value, indices []string) {
	if len(indices) < len(v.shape) {
		i := g.name()
		g.line("scf.for %s = %s to %s step %s {", i, g.index(size{}), g.index(size{n: v.shape[len(indices)].n}), g.index(size{n: 1}))
		g.print(v, append(indices, i))
		g.line("}")
		return
	}
	x := g.load(v, indices)
	if x.elem.IsFloat() {
		x = g.scalar(ir.IntType(x.elem.Bits()), 0, "arith.bitcast %s to", typed(x))
	}
	if x.elem != ir.I64 {
		x = g.scalar(ir.I64, 0, "arith.extui %s to", typed(x))
	}
	g.line("vector.print %s", typed(x))
}
