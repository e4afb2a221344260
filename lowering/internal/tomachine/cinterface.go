package tomachine

import (
	"slices"

	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/machine"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
)

// MLIR's C interface passes a ranked memref as the words {allocated, aligned, offset,
// sizes…, strides…}, and an unranked one as {rank, pointer to those}. A memref
// result, or several results, are returned through a struct that the first argument points to.

const cInterfaceAttr, cInterfacePrefix = "llvm.emit_c_interface", "_mlir_ciface_"

// The positions of the words of a ranked descriptor.
const (
	alignedWord = 1 + iota
	offsetWord
	firstSizeWord
)

func hasCInterface(function *ir.Op) bool { return function.Attr(cInterfaceAttr) != nil }

func returnsStruct(results []*ir.Type) bool {
	return len(results) > 1 || len(results) == 1 && results[0].IsMemRef()
}

// structLayout places fields of the given types as C does.
func structLayout(fields []*ir.Type) (offsets []int64, bytes int64) {
	for _, t := range fields {
		size, align := int64(t.Bytes()), int64(t.Bytes())
		if t.IsUnranked() {
			size, align = 2*wordBytes, wordBytes
		} else if t.IsMemRef() {
			size, align = int64(firstSizeWord+2*t.Rank())*wordBytes, wordBytes
		}
		offsets = append(offsets, (bytes+align-1)&-align)
		bytes = offsets[len(offsets)-1] + size
	}
	return offsets, bytes
}

// cDescriptor returns the words of a memref. For an unranked one, place finds room for the words that it points to.
func (c *converter) cDescriptor(t *ir.Type, d *descriptor, place func(words []*ir.Value) *ir.Value) []*ir.Value {
	var words []*ir.Value
	for _, s := range slices.Concat([]sum{d.base, d.base, d.offset}, d.sizes, d.strides) {
		words = append(words, c.compute(s))
	}
	if !t.IsUnranked() {
		return words
	}
	// The strides follow the last size that counts, which only the rank tells.
	block := place(words)
	c.writeRegisters(words[firstSizeWord+len(d.sizes):], c.addScaled(c.atom(block), d.rank.plus(firstSizeWord), wordBytes))
	return []*ir.Value{c.compute(d.rank), block}
}

// readField loads a scalar or a descriptor that C code wrote.
func (c *converter) readField(t *ir.Type, address sum) *value {
	word := func(at sum, i int) sum { return c.sumOf(c.read(ir.Index, 0, at.plus(int64(i)*wordBytes), anyBits)) }
	switch {
	case !t.IsMemRef():
		return c.read(t, 0, address, signBits)
	case t.IsUnranked():
		rank, words := word(address, 0), word(address, 1)
		sizes := words.plus(firstSizeWord * wordBytes)
		return c.described(&descriptor{
			elem: t.Elem(), rank: rank, base: word(words, alignedWord), offset: word(words, offsetWord),
			sizes:   c.readList(ir.Index, sizes, fixed(wordBytes), rank),
			strides: c.readList(ir.Index, c.addScaled(sizes, rank, wordBytes), fixed(wordBytes), rank),
		})
	}
	return c.described(c.layOut(t, word(address, alignedWord), func(field int) sum { return word(address, firstSizeWord+field) }))
}

// cInterface defines _mlir_ciface_f. It allocates the results and the workspace itself,
// and as it has no status to return, it aborts on a failure as MLIR's own code does.
func (c *converter) cInterface(v *convention) CFunc {
	if slices.ContainsFunc(slices.Concat(v.args, v.resultTypes()), (*ir.Type).IsVector) {
		refuse(v.source, "cannot have %s, since it takes or returns a vector", cInterfaceAttr)
	}
	f := CFunc{Name: cInterfacePrefix + v.source.SymbolName(), Result: "void", Doc: "Is the same with MLIR's memref descriptors. The caller frees a result's buffer."}
	var params, returned []*ir.Type
	if results := v.resultTypes(); returnsStruct(results) {
		params, f.Params = append(params, ir.I64), append(f.Params, CParam{"void *", "results"})
	} else if len(results) == 1 {
		returned, f.Result = []*ir.Type{held(results[0])}, cValueType(results[0])
	}
	for i, t := range v.args {
		if t.IsMemRef() {
			params, f.Params = append(params, ir.I64), append(f.Params, CParam{"void *", argName(i)})
		} else {
			params, f.Params = append(params, held(t)), append(f.Params, CParam{cValueType(t), argName(i)})
		}
	}
	wrapper := c.emitFunction(f.Name, v.source.Loc, params, returned, func(params []*ir.Value) { c.cInterfaceBody(v, params) })
	for _, exit := range wrapper.Collect(machine.ExitIf) {
		abort := func(b *ir.Builder) []*ir.Value {
			c.b = b
			c.service("abort", nil)
			return nil
		}
		scf.BuildIf(ir.Before(exit), exit.Operand(0), abort, nil)
		exit.Erase()
	}
	return f
}

func (c *converter) cInterfaceBody(v *convention, params []*ir.Value) {
	args := make([]*value, len(v.args))
	for i, reg := range params[len(params)-len(args):] {
		if t := v.args[i]; t.IsMemRef() {
			args[i] = c.readField(t, c.atom(reg))
		} else {
			args[i] = c.fromC(t, reg)
		}
	}
	var workspace sum
	inputs := c.inputs(v, args, func(i int, d *descriptor) sum {
		base := c.atom(c.malloc(c.denseBytes(d.elem, d.sizes).plus(cacheLine)))
		if i != workspaceInput {
			return base
		}
		workspace = base
		return c.atom(c.withConstant(machine.AndI, c.compute(base.plus(cacheLine-1)), -cacheLine))
	})
	results := v.merge(inputs, c.callBody(v.source, inputs, c.passOn))
	if v.workspace != nil {
		c.free(workspace)
	}
	types := v.resultTypes()
	if len(types) == 1 && !returnsStruct(types) {
		c.b.Op(fn.Return, c.toC(results[0]))
		return
	}
	offsets, _ := structLayout(types)
	for i, t := range types {
		if field := c.atom(params[0]).plus(offsets[i]); t.IsMemRef() {
			c.writeRegisters(c.cDescriptor(t, results[i].memref, c.onHeap), field)
		} else {
			c.write(results[i], field)
		}
	}
	c.b.Op(fn.Return)
}

// onHeap stores registers in a block that the caller frees, and returns its address.
func (c *converter) onHeap(regs []*ir.Value) *ir.Value {
	block := c.malloc(fixed(bytesOf(ir.TypesOf(regs))))
	c.writeRegisters(regs, c.atom(block))
	return block
}
