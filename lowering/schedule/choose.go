package schedule

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/target"
)

// Choice is a schedule with the model's account of it.
type Choice struct {
	Schedule
	// Cycles is the model's estimate of the nest's time on one thread. A vector that takes two turns on a port counts as one.
	Cycles float64

	// elapsed rates the time that the nest takes its threads, if it may have several.
	elapsed float64
	reasons []reason
}

// reason is a sentence that is formatted only if someone asks.
type reason struct {
	format string
	args   [3]int64
	n      int
}

// Reasons explains each decision in a sentence.
func (c *Choice) Reasons() []string {
	sentences := make([]string, len(c.reasons))
	for i, r := range c.reasons {
		sentences[i] = fmt.Sprintf(r.format, []any{r.args[0], r.args[1], r.args[2]}[:r.n]...)
	}
	return sentences
}

func (c *Choice) because(format string, args ...int64) {
	r := reason{format: format}
	r.n = copy(r.args[:], args)
	c.reasons = append(c.reasons, r)
}

// model holds one choice in the making.
type model struct {
	*Problem
	Choice
	caches
	cpu   *target.CPU
	lanes int64
}

func newModel(p *Problem, cpu *target.CPU) *model {
	start := Choice{Schedule: Plain(p), reasons: make([]reason, 0, 8)}
	return &model{Problem: p, Choice: start, caches: cachesOf(cpu), cpu: cpu, lanes: p.Lanes(*cpu)}
}

// Choose returns the schedule that the model expects to be fastest. It settles
// the register tile first, since that fixes the speed of the innermost loop,
// and then the blocks that keep this loop fed from the caches.
func Choose(p *Problem, cpu target.CPU) Choice {
	m := newModel(p, &cpu)
	return m.retiled(m.complete(m.rowByRow(m.bestTile())))
}

// Around returns the schedule that the model builds around a given register tile.
func Around(tile RegisterTile, p *Problem, cpu target.CPU) Schedule {
	return newModel(p, &cpu).complete(tile).Schedule
}

// complete takes the decisions that follow from the register tile.
func (m *model) complete(tile RegisterTile) Choice {
	m.adoptTile(tile)
	m.chooseUnrolling(tile)
	m.chooseOrder(tile)
	if !m.isFolded(tile) {
		m.choosePacking()
		m.chooseBlocks(tile)
	}
	m.chooseThreads()
	m.prefetchWeights(tile)
	return m.Choice
}

func (m *model) adoptTile(tile RegisterTile) {
	m.Vector, m.Cycles = tile.Vector, tile.Cycles
	m.because("of the tiles that fit %d vector registers, the model expects this one to take the fewest cycles", int64(m.cpu.VectorRegisters))
	if tile.Vector != None {
		m.Tile[tile.Vector] = tile.Width
		m.because("loop %d runs along the vectors, %d elements at a time", int64(tile.Vector), tile.Width)
	} else {
		m.because("no loop runs along the vectors: none may, or none would gain by it")
	}
	if m.isFolded(tile) {
		m.because("that is less than a vector, whose other lanes run on into the next rows")
	}
	for loop := range m.Loops {
		if tile.whole.has(loop) {
			m.Tile[loop] = m.Size(loop)
			m.because("loop %d is short, and the tile takes it whole, so that it uses all of the vectors that it loads", int64(loop))
		}
	}
	if tile.Row != None {
		m.Tile[tile.Row] = tile.Rows
		m.because("%d steps of loop %d share a register tile", tile.Rows, int64(tile.Row))
	}
}

const (
	// longStep is the number of instructions beside which a loop's own two or three cost under a tenth.
	longStep = 32
	// unrollSteps copies of a shorter step come near that, and maxUnrolled instructions is the most that they make.
	unrollSteps = 4
	maxUnrolled = unrollSteps * longStep
	// A loop of shortLoop steps would make at most two turns once unrolled, so it is better gone.
	shortLoop = 2 * unrollSteps
)

// chooseUnrolling makes the innermost reduction's own instructions negligible, without bloating the code.
func (m *model) chooseUnrolling(tile RegisterTile) {
	if !m.Reduces() {
		return
	}
	last := m.lastLoop()
	steps := ceilDiv(m.Size(last), m.Tile[last]*m.group())
	perStep := m.remainingWork(tile.Vector) * tile.Rows * ceilDiv(tile.Width, m.lanes) * int64(m.product(tile.whole.has))
	switch {
	case steps <= shortLoop && perStep*steps <= maxUnrolled:
		m.Unroll = int(steps)
		m.because("loop %d is short, so it is unrolled completely", int64(last))
	case perStep > longStep:
		m.Unroll = 1
		m.because("loop %d is not unrolled: one step has about %d instructions already", int64(last), perStep)
	default:
		m.Unroll = unrollSteps
		m.because("loop %d is unrolled, so that counting and branching cost little beside its work", int64(last))
	}
}

// isDense reports whether the steps of a loop share cache lines in some operand.
func (p *Problem) isDense(loop int) bool {
	return slices.ContainsFunc(p.Operands, func(o Operand) bool {
		return o.distance(loop) != 0 && o.distance(loop)*int64(o.Bytes) < target.CacheLine
	})
}

// chooseOrder walks the output in the order of its memory, with the tile's own loops innermost. The rows of
// an elementwise tile keep their place if they lie apart, since each step of theirs would start new streams.
func (m *model) chooseOrder(tile RegisterTile) {
	const innermost, nextToInnermost, outsideTheTile = -2, -1, 0 // below any stride
	output := &m.Operands[m.output()]
	rank := func(loop int) int64 {
		stride := output.Strides[loop]
		switch {
		case loop == tile.Vector && m.fillsPanel(loop) && !m.Operands[0].Contiguous(loop):
			return outsideTheTile // a panel is filled from end to end, as its source's rows are read
		case loop == tile.Vector:
			return innermost
		case loop == tile.Row && (m.Reduces() || m.isDense(loop)):
			return nextToInnermost
		case stride == ir.Dynamic:
			return math.MaxInt64
		}
		return max(stride, -stride)
	}
	slices.SortStableFunc(m.Order, func(a, b int) int { return cmp.Compare(rank(b), rank(a)) })
	if len(m.Order) > 2 {
		m.because("the outer loops follow the output's order in memory")
	}
}
