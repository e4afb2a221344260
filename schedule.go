package kiln

import (
	"os"

	"github.com/kiln/kiln/lowering"
	"github.com/kiln/kiln/lowering/schedule"
)

type (
	// A Schedule says how to run one op: its tiles, loop order, packing and threads.
	Schedule = schedule.Schedule
	// Schedules are the contents of a schedule file, such as `kiln tune` writes.
	Schedules = schedule.File
	// A Nest is an op, with those fused into it, that is about to get its [Schedule].
	Nest = schedule.Nest
)

// ReadSchedules reads a schedule file.
func ReadSchedules(path string) (*Schedules, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return schedule.Parse(path, data)
}

// ParseSchedules reads the text of a schedule file, such as one that is embedded in the program.
func ParseSchedules(data []byte) (*Schedules, error) { return schedule.Parse("", data) }

// WithSchedules uses the stored schedule of each op that has one. It is an error
// if they are for another target, or if none is for an op of the program. The
// interpreter and plain loops have no use for schedules, and ignore them.
func WithSchedules(stored *Schedules) Option { return func(s *settings) { s.schedules = stored } }

// WithScheduler calls edit for each nest, to read or change its schedule, after
// [WithSchedules] has had its say. An illegal schedule is an error. A legal one
// can change only the speed, and the rounding of sums that may be reordered.
func WithScheduler(edit func(*Nest) error) Option { return func(s *settings) { s.scheduler = edit } }

// overrideSchedules puts the user's schedules in config. It returns a check to make once the passes have run.
func (s *settings) overrideSchedules(config *lowering.Config) (finish func() error, err error) {
	var edits []func(*Nest) error
	finish = func() error { return nil }
	if s.schedules != nil && !s.plainLoops {
		matcher, err := s.schedules.Matcher(config.Target.Name)
		if err != nil {
			return nil, err
		}
		edits, finish = append(edits, matcher.Apply), matcher.Finish
	}
	if s.scheduler != nil {
		edits = append(edits, s.scheduler)
	}
	if edits != nil {
		config.Schedule = schedule.Override(config.Target, edits...)
	}
	return finish, nil
}
