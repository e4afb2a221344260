package schedule

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/target"
)

// product describes a row-major f32 C += A·B.
func product(m, n, k int64) *Problem {
	return &Problem{
		Loops: []Loop{{Size: m}, {Size: n}, {Size: k, Reduction: true}},
		Operands: []Operand{
			{Strides: []int64{k, 0, 1}, Bytes: 4, Packable: true},
			{Strides: []int64{0, 1, n}, Bytes: 4, Packable: true},
			{Strides: []int64{n, 1, 0}, Bytes: 4, Outer: true, Output: true},
		},
		Work: 1, LaneBytes: 4, Reorderable: true, Group: 1, Threads: 1,
	}
}

// randomProblem describes a reduction whose inputs each run along some of the loops, in any order.
func randomProblem(r *rand.Rand) *Problem {
	parallel := r.IntN(4)
	p := &Problem{Work: 1 + r.IntN(3)*r.IntN(9), LaneBytes: 4, Reorderable: r.IntN(4) > 0, Group: 1, Threads: 1 + r.IntN(8)}
	for loop := range parallel + 1 + r.IntN(2) {
		p.Loops = append(p.Loops, Loop{Size: []int64{ir.Dynamic, 2, 3, 8, 17, 64, 100, 1024, 5003}[r.IntN(9)], Reduction: loop >= parallel})
	}
	inputs := 1 + r.IntN(3)
	for i := range inputs + 1 {
		o := Operand{Strides: make([]int64, len(p.Loops)), Bytes: 4, Outer: i == inputs, Output: i == inputs}
		stride := int64(1)
		for _, loop := range r.Perm(len(p.Loops)) {
			if o.Output && loop < parallel || !o.Output && r.IntN(4) > 0 {
				o.Strides[loop], stride = stride, ir.MulDynamic(stride, p.Loops[loop].Size)
				o.Packable = o.Packable || loop >= parallel
			}
		}
		if !o.Output && r.IntN(4) == 0 {
			o.Bytes = 1 + r.IntN(2)
		}
		o.Constant = o.Packable && r.IntN(4) == 0
		p.Operands = append(p.Operands, o)
	}
	return p
}

// everyCPU puts each instruction set on each core of its architecture.
func everyCPU() (cpus []target.CPU) {
	for _, cpu := range target.All() {
		for _, core := range target.Cores() {
			if core.Arch == cpu.Arch {
				cpus = append(cpus, cpu.TunedFor(core))
			}
		}
	}
	return cpus
}

func TestTileCoversTheLatencyOfEveryPort(t *testing.T) {
	for _, cpu := range everyCPU() {
		chosen := Choose(product(960, 960, 960), cpu)
		accumulators := int(chosen.Tile[0]*chosen.Tile[1]) / cpu.Lanes(32)
		require.Greater(t, accumulators, cpu.Core.Ports.FMA*cpu.Core.FMALatency, cpu.Core)
		peak := 960 * 960 * 960 / float64(cpu.Lanes(32)*cpu.Core.Ports.FMA)
		require.InEpsilon(t, peak, chosen.Cycles, 0.25, cpu.Core)
	}
}

func TestModelCountsOnItsShareOfTheCaches(t *testing.T) {
	p, private, shared, smallL3 := product(1024, 1024, 1024), target.AVX2(), target.AVX2(), target.AVX2()
	shared.L2, shared.CoresPerL2 = 4*private.L2, 4
	require.Equal(t, Choose(p, private).Schedule, Choose(p, shared).Schedule)

	smallL3.L3 = 2 << 20
	usual, deeper := Choose(p, private), Choose(p, smallL3)
	require.Greater(t, deeper.BlockSize(2), usual.BlockSize(2), "each pass over the output goes to memory")
}

func TestEveryChoiceIsLegal(t *testing.T) {
	r, cpus := rand.New(rand.NewPCG(1, 1)), everyCPU()
	for range 20000 {
		p, cpu := randomProblem(r), cpus[r.IntN(len(cpus))]
		schedules := []Schedule{Choose(p, cpu).Schedule}
		ranked := RankTiles(p, cpu)
		for _, shape := range ranked[:min(len(ranked), 12)] {
			schedules = append(schedules, Around(shape, p, cpu))
		}
		for _, s := range schedules {
			if err := s.Check(p); err != nil {
				t.Fatalf("%v on %s: %+v for %+v", err, cpu, s, *p)
			}
		}
	}
}

func TestPackedBlockFitsTheCache(t *testing.T) {
	for _, cpu := range target.All() {
		for _, cpu.L2 = range []int{256 << 10, 2 << 20} {
			s := Choose(product(4096, 4096, 4096), cpu)
			require.Equal(t, []int{1}, s.Pack)
			require.InDelta(t, 0.6*float64(cpu.L2), 4*s.BlockSize(1)*s.BlockSize(2), 0.2*float64(cpu.L2))
			accumulators := s.Tile[0] * s.Tile[1] / int64(cpu.Lanes(32))
			require.Greater(t, int(accumulators), cpu.VectorRegisters/2)
			require.Less(t, int(accumulators), cpu.VectorRegisters-2)
		}
	}
}

func TestSmallAndSkinnyProductsAreLeftAlone(t *testing.T) {
	for _, cpu := range target.All() {
		small := product(32, 32, 32)
		small.Threads = 8
		s := Choose(small, cpu)
		require.Equal(t, [3]int{}, [3]int{len(s.Pack), len(s.Blocks), s.Threads})
		require.Empty(t, Choose(product(2, 4096, 4096), cpu).Pack)
	}
}

func TestPieces(t *testing.T) {
	require.Equal(t, [2]Piece{{5, 2}, {4, 1}}, Pieces(14, 6, true))
	require.Equal(t, [2]Piece{{5, 2}}, Pieces(10, 6, true))
	require.Equal(t, [2]Piece{{6, 2}, {2, 1}}, Pieces(14, 6, false))
}

func TestPackedCopiesAreBoundedOverAllReductions(t *testing.T) {
	const d = ir.Dynamic
	p := &Problem{
		Loops: []Loop{{Size: d}, {Size: d}, {Size: d, Reduction: true}, {Size: d, Reduction: true}, {Size: d, Reduction: true}},
		Operands: []Operand{
			{Strides: []int64{0, 1, d, d, 1}, Bytes: 1},
			{Strides: []int64{d, 0, d, d, 1}, Bytes: 1, Packable: true},
			{Strides: []int64{d, 1, 0, 0, 0}, Bytes: 4, Outer: true, Output: true},
		},
		Work: 2, LaneBytes: 4, Reorderable: true, Group: 1, Threads: 1,
	}
	for _, cpu := range target.All() {
		s := Choose(p, cpu)
		require.Equal(t, []int{1}, s.Pack)
		terms := s.BlockSize(2) * s.BlockSize(3) * s.BlockSize(4)
		require.True(t, terms > 0 && terms <= 2*deepestCopy, "%+v", s.Blocks)
	}
}

func TestFewRowsStreamTheirPanel(t *testing.T) {
	for cpu, rows := range map[target.CPU]int64{target.AVX2(): 24, target.AVX512(): 200} {
		s := Choose(product(rows, 3008, 1000), cpu)
		require.Empty(t, s.Pack)
		require.Equal(t, []int{1, 0}, s.Order)
		require.Equal(t, []Prefetch{{Operand: 1, Loop: 1, Distance: s.Tile[1]}}, s.Prefetch)
	}
}

func TestRowsThatStraddleLinesArePackedSooner(t *testing.T) {
	require.Empty(t, Choose(product(127, 272, 512), target.AVX512()).Pack)
	require.Empty(t, Choose(product(24, 255, 512), target.AVX512()).Pack)
	require.Equal(t, []int{1}, Choose(product(127, 255, 512), target.AVX512()).Pack)
}

func TestRowsThatArePagesApartAreTakenFewAtATime(t *testing.T) {
	for cpu, rows := range map[target.CPU]int64{target.AVX2(): 10, target.AVX512(): 8} {
		s := Choose(product(rows, 4096, 1000), cpu)
		require.Empty(t, s.Pack)
		require.Equal(t, []int{0, 1}, s.Order)
		require.LessOrEqual(t, s.BlockSize(2), int64(crowdedDepth))
		require.Equal(t, []int{1}, Choose(product(200, 4096, 1000), cpu).Pack)
	}
}

func TestShortRowsOfALargeMatrixAreOneStream(t *testing.T) {
	for _, cpu := range []target.CPU{target.AVX2(), target.AVX512()} {
		for rows, alone := range map[int64]bool{64: false, 100_000: true, ir.Dynamic: true} {
			require.Equal(t, alone, Choose(product(rows, 1, 128), cpu).Tile[0] == 1, "%d rows on %s", rows, cpu)
		}
	}
}

func TestTransposedRowsArePackedOnceForAllColumns(t *testing.T) {
	p := product(4096, 4096, 4096)
	p.Operands[0].Strides = []int64{1, 0, 4096}
	for _, cpu := range target.All() {
		s := Choose(p, cpu)
		require.Equal(t, []int{0, 1}, s.Pack)
		require.Len(t, s.Blocks, 3)
		require.Equal(t, 1, s.Blocks[2].Loop)
		require.LessOrEqual(t, 4*s.BlockSize(0)*s.BlockSize(2), int64(2*cpu.L2))
	}
}

func TestFewResultsSplitTheirReduction(t *testing.T) {
	for _, cpu := range target.All() {
		for _, terms := range []int64{1 << 20, ir.Dynamic} {
			p := product(4, 4, terms)
			p.Threads = 16
			s := Choose(p, cpu)
			require.Equal(t, [2]int{16, 2}, [2]int{s.Threads, s.Split.Loop})

			p.Reorderable = false
			require.ErrorContains(t, s.Check(p), "must stay in order")
			require.Zero(t, Choose(p, cpu).Split)
		}
	}
}

func TestWeightsOfFewRowsArePrefetchedInTurns(t *testing.T) {
	for _, cpu := range everyCPU() {
		if !cpu.MaskRegisters {
			continue // shorter vectors may run along the rows
		}
		cpu.L2, cpu.CoresPerL2 = 2<<20, 1
		for rows, want := range map[int64]bool{48: true, ir.Dynamic: true, 4096: false} {
			p := product(rows, 2048, 512)
			p.Operands[1].Constant = true
			s := Choose(p, cpu).Schedule
			require.Equal(t, want, slices.Contains(s.Prefetch, Prefetch{Operand: 1, Loop: 1, Distance: s.BlockSize(1), InTurns: true}), "%d rows: %+v", rows, s)
		}
	}
}
