package vectorize

import (
	"maps"
	"slices"

	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
)

// registersAttr marks a memref.alloca that stands for registers.
const registersAttr = "kiln.registers"

// BuildRegisters allocates a small buffer that only register tiles use, all of them with the same vector loop.
func BuildRegisters(b *ir.Builder, t *ir.Type) *ir.Value {
	buffer := memref.BuildAlloca(b, t)
	buffer.Op().SetAttr(registersAttr, ir.UnitAttr{})
	return buffer
}

func isRegisters(v *ir.Value) bool { return v.Op() != nil && v.Op().Attr(registersAttr) != nil }

// Hoist replaces the buffers of [BuildRegisters] with values that loops and ifs pass along:
//
//	store %x, %acc[0]                          %sum = for %k iter_args(%s = %x) {
//	for %k {                            =>       yield fma %a, %b, %s
//	  store (fma %a, %b, load %acc[0])         }
//	}
//	%sum = load %acc[0]
//
// Every access has constant subscripts and a whole vector or scalar to itself, so a load is the latest store to its cell.
func Hoist(module *ir.Op, _ ir.Options) error {
	for _, alloca := range module.Collect(memref.Alloca) {
		buffer := alloca.Result(0)
		if !isRegisters(buffer) {
			continue
		}
		h := hoister{buffer: buffer, stores: map[*ir.Op]map[cell]bool{}, last: alloca}
		if !h.survey() {
			return alloca.Errorf("is not yet accessed by plain loads and stores; run --vectorize-tiles first")
		}
		h.rewrite(alloca.Next(), h.last.Next(), map[cell]*ir.Value{})
		alloca.Erase()
	}
	return nil
}

// cell is a position in the buffer, counted in elements.
type cell int64

type hoister struct {
	buffer *ir.Value
	// stores has an entry for each loop or if that the buffer is used in, with the cells that it stores to.
	stores map[*ir.Op]map[cell]bool
	last   *ir.Op // of the ops in the buffer's block that use it
}

// access returns the cell that op loads or stores, and the value that it stores.
func (h *hoister) access(op *ir.Op) (at cell, stored *ir.Value, ok bool) {
	operands := op.Operands()
	switch op.Def {
	case memref.Store, vector.Store:
		stored, operands = operands[0], operands[1:]
	case memref.Load, vector.Load:
	default:
		return 0, nil, false
	}
	if operands[0] != h.buffer {
		return 0, nil, false
	}
	for dim, index := range operands[1:] {
		subscript, constant := ir.ConstantInt(index)
		if at = at*cell(h.buffer.Type().Dim(dim)) + cell(subscript); !constant {
			return 0, nil, false
		}
	}
	return at, stored, true
}

func (h *hoister) survey() bool {
	for use := range h.buffer.Uses() {
		op := use.Op()
		at, stored, ok := h.access(op)
		for ok && op.Block() != h.buffer.Block() {
			if op = op.Parent(); h.stores[op] == nil {
				h.stores[op], ok = map[cell]bool{}, op.Def == scf.For || op.Def == scf.If
			}
			if stored != nil {
				h.stores[op][at] = true
			}
		}
		if !ok {
			return false
		}
		if h.last.IsBefore(op) {
			h.last = op
		}
	}
	return true
}

// rewrite handles the ops from first up to end, and keeps the cells' values up to date.
func (h *hoister) rewrite(first, end *ir.Op, cells map[cell]*ir.Value) {
	for op := first; op != end; {
		next := op.Next()
		at, stored, isAccess := h.access(op)
		switch stores, contains := h.stores[op]; {
		case isAccess && stored != nil:
			cells[at] = stored
			op.Erase()
		case isAccess:
			op.ReplaceWith(cells[at])
		case contains && op.Def == scf.For:
			h.rewriteLoop(scf.ForOp{Op: op}, slices.Sorted(maps.Keys(stores)), cells)
		case contains:
			h.rewriteIf(op, slices.Sorted(maps.Keys(stores)), cells)
		}
		op = next
	}
}

func valuesAt(cells map[cell]*ir.Value, changed []cell) []*ir.Value {
	values := make([]*ir.Value, len(changed))
	for i, at := range changed {
		values[i] = cells[at]
	}
	return values
}

// setAt gives the changed cells the last of the values.
func setAt(cells map[cell]*ir.Value, changed []cell, values []*ir.Value) {
	for i, at := range changed {
		cells[at] = values[len(values)-len(changed)+i]
	}
}

func (h *hoister) rewriteLoop(loop scf.ForOp, changed []cell, cells map[cell]*ir.Value) {
	loop = loop.Carry(valuesAt(cells, changed), func(b *ir.Builder, carried []*ir.Value) []*ir.Value {
		setAt(cells, changed, carried)
		h.rewrite(b.Block().First(), b.Block().Last(), cells)
		return valuesAt(cells, changed)
	})
	setAt(cells, changed, loop.Results())
}

func (h *hoister) rewriteIf(op *ir.Op, changed []cell, cells map[cell]*ir.Value) {
	arm := func(region *ir.Region) scf.Branch {
		return func(b *ir.Builder) (yielded []*ir.Value) {
			own := maps.Clone(cells)
			if block := region.Entry(); block != nil {
				h.rewrite(block.First(), block.Last(), own)
				yielded = b.Inline(block)
			}
			return slices.Concat(yielded, valuesAt(own, changed))
		}
	}
	rebuilt := scf.BuildIf(ir.Before(op), op.Operand(0), arm(op.Region(0)), arm(op.Region(1)))
	op.ReplaceWith(rebuilt.Results()...)
	setAt(cells, changed, rebuilt.Results())
}
