package tomachine

import (
	"slices"

	"github.com/kiln/kiln/ir"
)

// entryPoints defines the symbols by which a public function is called from outside.
func (c *converter) entryPoints(source *ir.Op) Entry {
	v := conventionOf(source)
	e := describe(v)
	if i := slices.IndexFunc(slices.Concat(v.args, v.resultTypes()), isPrivateType); i >= 0 {
		e.Unsupported = source.Errorf("cannot be called from outside, since its signature has the type %s", slices.Concat(v.args, v.resultTypes())[i])
	}
	switch {
	case e.Unsupported == nil && c.Object:
		e.Symbol, e.C = e.Name, c.cEntryPoints(v)
	case e.Unsupported == nil:
		if e.Symbol = e.Name; isServiceName(e.Name) {
			e.Symbol += ".entry"
		}
		e.Tiny = c.isTiny(c.emitFunction(e.Symbol, source.Loc, []*ir.Type{ir.I64}, justStatus, func(params []*ir.Value) {
			c.jitEntry(v, &e, c.atom(params[0]))
		}))
	case c.Object && !hasCInterface(source):
		panic(refusal{e.Unsupported})
	}
	if c.Object && hasCInterface(source) {
		e.C = append(e.C, c.cInterface(v))
	}
	return e
}

// isPrivateType reports whether only the program itself knows how a value of type t is laid out.
func isPrivateType(t *ir.Type) bool { return t.IsUnranked() || t.Elem().IsMemRef() }

// describe lays out the block of words.
func describe(v *convention) Entry {
	e := Entry{Name: v.source.SymbolName(), Workspace: v.workspace}
	place := func(p Param) Param {
		if p.Word, e.Words = e.Words, e.Words+1; p.Type.IsMemRef() {
			e.Words += 2 * p.Type.Rank()
		}
		return p
	}
	for i, t := range v.args {
		p := place(Param{Type: t, ReadOnly: v.isReadOnly(i)})
		if e.Args = append(e.Args, p); t == ir.Index {
			e.Symbols = append(e.Symbols, p.Word)
		}
		for d, size := range t.Shape() {
			if size == ir.Dynamic {
				e.Symbols = append(e.Symbols, p.Word+1+d)
			}
		}
	}
	for _, r := range v.results {
		e.Results = append(e.Results, place(Param{Type: r.t, Shape: r.shape, Returned: r.t.IsMemRef() && r.shape == nil}))
	}
	e.WorkspaceWord = e.Words
	e.Words++
	return e
}

// frameWorkspace is the size of the largest workspace that a JIT entry keeps in its
// own frame. Finding other memory would take longer than so small a function runs.
const frameWorkspace = 1024

// jitEntry writes the function that Go calls with a block of words.
func (c *converter) jitEntry(v *convention, e *Entry, words sum) {
	at := func(word int) sum { return words.plus(int64(word) * wordBytes) }
	load := func(word int) sum { return c.sumOf(c.read(ir.Index, 0, at(word), anyBits)) }
	args := make([]*value, len(e.Args))
	for i, p := range e.Args {
		switch t := p.Type; {
		case t.IsMemRef():
			args[i] = c.atFirstElement(t, load(p.Word), func(field int) sum { return load(p.Word + 1 + field) })
		case t.IsVector():
			args[i] = c.readType(t, load(p.Word), signBits)
		default:
			args[i] = c.readType(t, at(p.Word), signBits)
		}
	}
	inputs := c.inputs(v, args, func(i int, _ *descriptor) sum {
		if i != workspaceInput {
			return load(e.Results[i].Word)
		}
		if size := v.workspace.Results[0]; size.Kind == ir.AffineConst && size.Value <= frameWorkspace {
			e.Workspace = nil
			return c.atom(c.stackSlot(max(size.Value, 1), cacheLine))
		}
		return load(e.WorkspaceWord)
	})
	c.enter(v, inputs, func(i int, result *value) {
		switch p, d := e.Results[i], result.memref; {
		case d != nil:
			for field, s := range slices.Concat([]sum{c.origin(d)}, d.sizes, d.strides) {
				c.write(c.index(s), at(p.Word+field))
			}
		case p.Type.IsVector():
			c.write(result, load(p.Word))
		default:
			c.write(result, at(p.Word))
		}
	})
}
