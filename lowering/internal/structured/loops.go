package structured

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
)

// loopsPass writes out the loops of each structured op on memrefs:
//
//	linalg.matvec ins(%a, %x) outs(%y)
//
// becomes
//
//	scf.for %m { scf.for %k { store(load %y[%m] + load %a[%m, %k] * load %x[%k], %y[%m]) } }
//
// The loops keep their order, which is the op's definition.
var loopsPass = LoopsPass("convert-linalg-to-loops", "scf.for loops", ToLoops)

// LoopsPass returns the pass that makes loops of some kind. As in MLIR, it leaves the ops on tensors.
func LoopsPass(name, loops string, convert func(linalg.Structured)) *ir.Pass {
	return &ir.Pass{Name: name, Summary: "Rewrites linalg ops on memrefs as " + loops + " around loads and stores.", Run: func(module *ir.Op, _ ir.Options) error {
		decompose(module)
		eachNest(module, func(s linalg.Structured) {
			if s.OnMemRefs() {
				convert(s)
			} else {
				s.Op.Remarkf("schedule", "works on tensors, so it becomes no loops before --one-shot-bufferize")
			}
		})
		return nil
	}}
}

// ToLoops replaces a structured op on memrefs by loops.
func ToLoops(s linalg.Structured) {
	b := ir.Before(s.Op)
	sizes := s.Sizes(b)
	// A loop that runs once needs no op: its index is 0.
	running := slices.DeleteFunc(slices.Clone(sizes), func(size ir.Size) bool { return size.Is(1) })
	scf.BuildNest(b, scf.UpTo(running...), nil, func(b *ir.Builder, ivs, _ []*ir.Value) []*ir.Value {
		point := make([]ir.Size, len(sizes))
		for loop, size := range sizes {
			if !size.Is(1) {
				point[loop].Value, ivs = ivs[0], ivs[1:]
			}
		}
		buildIteration(b, s, point)
		return nil
	})
	s.Op.Erase()
}

// buildIteration moves the op's body to the builder's position, between the loads and the stores for one point.
func buildIteration(b *ir.Builder, s linalg.Structured, point []ir.Size) {
	elements := slices.Clone(s.Op.Operands())
	subscripts := make([][]*ir.Value, len(elements))
	for i, operand := range s.Op.Operands() {
		read := s.Body.Arg(i).IsUsed()
		if !operand.Type().IsMemRef() || !read && i < len(s.Inputs) {
			continue
		}
		if subscripts[i] = arith.ValuesOf(b, affine.BuildMap(b, s.Maps[i], point...)); read {
			elements[i] = memref.BuildLoad(b, operand, subscripts[i]...)
		}
	}
	replaceIndices(s, func(b *ir.Builder, loop int) *ir.Value { return arith.ValueOf(b, point[loop]) })
	for i, element := range b.Inline(s.Body, elements...) {
		memref.BuildStore(b, element, s.Outputs[i], subscripts[len(s.Inputs)+i]...)
	}
}
