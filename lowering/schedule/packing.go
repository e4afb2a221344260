package schedule

import (
	"slices"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/target"
)

// How often an operand must be read for a copy to pay. All are empirical.
const (
	// packReuse is for one that is contiguous already, and in the L2 cache.
	packReuse = 24
	// distantReuse is for one beyond the L2 cache. Up to here a tile or two take all the rows that read it.
	distantReuse = maxStreams + 2
	// transposeReuse is for one whose elements are broadcast, which the copy must transpose.
	transposeReuse = 4 * packReuse
)

// The cycles that a copy takes to start, and to load and store one vector.
const packOverhead, copyCost = 50, 2

func (m *model) choosePacking() {
	for i := range m.Operands {
		if o := &m.Operands[i]; m.packs(o, m.Vector) {
			m.Pack = append(m.Pack, i)
			m.because("operand %d is packed: each element is read %d times", int64(i), int64(m.reuse(o)))
		}
	}
}

// packs decides whether an operand is packed, given the vector loop.
func (m *model) packs(o *Operand, vector int) bool {
	if !o.Packable || vector == None || m.reducesAlong(vector) || !m.Reduces() {
		return false
	}
	last, reuse := m.lastLoop(), m.reuse(o)
	widens := o.Bytes < min(m.LaneBytes, wordBytes) && reuse >= packReuse // once in the copy, and not at each use
	switch {
	case m.Group > 1:
		return true
	case !o.Moves(vector):
		// Each step of the reduction would otherwise fetch a cache line for a few scalars.
		strided := o.Moves(last) && !o.Contiguous(last)
		repays := o.Constant || m.Size(vector) >= transposeReuse && m.outgrows(o, m.l1)
		return strided && repays || widens
	case o.Constant:
		return true
	case !o.Contiguous(vector):
		return reuse > 1 && !m.staysInTile(o, vector)
	case m.streamsInPlace(o):
		return false
	case m.outgrows(o, m.l2Budget()):
		return reuse > distantReuse || reuse > maxStreams && m.sharesSets(o, last)
	}
	return widens || reuse >= packReuse && m.outgrows(o, m.l1)
}

// remainingWork returns the instructions that are left in the body once its operands are packed, with those that its gathers take.
func (m *model) remainingWork(vector int) int64 {
	work := m.Work
	if vector != None {
		work += m.Loops[vector].Gathers * int(m.gatherCost())
	}
	for i := range m.Operands {
		if o := &m.Operands[i]; o.Work > 0 && !o.Constant && m.Group == 1 && m.packs(o, vector) {
			work -= o.Work
		}
	}
	return int64(max(work, 1))
}

func (m *model) packingCycles(o *Operand, vector int) float64 {
	lanes, loadPorts := float64(m.lanes), float64(m.cpu.Core.Ports.Load)
	perVector := m.gatherCost() / loadPorts
	switch {
	case o.Constant:
		return 0
	case o.Contiguous(vector):
		perVector = copyCost
	case slices.Contains(o.Strides, 1):
		perVector = copyCost + m.transposeCost()/float64(m.squareSide())/loadPorts
	}
	if wellBeyondL1 := 4 * m.l1; m.outgrows(o, m.l2) || o.Continued && m.outgrows(o, wellBeyondL1) {
		// A copy has no arithmetic to hide its cache misses behind.
		misses := lanes * float64(o.Bytes) / target.CacheLine
		if !o.Contiguous(vector) {
			misses *= 2 // a transposition has many rows on their way at once
		}
		perVector += misses * lineFetchCost
	}
	return packOverhead + perVector*m.elements(o)/lanes
}

// PreferPreparing marks as not constant the operands that are better packed at run time,
// because their share of the work, such as dequantization, is then done once and not for every row.
func (p *Problem) PreferPreparing() {
	for i := range p.Operands {
		if o := &p.Operands[i]; o.Work > 0 && p.reuse(o) >= packReuse {
			o.Constant, o.prepared = false, o.Constant
		}
	}
}

// FewSteps is the most steps of a loop that do not repay packing an operand for them.
const FewSteps = maxStreams

// IfFew returns the dynamic loop whose steps a schedule packs an operand for, or [None]. With it
// comes the problem as it is when that loop has at most [FewSteps], which deserves a schedule of its own.
func (p *Problem) IfFew(s *Schedule) (loop int, few *Problem) {
	for _, i := range s.Pack {
		o := &p.Operands[i]
		if o.Constant || !o.Moves(s.Vector) || p.reuse(o) != assumedSize {
			continue
		}
		at := slices.IndexFunc(s.Order, func(loop int) bool { return !o.Moves(loop) })
		if at < 0 || p.Loops[s.Order[at]].Size != ir.Dynamic {
			continue
		}
		changed := *p
		changed.Loops, changed.Group = slices.Clone(p.Loops), 1
		changed.Loops[s.Order[at]].Expected = FewSteps / 2
		changed.Operands = slices.Clone(p.Operands)
		for k := range changed.Operands {
			changed.Operands[k].Constant = p.Operands[k].Constant || p.Operands[k].prepared
		}
		return s.Order[at], &changed
	}
	return None, nil
}
