package tomachine

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/machine"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
)

// A convention is a public function as its caller sees it. Bufferization has
// appended inputs for the results that the caller allocates, and for the workspace.
type convention struct {
	source    *ir.Op
	inputs    []*ir.Type
	args      []*ir.Type // the inputs that were there from the start
	results   []result
	workspace *ir.AffineMap
}

type result struct {
	t *ir.Type
	// shape is nil for a result that the function returns. Any other is written to the given input.
	shape *ir.AffineMap
	input int
}

func conventionOf(source *ir.Op) *convention {
	inputs, returned := signature(source)
	v := &convention{source: source, inputs: inputs}
	written := map[int]result{}
	for i, t := range inputs {
		attrs := fn.ArgAttrs(source, i)
		position, isResult := attrs.Get(kilnattr.Result).(ir.IntAttr)
		shape, _ := attrs.Get(kilnattr.Shape).(*ir.AffineMap)
		if isResult {
			written[int(position.Value)] = result{t, shape, i}
		} else if v.workspace, _ = attrs.Get(kilnattr.Workspace).(*ir.AffineMap); v.workspace == nil {
			v.args = append(v.args, t)
		}
	}
	for i := range len(written) + len(returned) {
		r, ok := written[i]
		if !ok && len(returned) > 0 {
			r, returned = result{t: returned[0]}, returned[1:]
		}
		v.results = append(v.results, r)
	}
	if !v.isSound() {
		refuse(source, "has attributes for its results or its workspace that do not fit its signature")
	}
	return v
}

// isSound checks the attributes, since a file may have been written by hand.
func (v *convention) isSound() bool {
	symbols, next := 0, len(v.args)
	for _, t := range v.args {
		if symbols += t.NumDynamic(); t == ir.Index {
			symbols++
		}
	}
	fits := func(m *ir.AffineMap, t *ir.Type) bool {
		return m.Dims == 0 && m.Symbols <= symbols && t.IsMemRef() && !t.IsUnranked() && len(m.Results) == t.Rank() && isDense(t)
	}
	for _, r := range v.results {
		if r.shape != nil {
			next++
		}
		if r.t == nil || r.shape != nil && (r.input < len(v.args) || !fits(r.shape, r.t)) || r.shape == nil && r.input != 0 {
			return false
		}
	}
	if v.workspace != nil {
		return next+1 == len(v.inputs) && fits(v.workspace, v.inputs[next])
	}
	return next == len(v.inputs)
}

func (v *convention) resultTypes() []*ir.Type {
	types := make([]*ir.Type, len(v.results))
	for i, r := range v.results {
		types[i] = r.t
	}
	return types
}

// isReadOnly reports whether argument i is a buffer that the function never writes.
func (v *convention) isReadOnly(i int) bool {
	return v.args[i].IsVector() || fn.ArgAttrs(v.source, i).Get(kilnattr.Tensor) != nil
}

// symbols returns what the shapes and the workspace depend on: the dynamic sizes and the indices among the arguments.
func (c *converter) symbols(v *convention, args []*value) (symbols []sum) {
	for i, t := range v.args {
		if t == ir.Index {
			symbols = append(symbols, c.sumOf(args[i]))
		}
		for d, size := range t.Shape() {
			if size == ir.Dynamic {
				symbols = append(symbols, args[i].memref.sizes[d])
			}
		}
	}
	return symbols
}

// shape evaluates a map of sizes. A negative size counts as 0, and the body's own check then reports it.
func (c *converter) shape(m *ir.AffineMap, symbols []sum) []sum {
	sizes := make([]sum, len(m.Results))
	for d, e := range m.Results {
		sizes[d] = c.atLeast(c.affine(e, symbols), 0)
	}
	return sizes
}

// workspaceBytes returns the size of the workspace. In an object, one that might wrap around, and so
// seem small, becomes one that no allocation gives. In the JIT, the caller sees to that.
func (c *converter) workspaceBytes(v *convention, symbols []sum) sum {
	const tooLarge = 1 << 62
	bytes := c.shape(v.workspace, symbols)[0]
	if !c.Object || v.workspace.Results[0].Left == nil {
		return bytes
	}
	overflows := c.compare(arith.FOGE, c.magnitude(v.workspace.Results[0], symbols), c.float(ir.F64, tooLarge))
	return c.choose(overflows, fixed(tooLarge), bytes)
}

// magnitude returns an f64 that bounds the absolute value of e, and of every step on the way to it.
func (c *converter) magnitude(e *ir.AffineExpr, symbols []sum) *ir.Value {
	if e.Left == nil {
		value := c.typed(machine.SIToFP, ir.F64, c.compute(c.affine(e, symbols)))
		return c.op(machine.MaxNumF, c.op(machine.AbsF, value), c.float(ir.F64, 1))
	}
	left, right := c.magnitude(e.Left, symbols), c.magnitude(e.Right, symbols)
	if e.Kind == ir.AffineMul {
		return c.op(machine.MulF, left, right)
	}
	return c.op(machine.AddF, left, right)
}

// workspaceInput stands for the workspace where the position of a result is expected.
const workspaceInput = -1

// inputs returns all that the function takes, given the arguments. Place returns the base of result i.
func (c *converter) inputs(v *convention, args []*value, place func(i int, d *descriptor) sum) []*value {
	inputs, symbols := slices.Concat(args, make([]*value, len(v.inputs)-len(args))), c.symbols(v, args)
	add := func(input, position int, sizes []sum) {
		d := c.layOut(v.inputs[input], sum{}, func(d int) sum { return sizes[d] })
		d.base = place(position, d)
		inputs[input] = c.described(d)
	}
	for i, r := range v.results {
		if r.shape != nil {
			add(r.input, i, c.shape(r.shape, symbols))
		}
	}
	if v.workspace != nil {
		add(len(inputs)-1, workspaceInput, []sum{c.workspaceBytes(v, symbols)})
	}
	return inputs
}

// merge returns all the results, given the inputs and what the function returned.
func (v *convention) merge(inputs, returned []*value) []*value {
	results := make([]*value, len(v.results))
	for i, r := range v.results {
		if r.shape != nil {
			results[i] = inputs[r.input]
		} else {
			results[i], returned = returned[0], returned[1:]
		}
	}
	return results
}

// enter writes the rest of an entry point: it runs the function, and has deliver hand over each result that is returned.
func (c *converter) enter(v *convention, inputs []*value, deliver func(i int, result *value)) {
	finish := func(returned []*value) {
		for i, result := range v.merge(inputs, returned) {
			if v.results[i].shape == nil {
				deliver(i, result)
			}
		}
	}
	if c.hasOwnBody(v.source) {
		c.finish = finish
		c.succeed(c.callBody(v.source, inputs, c.passOn))
	} else {
		c.body(v.source, inputs, finish)
	}
}

// atFirstElement describes a memref of type t from the address of its first element. Open gives the dynamic sizes and strides.
func (c *converter) atFirstElement(t *ir.Type, first sum, open func(field int) sum) *value {
	d := c.layOut(t, first, func(field int) sum {
		if field == offsetField {
			return sum{}
		}
		return open(field)
	})
	d.base = c.addScaled(first, d.offset, -c.elementBytes(d.elem))
	return c.described(d)
}
