package counted

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/symbolic"
)

// A counter is an scf.while whose one test is that an argument, which grows by a constant, is below a bound.
// The test comes first, as MLIR has it, or last, as Kiln does:
//
//	while (%i < %n) { …; %i += 4 }          if (%i < %n) { do { …; %i += 4 } while (%i < %n) }
type counter struct {
	*ir.Op
	test, body  *ir.Block
	passed      []*ir.Value // by the test
	next        []*ir.Value // what the arguments become, in terms of the block that does the work
	index       int         // of the argument that counts
	upper, step *ir.Value
}

// count replaces an scf.while by an scf.for, if it is one.
func count(loop *ir.Op) {
	c := counter{Op: loop, test: loop.Region(0).Entry(), body: loop.Region(1).Entry()}
	end := c.test.Last()
	compare := end.Operand(0).DefinedBy(arith.CmpI)
	if compare == nil || compare.Block() != c.test {
		return
	}
	c.passed, c.next = end.Operands()[1:], slices.Clone(c.body.Last().Operands())
	for op := c.test.First(); op != end; {
		// Constants may stand anywhere, as may a bound that is computed again for each test.
		later := op.Next()
		if op.IsSpeculatable() && len(op.Regions()) == 0 && op != compare && !slices.ContainsFunc(op.Operands(), loop.Defines) {
			op.MoveBefore(loop)
		}
		op = later
	}
	if c.testsFirst(compare) {
		c.replace(c.body, c.passed)
	} else if c.testsLast(compare) {
		c.replace(c.test, c.test.Args())
	}
}

func (c *counter) testsFirst(compare *ir.Op) bool {
	isArg := func(v *ir.Value) bool { return slices.Contains(c.test.Args(), v) }
	index := compare.Operand(0)
	if c.test.First() != compare || compare.Next().Next() != nil || arith.PredicateOf(compare) != arith.SLT || !isArg(index) ||
		slices.ContainsFunc(c.passed, func(v *ir.Value) bool { return c.Defines(v) && !isArg(v) }) {
		return false
	}
	c.index, c.upper = index.Index(), compare.Operand(1)
	sum := c.next[c.index].DefinedBy(arith.AddI)
	if sum == nil || !slices.Contains(c.body.Args(), sum.Operand(0)) || c.passed[sum.Operand(0).Index()] != index {
		return false
	}
	c.step = sum.Operand(1)
	return c.isSound(false)
}

func (c *counter) testsLast(compare *ir.Op) bool {
	if c.body.First() != c.body.Last() {
		return false
	}
	for i, v := range c.next {
		if slices.Contains(c.body.Args(), v) {
			c.next[i] = c.passed[v.Index()]
		}
	}
	for i, result := range c.Results() {
		if result.IsUsed() && !slices.Contains(c.next, c.passed[i]) {
			return false
		}
	}
	for i, v := range c.next {
		sum := v.DefinedBy(arith.AddI)
		if sum == nil || sum.Operand(0) != c.test.Arg(i) {
			continue
		}
		c.index, c.step = i, sum.Operand(1)
		// Where the sum might wrap around, the test is that more than a step is left.
		left := compare.Operand(1).DefinedBy(arith.SubI)
		switch predicate := arith.PredicateOf(compare); {
		case predicate == arith.SLT && compare.Operand(0) == v:
			c.upper = compare.Operand(1)
			return c.isSound(false) && c.isEntered()
		case predicate == arith.ULT && compare.Operand(0) == c.step && left != nil && left.Operand(1) == c.test.Arg(i):
			c.upper = left.Operand(0)
			return c.isSound(true) && c.isEntered()
		}
	}
	return false
}

// isSound reports whether the bound is fixed, and the counter rises to it without wrapping around.
func (c *counter) isSound(cannotWrap bool) bool {
	step, _ := ir.ConstantInt(c.step)
	if step <= 0 || c.Defines(c.upper) || !c.upper.Type().IsIntOrIndex() {
		return false
	}
	return cannotWrap || symbolic.Exact().Of(c.upper).Interval().High <= symbolic.IntervalOf(c.upper.Type()).High-(step-1)
}

// isEntered reports whether the first value of the counter is below the bound.
func (c *counter) isEntered() bool {
	numbers := symbolic.Exact()
	if parent := c.Parent(); parent.Def == scf.If && parent.Body() == c.Block() {
		numbers.Assume(parent.Operand(0), true)
	}
	return numbers.Proves(numbers.Of(c.Operand(c.index)), symbolic.Less, numbers.Of(c.upper))
}

// replace builds the scf.for around the block that does the work, whose arguments stand for the given values of the test.
func (c *counter) replace(work *ir.Block, stands []*ir.Value) {
	// Result i is what some argument has become at the end, unless it is the same all along.
	finals := c.next
	if work == c.body {
		finals = c.test.Args()
	}
	keepsIndex := false
	for i, result := range c.Results() {
		keepsIndex = keepsIndex || result.IsUsed() && slices.Index(finals, c.passed[i]) == c.index
	}
	but := func(values []*ir.Value) []*ir.Value {
		if keepsIndex {
			return values
		}
		return slices.Delete(slices.Clone(values), c.index, c.index+1)
	}
	with := func(values []*ir.Value, index *ir.Value) []*ir.Value {
		if keepsIndex {
			return slices.Clone(values)
		}
		return slices.Insert(slices.Clone(values), c.index, index)
	}
	b := ir.Before(c.Op)
	step, _ := ir.ConstantInt(c.step)
	loop := scf.BuildFor(b, c.Operand(c.index), c.upper, arith.Int(b, c.upper.Type(), step), but(c.Operands()), func(b *ir.Builder, iv *ir.Value, carried []*ir.Value) []*ir.Value {
		var m ir.Mapping
		m.SetAll(c.test.Args(), with(carried, iv))
		m.Set(c.test.Arg(c.index), iv)
		m.SetAll(work.Args(), m.Values(stands))
		for op := work.First(); op.Next() != nil; op = op.Next() {
			b.Clone(op, &m)
		}
		return but(m.Values(c.next))
	})
	ends, results := with(loop.Results(), c.upper), slices.Clone(c.passed)
	for i, v := range results {
		if at := slices.Index(finals, v); at >= 0 {
			results[i] = ends[at]
		}
	}
	c.ReplaceWith(results...)
	dropGuard(loop)
}

// dropGuard removes an scf.if that only skips a loop without steps.
func dropGuard(l scf.ForOp) {
	guard := l.Parent()
	if guard.Def != scf.If || guard.Body() != l.Block() {
		return
	}
	test, otherwise := guard.Operand(0).DefinedBy(arith.CmpI), guard.Region(1).Entry()
	if test == nil || arith.PredicateOf(test) != arith.SLT || !slices.Equal(test.Operands(), l.Operands()[:2]) || otherwise != nil && otherwise.First() != otherwise.Last() {
		return
	}
	for op := l.Block().First(); op.Next() != nil; op = op.Next() {
		if op != l.Op && !op.IsSpeculatable() {
			return
		}
	}
	for i, v := range l.Block().Last().Operands() {
		if v.Op() != l.Op || l.Inits()[v.Index()] != otherwise.Last().Operand(i) {
			return
		}
	}
	guard.ReplaceWith(ir.Before(guard).Inline(l.Block())...)
}
