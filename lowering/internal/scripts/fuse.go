package scripts

import (
	"errors"
	"slices"

	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/transform"
)

// fuse follows the operands of the tiled op, and of each op that it fuses, back to their producers.
func fuse(s *step, op *ir.Op) error {
	sizes, err := s.sizes("static_tile_sizes", 1)
	order, otherErr := s.sizes("static_tile_interchange", 2)
	if err = errors.Join(err, otherErr); err != nil {
		return err
	}
	t, err := s.tile(op, sizes, order, s.Attr("use_forall") != nil, false)
	if err != nil || len(t.Loops) == 0 || t.Loops[0] == nil {
		return s.giveTiling(t, err)
	}
	loop := t.Loops[0]
	var producers []*ir.Op
	for pending := []*ir.Op{t.Op}; len(pending) > 0; pending = pending[1:] {
		for _, v := range slices.Clone(pending[0].Operands()) {
			if !v.Type().IsTensor() {
				continue
			}
			slice := tensor.Uncast(v).DefinedBy(tensor.ExtractSlice)
			if slice == nil || !loop.Contains(slice) {
				continue
			}
			source := slice.Operand(0)
			if start := s.startOf(slice, loop); start != nil {
				source = start.Value()
			}
			if source.Op() == nil || loop.Contains(source.Op()) {
				continue
			}
			// A producer that cannot be fused stays in front of the loops.
			if fused, err := s.fuseSlice(source, slice, loop); err == nil {
				pending, producers = append(pending, fused), append(producers, source.Op())
			}
		}
	}
	for _, producer := range producers {
		eraseIfUnused(producer)
	}
	return s.giveTiling(t, nil)
}

// fuseInto fuses the producers in any order that works, since one may only be used in the loop once another is.
func fuseInto(s *step) error {
	s.in[0].deduplicate()
	producers := s.in[0].ops()
	if len(s.in[1].items) != 1 {
		return s.refuse(nil, "its second handle must have one op, but has %d", len(s.in[1].items))
	}
	loop := s.in[1].items[0].op
	for len(producers) > 0 {
		// One that another producer uses waits for that.
		isLast := func(op *ir.Op) bool {
			return !slices.ContainsFunc(producers, func(other *ir.Op) bool {
				return slices.ContainsFunc(other.Operands(), func(v *ir.Value) bool { return v.Op() == op })
			})
		}
		at := slices.IndexFunc(producers, isLast)
		if err := s.fuseProducer(producers[at], loop); err != nil {
			return s.refuse(producers[at], "%v", err)
		}
		producers = slices.Delete(producers, at, at+1)
	}
	s.out[1].add(loop)
	return nil
}

// fuseProducer gives each slice of a producer that a loop takes an op of its own. Any other use gets a copy of the whole op.
func (s *step) fuseProducer(producer, loop *ir.Op) error {
	if loop.Contains(producer) || producer.Contains(loop) || producer.Effects() != 0 {
		return errors.New("it must stand outside the loop, and work on tensors")
	}
	if producer.Def == tensor.Pad {
		producer.Remarkf("fusion", "stays in front of the loop at %v, since a part of it would need a test for each side", loop.Loc)
		s.out[0].add(producer)
		return nil
	}
	count := len(s.out[0].items)
	for _, op := range within(loop) {
		for i, v := range op.Operands() {
			if op.Def == tensor.ExtractSlice && i == 0 {
				if start := s.startOf(op, loop); start != nil {
					v = start.Value()
				}
			}
			if v.Op() != producer || op == loop || op.Def == tensor.Dim {
				continue
			}
			if op.Def == tensor.ExtractSlice && i == 0 {
				if fused, err := s.fuseSlice(v, op, loop); err == nil {
					s.out[0].add(fused)
					break
				} else if op.Operand(0) != v {
					return err
				}
			}
			at := op
			if op.Parent().Def == scf.InParallel {
				at = op.Parent()
			}
			copied := ir.Before(at).Clone(producer, nil)
			op.SetOperand(i, copied.Result(v.Index()))
			s.out[0].add(copied)
		}
	}
	if len(s.out[0].items) == count {
		return errors.New("the loop does not use it, or only as a start that several steps update")
	}
	eraseIfUnused(producer)
	return nil
}

// eraseIfUnused does not count the uses that only ask for a size, which a destination has too.
func eraseIfUnused(op *ir.Op) {
	if op.Block() == nil {
		return
	}
	if first, end := op.Destinations(); first < end {
		for _, result := range op.Results() {
			for _, use := range slices.Collect(result.Uses()) {
				if use.Op().Def == tensor.Dim {
					use.Set(destinationOf(result))
				}
			}
		}
	}
	if !op.IsUsed() {
		op.Erase()
	}
}

func destinationOf(result *ir.Value) *ir.Value {
	first, _ := result.Op().Destinations()
	return result.Op().Operand(first + result.Index())
}

// fuseSlice computes a slice of a result within a loop. If the result is what the loop starts from, the loop starts from the producer's destination instead.
func (s *step) fuseSlice(result *ir.Value, slice, loop *ir.Op) (*ir.Op, error) {
	start := s.startOf(slice, loop)
	fused, err := transform.FuseSlice(result, slice)
	if err == nil && start != nil {
		start.Set(destinationOf(result))
	}
	return fused, err
}

// startOf returns the operand of a loop that a slice within it sees unchanged, if each of its elements is in that slice at just one step. Otherwise it returns nil.
// That holds for a tensor that a tiling's loops carry, as long as each of them moves the slice.
func (s *step) startOf(slice, loop *ir.Op) *ir.Use {
	for carried := slice.Operand(0); carried.Op() == nil; {
		owner := carried.Block().Parent()
		if !s.tilings[owner] || !loop.Contains(owner) {
			return nil
		}
		counters := len(carried.Block().Args()) - len(owner.Results())
		for i, counter := range carried.Block().Args()[:counters] {
			if !runsOnce(owner, i) && !slices.ContainsFunc(slice.Operands()[1:], func(v *ir.Value) bool { return dependsOn(v, counter) }) {
				return nil
			}
		}
		start := owner.Use(len(owner.Operands()) - len(carried.Block().Args()) + carried.Index())
		for use := range carried.Uses() {
			isPutBack := (use.Op().Def == tensor.InsertSlice || use.Op().Def == tensor.ParallelInsertSlice) && use.Index() == 1
			if !use.Op().Contains(slice) && !isPutBack && use.Op().Def != tensor.Dim {
				return nil
			}
		}
		if carried = start.Value(); owner == loop {
			return start
		}
	}
	return nil
}

func runsOnce(loop *ir.Op, counter int) bool {
	if loop.Def == scf.Forall {
		return scf.ForallOp{Op: loop}.Ranges()[counter].Upper.Is(1)
	}
	trips, _ := scf.ForOp{Op: loop}.TripCount()
	return trips == 1
}

func dependsOn(v, counter *ir.Value) bool {
	if v.Op() == nil || !counter.Block().Encloses(v.Block()) {
		return v == counter
	}
	return slices.ContainsFunc(v.Op().Operands(), func(v *ir.Value) bool { return v.Type() == ir.Index && dependsOn(v, counter) })
}
