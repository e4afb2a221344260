package randprog

import (
	"math/rand/v2"
	"slices"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering"
	"github.com/kiln/kiln/lowering/schedule"
)

// maxCopies keeps the code of a scrambled schedule quick to compile.
const maxCopies = 32

// Configure makes a compilation follow the settings.
func (s Settings) Configure(config *lowering.Config) {
	config.Threads, config.StrictFP, config.Unchecked = s.Threads, s.StrictFP, s.Unchecked
	if s.SmallCaches {
		config.Target.L1, config.Target.L2, config.Target.L3 = 1<<9, 1<<11, 1<<13
	}
	if s.Scramble != 0 {
		config.Schedule = scrambler{rand.New(rand.NewPCG(uint64(s.Scramble), 1)), s.Threads}.scramble
	}
}

type scrambler struct {
	*rand.Rand
	threads int
}

func (r scrambler) below(n int) int { return r.IntN(n) }

// scramble changes the model's schedule at random, and keeps each change that is legal.
func (r scrambler) scramble(_ ir.Loc, problem *schedule.Problem, chosen schedule.Choice) (schedule.Choice, error) {
	for range min(len(problem.Loops), 1) * pick(r, 0, 2, 5, 10) {
		s := r.change(chosen.Schedule, problem)
		if s.Check(problem) == nil && copies(s) <= max(copies(chosen.Schedule), maxCopies) {
			chosen.Schedule = s
		}
	}
	return chosen, nil
}

// copies estimates how many times the code repeats a nest's body.
func copies(s schedule.Schedule) int64 {
	copies := int64(max(s.Unroll, 1))
	for loop, size := range s.Tile {
		if loop == s.Vector {
			size = (size + 3) / 4
		}
		copies *= size
	}
	return copies
}

func (r scrambler) change(s schedule.Schedule, problem *schedule.Problem) schedule.Schedule {
	s.Tile, s.Order, s.Blocks, s.Pack = slices.Clone(s.Tile), slices.Clone(s.Order), slices.Clone(s.Blocks), slices.Clone(s.Pack)
	switch loop := r.IntN(len(problem.Loops)); r.IntN(12) {
	case 0, 1:
		s.Tile[loop] = pick[int64](r, 1, 2, 3, 5, 8, 12, 16, 24)
	case 2:
		s.Vector = r.IntN(len(problem.Loops)+1) - 1
	case 3:
		r.Shuffle(len(s.Order), func(i, j int) { s.Order[i], s.Order[j] = s.Order[j], s.Order[i] })
	case 4:
		s.Pack = append(s.Pack, r.IntN(3))
	case 5:
		s.Unroll, s.Prefetch = r.IntN(5), []schedule.Prefetch{{Operand: r.IntN(3), Loop: loop, Distance: 16, InTurns: loop%2 == 1}}
	case 6:
		s.Share(r.threads)
		s.Split = schedule.Block{Loop: loop, Size: pick[int64](r, 1, 2, 7)}
	case 7:
		s.Share(r.threads, schedule.Block{Loop: loop, Size: pick(r, 1, 3, s.Tile[loop])}, schedule.Block{Loop: r.IntN(len(problem.Loops)), Size: pick[int64](r, 1, 4, 16)})
	default:
		block := schedule.Block{Loop: loop, Size: pick(r, 0, 1, 3, 7, 16, 100, s.Tile[loop], 2*s.Tile[loop])}
		s.Blocks, s.Threads = slices.Insert(s.Blocks, r.IntN(len(s.Blocks)+1), block), r.IntN(r.threads+1)
	}
	return s
}
