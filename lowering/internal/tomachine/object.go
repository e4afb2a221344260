package tomachine

import (
	"strconv"

	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/ir"
)

const workspaceSuffix = "_workspace_size"

func argName(i int) string    { return "arg" + strconv.Itoa(i) }
func resultName(i int) string { return "result" + strconv.Itoa(i) }

// cType returns the C type of elements in memory. An f16 or a bf16 is its encoding.
func cType(t *ir.Type) string {
	switch elem := t.Elem().Elem(); {
	case elem == ir.F32:
		return "float"
	case elem == ir.F64:
		return "double"
	case elem.IsFloat() || elem.IsUnsigned() || elem == ir.I1:
		return "uint" + strconv.Itoa(8*elem.Bytes()) + "_t"
	default:
		return "int" + strconv.Itoa(8*elem.Bytes()) + "_t"
	}
}

// cValueType returns the C type of a scalar as [converter.toC] passes it.
func cValueType(t *ir.Type) string {
	switch t {
	case ir.F16:
		return "_Float16"
	case ir.BF16:
		return "__bf16"
	}
	return cType(t)
}

// A prototype collects the parameters of a C function.
type prototype struct {
	CFunc
	types []*ir.Type
	// positions finds a parameter by its name.
	positions map[string]int
}

func newPrototype(name, result, doc string) *prototype {
	return &prototype{CFunc: CFunc{Name: name, Result: result, Doc: doc}, positions: map[string]int{}}
}

func (p *prototype) add(cType, name string, t *ir.Type) {
	p.positions[name] = len(p.types)
	p.Params, p.types = append(p.Params, CParam{cType, name}), append(p.types, t)
}

// addDims adds a parameter for each dynamic size of t.
func (p *prototype) addDims(cType, name string, t *ir.Type) {
	for d, size := range t.Shape() {
		if size == ir.Dynamic {
			p.add(cType, dimName(name, d), ir.I64)
		}
	}
}

func dimName(name string, d int) string { return name + "_dim" + strconv.Itoa(d) }

// emitC defines a C function, whose body fill writes given its parameters by name. One that it lacks is nil.
func (c *converter) emitC(v *convention, p *prototype, results []*ir.Type, fill func(param func(name string) *ir.Value)) CFunc {
	c.emitFunction(p.Name, v.source.Loc, p.types, results, func(params []*ir.Value) {
		fill(func(name string) *ir.Value {
			if i, ok := p.positions[name]; ok {
				return params[i]
			}
			return nil
		})
	})
	return p.CFunc
}

// cEntryPoints defines f, f_workspace_size, and f_resultN_shape for each result whose shape depends on the arguments.
func (c *converter) cEntryPoints(v *convention) []CFunc {
	functions := []CFunc{c.cEntry(v), c.cWorkspaceSize(v)}
	for i, r := range v.results {
		if r.shape != nil && !r.t.IsStatic() {
			functions = append(functions, c.cResultShape(v, i))
		}
	}
	return functions
}

func (c *converter) cEntry(v *convention) CFunc {
	p := newPrototype(v.source.SymbolName(), "int32_t", "Runs the kernel, and returns 0 or an error code.")
	for i, t := range v.args {
		switch {
		case !t.IsShaped():
			p.add(cType(t), argName(i), held(asEncoding(t)))
		case v.isReadOnly(i):
			p.add("const "+cType(t)+" *", argName(i), ir.I64)
		default:
			p.add(cType(t)+" *", argName(i), ir.I64)
		}
		p.addDims("int64_t", argName(i), t)
	}
	for i, r := range v.results {
		if r.t.IsMemRef() && r.shape == nil {
			p.add(cType(r.t)+" **", resultName(i), ir.I64)
			p.addDims("int64_t *", resultName(i), r.t)
			p.Doc += " It sets " + resultName(i) + " to a buffer that the caller frees, if the kernel allocated it."
		} else {
			p.add(cType(r.t)+" *", resultName(i), ir.I64)
		}
	}
	p.add("void *", "workspace", ir.I64)
	return c.emitC(v, p, justStatus, func(param func(string) *ir.Value) {
		inputs := c.inputs(v, c.cArguments(v, param), func(i int, _ *descriptor) sum {
			if i == workspaceInput {
				return c.atom(param("workspace"))
			}
			return c.atom(param(resultName(i)))
		})
		c.enter(v, inputs, func(i int, result *value) { c.deliverToC(v, i, result, param) })
	})
}

func (c *converter) deliverToC(v *convention, i int, result *value, param func(string) *ir.Value) {
	name, d := resultName(i), result.memref
	if d == nil {
		c.write(result, c.atom(param(name)))
		return
	}
	if t := v.results[i].t; !isDense(t) {
		refuse(v.source, "cannot return %s to C, where a buffer is dense; give it %s", t, cInterfaceAttr)
	}
	c.write(c.index(c.origin(d)), c.atom(param(name)))
	for dim, size := range d.sizes {
		if pointer := param(dimName(name, dim)); pointer != nil {
			c.write(c.index(size), c.atom(pointer))
		}
	}
}

// asEncoding returns the type in which an entry point takes a scalar.
func asEncoding(t *ir.Type) *ir.Type {
	if t.IsFloat() && t.Bits() < 32 {
		return ir.I16
	}
	return t
}

// cArguments makes the arguments from the parameters. One that is missing counts as zero.
func (c *converter) cArguments(v *convention, param func(string) *ir.Value) []*value {
	given := func(name string, t *ir.Type) *ir.Value {
		if reg := param(name); reg != nil {
			return reg
		}
		return c.splat(t, 0)
	}
	args := make([]*value, len(v.args))
	for i, t := range v.args {
		switch name := argName(i); {
		case t.IsMemRef():
			dense := c.layOut(t.WithShape(t.Shape()...), sum{}, func(d int) sum { return c.atom(given(dimName(name, d), ir.I64)) })
			args[i] = c.atFirstElement(t, c.atom(given(name, ir.I64)), func(field int) sum { return dense.field(t.Rank(), field) })
		case t.IsVector():
			args[i] = c.readType(t, c.atom(given(name, ir.I64)), signBits)
		default:
			args[i] = c.reinterpret(c.scalar(asEncoding(t), given(name, held(asEncoding(t)))), t)
		}
	}
	return args
}

func (c *converter) cWorkspaceSize(v *convention) CFunc {
	p := newPrototype(v.source.SymbolName()+workspaceSuffix, "size_t", "Returns the bytes of workspace that the kernel needs.")
	for i, t := range v.args {
		p.addDims("int64_t", argName(i), t)
	}
	return c.emitC(v, p, []*ir.Type{ir.I64}, func(param func(string) *ir.Value) {
		var bytes sum
		if v.workspace != nil {
			bytes = c.workspaceBytes(v, c.symbols(v, c.cArguments(v, param)))
		}
		c.b.Op(fn.Return, c.compute(bytes))
	})
}

func (c *converter) cResultShape(v *convention, result int) CFunc {
	name, r := resultName(result), v.results[result]
	p := newPrototype(v.source.SymbolName()+"_"+name+"_shape", "void", "Writes the "+strconv.Itoa(r.t.Rank())+" size(s) of "+name+" to shape.")
	for i, t := range v.args {
		if p.addDims("int64_t", argName(i), t); t == ir.Index {
			p.add("int64_t", argName(i), ir.I64)
		}
	}
	p.add("int64_t *", "shape", ir.I64)
	return c.emitC(v, p, nil, func(param func(string) *ir.Value) {
		for d, size := range c.shape(r.shape, c.symbols(v, c.cArguments(v, param))) {
			c.storeAt(c.compute(size), param("shape"), int64(d)*wordBytes)
		}
		c.b.Op(fn.Return)
	})
}
