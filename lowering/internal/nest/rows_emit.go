package nest

import (
	"slices"

	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
	"github.com/kiln/kiln/lowering/schedule"
)

// emit replaces the chain with a loop nest around it, unless all of it fits in cache as it is.
func (c *chain) emit(cfg *config.Config) bool {
	first, last := c.links[0], c.links[len(c.links)-1]
	rows := schedule.Rows{Count: first.sizes[first.rows[len(first.rows)-1]].Static()}
	var seen []*ir.Value
	for _, l := range c.links {
		_, multiplies := l.shared()
		rows.Matmul = rows.Matmul || multiplies
		for o := range l.operands {
			if o.index.UsesDim(l.rows[len(l.rows)-1]) && !slices.Contains(seen, o.value) {
				seen, rows.Bytes = append(seen, o.value), rows.Bytes+l.bytes(o, l.rows)
			}
		}
		if cfg.Threads > 1 && !isThreaded(l.op) {
			rows.Cycles += schedule.Choose(l.describe(cfg), cfg.Target).Cycles
		}
	}
	step, threads := rows.Block(cfg.Target, cfg.Threads)
	if len(first.rows) == 1 && step == rows.Count {
		return false
	}
	last.op.Remarkf("fusion", "%d nests, from the one at %s, run %d rows at a time", len(c.links), first.op.Loc, step)
	c.computeInResult()
	parts := make([]*nest, len(c.links))
	for i, l := range c.links {
		parts[i] = l.nest
	}
	c.emitLoops(ir.Before(last.op), parts, 0, step, threads)
	for _, l := range c.links {
		l.op.Erase()
	}
	return true
}

// isLocal reports whether the buffer is a temporary one that only the chain uses.
func (c *chain) isLocal(buffer *ir.Value) bool {
	return buffer.DefinedBy(memref.Alloc) != nil && buffer.Block() == c.links[0].op.Block() && onlyUsedBy(buffer, func(user *ir.Op) bool {
		return slices.ContainsFunc(c.links, func(l link) bool { return l.op.Contains(user) })
	})
}

// computeInResult lets a last, elementwise nest work in place: the temporary buffer
// that it reads becomes its result, which the nest before thus brings into cache.
func (c *chain) computeInResult() {
	last := c.links[len(c.links)-1]
	s := last.stages[0]
	result := s.outputs()[0]
	at := slices.IndexFunc(s.operands[:s.inputs], func(o operand) bool {
		return o.value.Type() == result.value.Type() && o.index.Equal(result.index) && c.isLocal(o.value)
	})
	if at < 0 || last.reduces() || len(s.outputs()) != 1 || s.reads(s.inputs) || len(result.index.Results) != s.loops() {
		return
	}
	temporary, mentions := s.operands[at].value, 0
	for _, l := range c.links {
		for _, t := range l.stages {
			for _, a := range t.accesses() {
				if mayAlias(a.buffer, result.value) || l.nest == last.nest && a.buffer == temporary {
					mentions++
				}
			}
		}
	}
	if mentions != 2 {
		return
	}
	for _, l := range c.links {
		for _, t := range l.stages {
			for i := range t.operands {
				if t.operands[i].value == temporary {
					t.operands[i].value = result.value
				}
			}
		}
	}
}

// emitLoops builds the row loops from the given one on. The innermost takes step rows at a time, and the others one.
func (c *chain) emitLoops(b *ir.Builder, parts []*nest, row int, step int64, threads int) {
	rows := c.links[0].rows
	if row == len(rows) {
		var locals localBuffers
		emitAll(b, locals.shrink(b, c, parts))
		locals.free(b)
		return
	}
	size, total := int64(1), parts[0].sizes[rows[row]]
	if row == len(rows)-1 {
		size = step
		if partner := c.overlapPartner(); partner >= 0 && threads <= 1 && total.IsStatic() && total.Const > step && total.Const%step == 0 {
			c.emitOverlapped(b, parts, total.Const, step, partner)
			return
		}
	}
	blockLoop(b, total, size, threads, false, func(b *ir.Builder, offset, size ir.Size) {
		c.emitLoops(b, c.sliceAll(b, parts, row, offset, size), row+1, step, 0)
	})
}

func (c *chain) sliceAll(b *ir.Builder, parts []*nest, row int, offset, size ir.Size) []*nest {
	sliced := make([]*nest, len(parts))
	for i, part := range parts {
		sliced[i] = part.slice(b, span{loop: c.links[i].rows[row], offset: offset, size: size})
	}
	return sliced
}

func emitAll(b *ir.Builder, nests []*nest) {
	for _, n := range nests {
		n.emit(b)
	}
}

// localBuffers stand in for a chain's temporary buffers, and are only as large as one block of rows.
type localBuffers struct {
	shrunk    ir.Mapping
	allocated []*ir.Value
}

// shrink makes the parts, which are the chain's nests for one block, use the local buffers. It allocates each when it first meets it.
func (local *localBuffers) shrink(b *ir.Builder, c *chain, parts []*nest) []*nest {
	for i, part := range parts {
		for k, s := range part.stages {
			for j, o := range s.operands {
				whole := c.links[i].stages[k].operands[j].value
				if local.shrunk.Value(whole) == whole && j >= s.inputs && c.isLocal(whole) {
					local.shrunk.Set(whole, allocBlock(b, whole.Type().Elem(), memref.Sizes(b, o.value)))
					local.allocated = append(local.allocated, ir.Root(local.shrunk.Value(whole)))
				}
				if block := local.shrunk.Value(whole); block != whole {
					s.operands[j].value = block
				}
			}
		}
	}
	return parts
}

func (local *localBuffers) free(b *ir.Builder) {
	for _, buffer := range local.allocated {
		memref.BuildDealloc(b, buffer)
	}
}
