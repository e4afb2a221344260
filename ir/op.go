package ir

import "slices"

// Op is one operation. The slices that its methods return must not be changed.
type Op struct {
	Def *OpDef
	Loc Loc

	ctx        *Context
	block      *Block
	prev, next *Op
	order      int64 // rises along the block while block.ordered holds
	id         int32
	queued     bool // in the rewriter's worklist

	operands []*Value
	uses     []Use // parallel to operands
	results  []*Value
	attrs    DictAttr
	*opExtra
}

// opExtra holds what most ops lack. Those share noExtra.
type opExtra struct {
	segments   []int32 // operands in each group, if the definition cannot tell
	regions    []*Region
	successors []*Block
}

var noExtra = new(opExtra)

// ID returns a small number that no other op of the context has.
func (op *Op) ID() int { return int(op.id) }

// Context returns the context that owns op.
func (op *Op) Context() *Context { return op.ctx }

// Name returns the op's full name, such as "arith.addf".
func (op *Op) Name() string { return op.Def.Name }

// Has reports whether the op has any of the traits.
func (op *Op) Has(traits Trait) bool { return op.Def.Traits&traits != 0 }

// Operands returns all the operands.
func (op *Op) Operands() []*Value { return op.operands }

// Operand returns operand i.
func (op *Op) Operand(i int) *Value { return op.operands[i] }

// Use returns the use that operand i is.
func (op *Op) Use(i int) *Use { return &op.uses[i] }

// SetOperand changes operand i.
func (op *Op) SetOperand(i int, v *Value) { op.uses[i].Set(v) }

// SetOperands replaces all the operands. For an op with several variadic groups, use [Op.SetGroup].
func (op *Op) SetOperands(values ...*Value) {
	op.dropOperands()
	op.takeOperands(values)
	op.changed()
}

func (op *Op) takeOperands(values []*Value) {
	op.operands, op.uses = op.ctx.valueRefs.take(len(values)), op.ctx.uses.take(len(values))
	for i, v := range values {
		op.uses[i] = Use{op: op, index: int32(i)}
		op.uses[i].link(v)
	}
}

func (op *Op) dropOperands() {
	for i := range op.uses {
		op.uses[i].unlink()
	}
	op.operands, op.uses = nil, nil
}

// GroupRange returns the positions of the operands that belong to entry g of the definition's Operands.
func (op *Op) GroupRange(g int) (start, end int) {
	if op.Def.EqualGroups {
		n := len(op.operands) / len(op.Def.Operands)
		return g * n, (g + 1) * n
	}
	if op.segments == nil {
		return portRange(op.Def.Operands, len(op.operands), g)
	}
	for _, n := range op.segments[:g] {
		start += int(n)
	}
	return start, start + int(op.segments[g])
}

// portRange divides n values among ports, of which at most one is variadic or optional.
func portRange(ports []Port, n, g int) (start, end int) {
	for i := range ports[:g+1] {
		start, end = end, end+1
		if ports[i].flexible() {
			end += n - len(ports)
		}
	}
	return start, end
}

// Group returns the operands that belong to entry g of the definition's Operands.
func (op *Op) Group(g int) []*Value {
	start, end := op.GroupRange(g)
	return op.operands[start:end:end]
}

// SetGroup replaces the operands of group g.
func (op *Op) SetGroup(g int, values ...*Value) {
	start, end := op.GroupRange(g)
	if op.segments != nil {
		op.segments[g] = int32(len(values))
	}
	op.SetOperands(slices.Concat(op.operands[:start], values, op.operands[end:])...)
}

// Results returns all the results.
func (op *Op) Results() []*Value { return op.results }

// Result returns result i.
func (op *Op) Result(i int) *Value { return op.results[i] }

// IsUsed reports whether any result is used.
func (op *Op) IsUsed() bool { return slices.ContainsFunc(op.results, (*Value).IsUsed) }

// Attrs returns all the attributes.
func (op *Op) Attrs() DictAttr { return op.attrs }

// Attr returns the named attribute, or nil. An attribute that equals its default may be absent.
//
//go:noinline // hundreds of copies would add to the size of every program
func (op *Op) Attr(name string) Attr { return op.attrs.Get(name) }

// SetAttr sets the named attribute, or removes it if value is nil.
func (op *Op) SetAttr(name string, value Attr) {
	op.attrs = op.attrs.With(name, value)
	if name == symbolNameAttr && op.block != nil {
		op.block.symbols = nil
	}
	op.changed()
}

// IntAttr returns the named integer attribute, or 0.
func (op *Op) IntAttr(name string) int64 {
	number, _ := op.Attr(name).(IntAttr)
	return number.Value
}

// IntsAttr returns the integers of the named attribute, as [IntsOf] does.
func (op *Op) IntsAttr(name string) []int64 { return IntsOf(op.Attr(name)) }

// StringAttr returns the text of the named string, symbol or enum attribute, or "".
func (op *Op) StringAttr(name string) string {
	switch a := op.Attr(name).(type) {
	case StringAttr:
		return string(a)
	case SymbolAttr:
		return string(a)
	case EnumAttr:
		return a.Value
	}
	return ""
}

// Regions returns all the regions.
func (op *Op) Regions() []*Region { return op.regions }

// Region returns region i.
func (op *Op) Region(i int) *Region { return op.regions[i] }

// Body returns the first block of the first region, or nil if there is none.
func (op *Op) Body() *Block {
	if len(op.regions) == 0 {
		return nil
	}
	return op.regions[0].Entry()
}

// Successors returns the blocks that a terminator may jump to.
func (op *Op) Successors() []*Block { return op.successors }

// SetSuccessor changes successor i.
func (op *Op) SetSuccessor(i int, block *Block) {
	op.successors[i] = block
	op.changed()
}

// Block returns the block that holds op, or nil if op is detached or erased.
func (op *Op) Block() *Block { return op.block }

// Next returns the following op of the block, or nil.
func (op *Op) Next() *Op { return op.next }

// Prev returns the preceding op of the block, or nil.
func (op *Op) Prev() *Op { return op.prev }

// Parent returns the op whose region holds op, or nil.
func (op *Op) Parent() *Op { return op.block.Parent() }

// Enclosing returns the nearest op around op that is of the given kind, or nil.
func (op *Op) Enclosing(def *OpDef) *Op {
	for op = op.Parent(); op != nil && op.Def != def; {
		op = op.Parent()
	}
	return op
}

// Contains reports whether other is op or lies within it.
func (op *Op) Contains(other *Op) bool {
	for other != nil && other != op {
		other = other.Parent()
	}
	return other != nil
}

// Defines reports whether v is defined within op's regions.
func (op *Op) Defines(v *Value) bool { return op.Contains(v.Block().Parent()) }

// IsBefore reports whether op precedes other, which is in the same block.
func (op *Op) IsBefore(other *Op) bool {
	op.block.ensureOrder()
	return op.order < other.order
}

// MoveBefore moves op to just before anchor.
func (op *Op) MoveBefore(anchor *Op) {
	if op != anchor {
		op.Detach()
		anchor.block.insert(op, anchor)
	}
}

// MoveAfter moves op to just after anchor.
func (op *Op) MoveAfter(anchor *Op) {
	if op != anchor {
		op.Detach()
		anchor.block.insert(op, anchor.next)
	}
}

// Detach takes op out of its block, to be inserted elsewhere.
func (op *Op) Detach() {
	if op.block != nil {
		op.block.remove(op)
	}
}

// Erase removes op and everything in it for good. Nothing outside it may still use its results.
func (op *Op) Erase() {
	op.Detach()
	op.dropOperands()
	for _, region := range op.regions {
		for _, block := range region.blocks {
			block.eraseOps()
		}
	}
}

// ReplaceWith makes the users of op's results use the values instead, and erases op.
func (op *Op) ReplaceWith(values ...*Value) {
	if op.ctx.Replacing != nil {
		op.ctx.Replacing(op, values)
	}
	for i, result := range op.results {
		result.ReplaceUses(values[i])
	}
	op.Erase()
}

// Walk calls visit on op and then on every op within it, in order. Visit may
// erase or replace the op that it is given; ops that it inserts next to that
// one are not visited.
func (op *Op) Walk(visit func(*Op)) {
	visit(op)
	for _, region := range op.regions {
		for _, block := range region.blocks {
			for inner := range block.Ops() {
				inner.Walk(visit)
			}
		}
	}
}

// WalkPost is [Op.Walk], but visits an op after the ops within it.
func (op *Op) WalkPost(visit func(*Op)) {
	for _, region := range op.regions {
		for _, block := range region.blocks {
			for inner := range block.Ops() {
				inner.WalkPost(visit)
			}
		}
	}
	visit(op)
}

// Find returns the first of op and the ops within it that satisfies the condition, or nil.
func (op *Op) Find(condition func(*Op) bool) *Op {
	if condition(op) {
		return op
	}
	for _, region := range op.regions {
		for _, block := range region.blocks {
			for inner := block.first; inner != nil; inner = inner.next {
				if found := inner.Find(condition); found != nil {
					return found
				}
			}
		}
	}
	return nil
}

// Collect returns, in order, those of op and the ops within it that are of the given kind.
func (op *Op) Collect(def *OpDef) []*Op {
	var found []*Op
	op.Walk(func(inner *Op) {
		if inner.Def == def {
			found = append(found, inner)
		}
	})
	return found
}

// changed tells a rewrite in progress to look at op again.
func (op *Op) changed() {
	if op.ctx.worklist != nil {
		op.ctx.worklist.push(op)
	}
}
