package interp

import "github.com/kiln/kiln/ir"

// Tensors are values, but copying one for each insertion would make a loop over its
// elements quadratic. So the last user of a tensor may write to its buffer, unless that
// is marked shared; and a buffer is marked when any other user may have passed it on.

// lastUse caches the use after which a value is dead. It is nil if no single use is.
type lastUse struct {
	known bool
	use   *ir.Use
}

func (c *Compiler) isLastUse(use *ir.Use) bool {
	last := c.lastUses.At(use.Value())
	if !last.known {
		*last = lastUse{true, findLastUse(use.Value())}
	}
	return last.use == use
}

func findLastUse(v *ir.Value) (last *ir.Use) {
	var latest *ir.Op
	for use := range v.Uses() {
		switch user := v.Block().AncestorOf(use.Op()); {
		case user == nil:
			return nil
		case user == latest:
			last = nil
		case latest == nil || latest.IsBefore(user):
			latest, last = user, use
		}
	}
	if last == nil || last.Op() != latest {
		return nil
	}
	return last
}

// Writable returns a function that gives the contents of op's operand i in an array
// that the op may write and return. It copies unless the operand is a tensor that
// nothing else needs. A memref is returned as it is.
func (c *Compiler) Writable(op *ir.Op, i int) func(*Frame) *Array {
	slot, t := c.Slot(op.Operand(i)), op.Operand(i).Type()
	dead := t.IsTensor() && c.isLastUse(op.Use(i))
	return func(f *Frame) *Array {
		a := f.Slots[slot].Array
		if t.IsMemRef() || dead && !a.Buffer.shared {
			return a
		}
		return a.Clone()
	}
}

// trackSharing adds to op's step the marking of the tensors that outlive it and that it may pass on.
func (c *Compiler) trackSharing(op *ir.Op, run Step) Step {
	var live []int
	for i, operand := range op.Operands() {
		if operand.Type().IsTensor() && !c.isLastUse(op.Use(i)) {
			live = append(live, c.Slot(operand))
		}
	}
	if live == nil {
		return run
	}
	// An op that runs no other code passes a tensor on only through its results.
	if run != nil && len(op.Regions()) == 0 && !op.Has(ir.Terminator) && op.Effects() != ir.AnyEffect {
		results := c.Slots(op.Results())
		return func(f *Frame) {
			run(f)
			for _, result := range results {
				for _, operand := range live {
					if a := f.Slots[result].Array; a != nil && a.Buffer == f.Slots[operand].Array.Buffer {
						a.Share()
					}
				}
			}
		}
	}
	return func(f *Frame) {
		for _, operand := range live {
			f.Slots[operand].Array.Share()
		}
		if run != nil {
			run(f)
		}
	}
}
