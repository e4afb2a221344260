// Package bench times compiled kernels, compares their tile sizes, and tunes them.
//
//	kernel, err := bench.MatMul(512, 512, 512)
//	report, err := bench.Run(ctx, kernel, bench.Config{Tiles: bench.Cubes(16, 32, 64)})
//	err = report.WriteTable(os.Stdout)
//
//	tuning, err := bench.Tune(ctx, kernel, bench.TuneConfig{})
//	err = tuning.Save("schedules.json")
//
// Every variant of a kernel is checked before it is timed, since a wrong kernel
// can be as fast as it likes.
package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/clock"
)

// A Kernel is a function of a program, with arguments to time it on.
type Kernel struct {
	Source string // MLIR text
	// Func names the function. The default is the only public one.
	Func string
	Args []kiln.Value
	// Name is what reports call the kernel. The default is Func.
	Name string
	// Check judges the outcome of one call on args: the results, and then the memref
	// arguments as the call left them. If it is nil, the outcome is compared with that
	// of the interpreter, of plain loops, or of a simple schedule: the first that is quick.
	Check func(args, outcome []kiln.Value) error
}

// Setup says how to compile a kernel.
type Setup struct {
	// Threads is the most threads that a call may use. The default is GOMAXPROCS.
	Threads int
	// Schedules, if set, replace Kiln's own choices.
	Schedules *kiln.Schedules
	// Options are any others, such as the target. The fields above, and [Kernel.Func],
	// take the place of [kiln.WithThreads], [kiln.WithSchedules] and [kiln.WithFuncs].
	Options []kiln.Option
	// Progress, if set, is told now and then what share of the work is done, from 0 to 1.
	Progress func(done float64)
}

// Config says which variants of a kernel [Run] compares. The zero Config times the kernel as Kiln compiles it.
type Config struct {
	Setup
	// Time is about how long each variant is measured. The default is [DefaultTime].
	Time time.Duration
	// Tiles and Registers are the cache tiles and the register tiles to try on the
	// kernel's heavy ops. With both, every pair is tried.
	Tiles     []Tile
	Registers []RegisterTile
	// If the kernel has a transform script, Tiles vary one of its steps instead: the one at ScriptLine, or else the first that has
	// tile sizes. M, N and K stand for its first three sizes that are not 0, and a 0 among them keeps the script's.
	ScriptLine int
	// Scalar turns vectors and packing off, and register tiles unless they are listed.
	Scalar bool
	// Ladder compares plain loops with tiled, vectorized, packed and threaded code, in place of a sweep.
	Ladder bool
	// Profile also measures each fused op of the kernel as Kiln compiles it.
	Profile bool
}

// DefaultTime is how long a variant is measured unless [Config.Time] is set.
const DefaultTime = 250 * time.Millisecond

// A Report is what [Run] measured.
type Report struct {
	Kernel string `json:"kernel"`
	Func   string `json:"func"`
	CPU    CPU    `json:"cpu"`
	// CheckedAgainst names the reference that the results were compared with.
	CheckedAgainst string `json:"checked_against"`
	// Flops is the arithmetic in one call's linalg ops, or 0 if that is not known.
	Flops float64 `json:"flops"`
	// Bytes is the size of the arguments and results: the least that a call moves, if it uses them all.
	Bytes float64 `json:"bytes"`
	Rows  []Row   `json:"rows"`
	// Scalar says why each loop that Kiln's own choices leave scalar is not vectorized.
	Scalar []Remark `json:"scalar"`
	// Profile is set if [Config.Profile] was.
	Profile Profile `json:"profile,omitzero"`
	// TotalSeconds is how long the whole run took, and MeasuringSeconds how much of that went into timing code.
	MeasuringSeconds float64 `json:"measuring_seconds"`
	TotalSeconds     float64 `json:"total_seconds"`
}

// A Remark is something that the compiler says about a place in the program.
type Remark struct {
	Position string `json:"position"` // file:line:column
	Text     string `json:"text"`
}

// A Row is the result of one variant.
type Row struct {
	Name string `json:"name"`
	// Tile and Registers are set if the row is part of a sweep over them.
	Tile      *Tile         `json:"tile,omitempty"`
	Registers *RegisterTile `json:"registers,omitempty"`
	Threads   int           `json:"threads"`
	// Schedule describes that of the heaviest op, and TileBytes is what one of its cache tiles touches, if known.
	Schedule  string `json:"schedule,omitempty"`
	TileBytes int64  `json:"tile_bytes,omitempty"`
	// CompileSeconds is the time from text to callable code.
	CompileSeconds float64 `json:"compile_seconds"`
	Timing
	// GFLOPS and GBPS are the report's Flops and Bytes over the median time, in units of 10⁹.
	GFLOPS float64 `json:"gflops"`
	GBPS   float64 `json:"gbps"`
	// PeakGFLOPS is what as many threads reach with nothing but FMAs. It is 0 for a kernel without floats.
	PeakGFLOPS float64 `json:"peak_gflops"`
	// Fastest marks the row with the least median, and Tied any other that is within noise of it.
	Fastest bool `json:"fastest"`
	Tied    bool `json:"within_noise_of_fastest"`

	seconds []float64 // for one call, in each round
	calls   int       // in a round
}

// Run compiles each variant of a kernel to native code, checks it, and times them
// all in interleaved rounds. It leaves the kernel's arguments as they are.
func Run(ctx context.Context, k Kernel, c Config) (*Report, error) {
	start := clock.Now()
	if err := c.validate(); err != nil {
		return nil, err
	}
	s, err := newSubject(ctx, k, c.Setup)
	if err != nil {
		return nil, err
	}
	variants, err := c.variants(s)
	if err != nil {
		return nil, err
	}
	const preparing = 0.1 // of the progress
	r := &Report{Kernel: cmp.Or(s.Name, s.Func), Func: s.Func, CPU: s.cpu, CheckedAgainst: s.checker.against, Flops: s.flops, Bytes: s.bytes(), Scalar: s.scalar}
	var timers []*timer
	for i, v := range variants {
		b, err := s.prepare(ctx, v.options...)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", v.Name, err)
		}
		defer b.close()
		v.CompileSeconds = b.compile.Seconds()
		r.Rows, timers = append(r.Rows, v.Row), append(timers, b.timer)
		s.progress(preparing * float64(i+1) / float64(len(variants)))
	}
	err = r.measure(ctx, s, timers, cmp.Or(c.Time, DefaultTime), func(done float64) { s.progress(preparing + (1-preparing)*done) })
	if err != nil {
		return nil, err
	}
	if c.Profile {
		if r.Profile, err = s.profile(ctx, cmp.Or(c.Time, DefaultTime)); err != nil {
			return nil, err
		}
	}
	r.markFastest()
	r.TotalSeconds = clock.Since(start).Seconds()
	return r, nil
}

// measure runs each row's timer, beside those of the peak, and fills in the rows.
func (r *Report) measure(ctx context.Context, s *subject, timers []*timer, budget time.Duration, progress func(float64)) (err error) {
	meter := new(peakMeter)
	if dtype, ok := s.arithmetic(); ok {
		if meter, err = newPeakMeter(s.cpu, dtype, s.Threads); err != nil {
			return err
		}
		defer meter.module.Close()
	}
	timers = slices.Concat(timers, meter.timers)
	if err := interleave(ctx, timers, budget, progress); err != nil {
		return err
	}
	for _, t := range timers {
		r.MeasuringSeconds += (t.warming + t.spent).Seconds()
	}
	for i := range r.Rows {
		row, t := &r.Rows[i], timers[i]
		row.Timing, row.seconds, row.calls = summarize(t.seconds), t.seconds, t.calls
		row.GFLOPS, row.GBPS, row.PeakGFLOPS = r.Flops/row.Median/1e9, r.Bytes/row.Median/1e9, meter.peak(row.Threads)
	}
	return nil
}

func (r *Report) markFastest() {
	least := slices.MinFunc(r.Rows, func(a, b Row) int { return cmp.Compare(a.Median, b.Median) }).Timing
	for i := range r.Rows {
		row := &r.Rows[i]
		row.Fastest = row.Timing == least
		row.Tied = !row.Fastest && row.withinNoise(least)
	}
}
