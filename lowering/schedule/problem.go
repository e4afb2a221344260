// Package schedule decides how a loop nest is run: its tiles for threads, caches
// and registers, the order of its loops, and which operands are packed.
//
// A [Problem] describes the nest as plain numbers, and [Choose] finds a [Schedule]
// for it with a model of the CPU. Only this package knows what makes a nest
// fast. The passes carry out any schedule that [Schedule.Check] accepts.
//
// The model reads the ports, the latency and the caches from a [target.CPU]. A
// constant that is called empirical has no derivation: it was found by
// measuring, mostly on a Zen 4. The choices that it leads to are saved in testdata.
//
// Package store keeps schedules in files, and package search varies them for the tuner.
package schedule

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/target"
)

// Problem is what a schedule depends on.
type Problem struct {
	// Loops lists the parallel loops, then the reductions, each outermost first.
	Loops []Loop
	// Operands are those of the reduction or elementwise op at the nest's core,
	// in its order, and then those of the ops fused before and after it.
	Operands []Operand
	// Work is the number of instructions that the core op's body takes. A multiply and add is one.
	Work int
	// LaneBytes is the part of a register that one lane takes. Wider elements fill several, and count as often in Work.
	LaneBytes int
	// Reorderable says that the terms of the reduction may be combined in any order.
	Reorderable bool
	// Group is how many steps of the last loop one instruction takes, if both inputs are packed for it: 1, 2 or 4.
	Group int64
	// Threads is the most threads that the nest may use.
	Threads int
	// WholeSums says that the number of threads must not change the order of any reduction.
	WholeSums bool
}

// Loop is one loop of a nest.
type Loop struct {
	Size      int64 // may be [ir.Dynamic]
	Reduction bool
	// Expected, if not zero, is what a dynamic Size is likely to be.
	Expected int64
	// Repeats says that a dynamic loop may well have a single step, so no tile runs along it. See expect.go.
	Repeats bool
	// Panel, if not zero, is the tile size that an operand's packed layout demands.
	Panel int64
	// Gathers counts the body's own loads that are gathers along this loop, and whole vectors along another.
	Gathers int
	// Invariant is the part of the problem's Work that is the same at each step of the loop, and so is shared by a tile's rows.
	Invariant int
}

// Operand is one buffer that a nest reads or writes.
type Operand struct {
	// Strides gives, for each loop, the elements between one step and the next:
	// 0 if the loop does not move through the operand, [ir.Dynamic] if unknown.
	Strides []int64
	Bytes   int // of an element
	// Work is the part of the problem's Work that packing the operand at run time does instead.
	Work int
	// Outer operands are touched once for each result, not at each step of the reduction.
	Outer     bool
	Fused     bool // it belongs to an op before or after the core
	Output    bool
	Transient bool // it is an output that only the fused ops read, from registers
	Packable  bool // it can be copied into another layout
	// Continued says that the operand is one block of a long buffer, whose next block follows it in memory.
	Continued bool
	Constant  bool // it can be packed at compile time

	prepared bool // it is a constant that is better packed at run time
}

// String returns the sizes of the loops, such as "64x?x32".
func (p *Problem) String() string {
	sizes := make([]string, len(p.Loops))
	for i, loop := range p.Loops {
		sizes[i] = "?"
		if loop.Size != ir.Dynamic {
			sizes[i] = strconv.FormatInt(loop.Size, 10)
		}
	}
	return strings.Join(sizes, "x")
}

// wordBytes is the width in which sums of narrower elements are mostly computed.
const wordBytes = 4

// Lanes returns the number of elements in one of the nest's vectors.
func (p *Problem) Lanes(cpu target.CPU) int64 {
	return int64(cpu.Lanes(8 * cmp.Or(p.LaneBytes, wordBytes)))
}

// assumedSize stands in for a size that is known only at run time. It is large, and most tiles divide it.
const assumedSize = 960

// Size returns the trip count to plan for.
func (p *Problem) Size(loop int) int64 {
	if size := p.Loops[loop].Size; size != ir.Dynamic {
		return size
	}
	return cmp.Or(p.Loops[loop].Expected, assumedSize)
}

// product multiplies the sizes of the loops that satisfy the condition.
func (p *Problem) product(include func(loop int) bool) float64 {
	product := 1.0
	for loop := range p.Loops {
		if include(loop) {
			product *= float64(p.Size(loop))
		}
	}
	return product
}

// NumParallel returns the number of parallel loops, which is also the position of the first reduction.
func (p *Problem) NumParallel() int {
	for loop := range p.Loops {
		if p.Loops[loop].Reduction {
			return loop
		}
	}
	return len(p.Loops)
}

// Reduces reports whether the nest has a reduction.
func (p *Problem) Reduces() bool { return p.reducesAlong(p.lastLoop()) }

// reducesAlong reports whether the loop, which may be [None], is a reduction.
func (p *Problem) reducesAlong(loop int) bool { return loop != None && p.Loops[loop].Reduction }

// fillsPanel reports whether the loop, which may be [None], runs along the panels of a packed copy.
func (p *Problem) fillsPanel(loop int) bool { return loop != None && p.Loops[loop].Panel != 0 }

func (p *Problem) lastLoop() int { return len(p.Loops) - 1 }

func (p *Problem) group() int64 { return max(p.Group, 1) }

// output returns the position of the first output.
func (p *Problem) output() int {
	return slices.IndexFunc(p.Operands, func(o Operand) bool { return o.Output })
}

// position returns the index of one of the problem's own operands.
func (p *Problem) position(o *Operand) int {
	i := 0
	for o != &p.Operands[i] {
		i++
	}
	return i
}

// depth returns the number of terms in each result.
func (p *Problem) depth() float64 {
	return p.product(func(loop int) bool { return p.Loops[loop].Reduction })
}

// elements returns how many of an operand's elements the nest touches, counting those of overlapping windows each time.
func (p *Problem) elements(o *Operand) float64 { return p.product(o.Moves) }

// reuse returns how often the nest touches each of an operand's elements.
func (p *Problem) reuse(o *Operand) float64 {
	return p.product(func(loop int) bool { return !o.Moves(loop) })
}

// Footprint returns the bytes of an operand that the nest touches.
func (p *Problem) Footprint(o *Operand) float64 { return p.elements(o) * float64(o.Bytes) }

// Moves reports whether the loop, which may be [None], moves through the operand.
func (o *Operand) Moves(loop int) bool { return loop != None && o.Strides[loop] != 0 }

// Contiguous reports whether the loop, which may be [None], steps from one element to the next.
func (o *Operand) Contiguous(loop int) bool { return loop != None && o.Strides[loop] == 1 }

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

func roundUp(a, multiple int64) int64 { return ceilDiv(a, multiple) * multiple }

// clamp lets least win if it is above most.
func clamp(n, least, most int64) int64 { return max(least, min(n, most)) }
