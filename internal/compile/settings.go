// Package compile is the compiler's driver. It loads a program as the settings ask,
// runs the pipeline of package lowering on it, and hands the result to the back end.
//
// Package call makes the code callable in this process, and package bindings
// writes it to an object.
package compile

import (
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering"
	"github.com/kiln/kiln/lowering/schedule"
	"github.com/kiln/kiln/lowering/schedule/store"
	"github.com/kiln/kiln/target"
)

// Settings say how to compile and run a program. The options of package kiln
// document the fields that they set.
type Settings struct {
	SourceName string
	Target     string // empty unless one was asked for
	Threads    int
	StrictFP   bool
	Unchecked  bool
	Interpret  bool
	PlainLoops bool
	PerfMap    bool
	Profile    bool
	Output     io.Writer
	Funcs      []string
	Schedules  *store.File
	Dialects   []*ir.Dialect
	Constants  []Constants
	Passes     []lowering.Insertion
	Outputs    []string // of a model

	// The rest are for the project's own tools and tests. What they see changes
	// with the compiler, so no option of the API sets them.

	// Program stands in for the text, so that a model goes wherever text does.
	Program Source
	// Script applies the program's transform script, and erases it.
	Script func(program *ir.Op) error
	// Rewrite may change the program once it is loaded, whether it is then compiled or interpreted.
	Rewrite func(program *ir.Op)
	// EditSchedule may read or change the schedule of each nest, after any stored
	// one is applied. An illegal schedule is an error.
	EditSchedule func(*schedule.Nest) error
	// Configure may change what no other setting does, such as the sizes of the caches.
	Configure func(*lowering.Config)
	// Remark hears why the passes did what they did.
	Remark func(ir.Remark)
	// Audit verifies the IR after each pass, and proves each register allocation.
	Audit bool
	// Workspace provides the workspace of each native call.
	Workspace func(size int) []byte
}

// NewSettings applies options to the default settings, and checks the outcome.
func NewSettings[Option ~func(*Settings)](options ...Option) (*Settings, error) {
	s := &Settings{SourceName: "<source>", Threads: min(runtime.GOMAXPROCS(0), lowering.MaxThreads), Output: os.Stdout}
	for _, option := range options {
		if option != nil {
			option(s)
		}
	}
	if s.Threads < 1 || s.Threads > lowering.MaxThreads {
		return nil, fmt.Errorf("the number of threads must be from 1 to %d, but is %d", lowering.MaxThreads, s.Threads)
	}
	for _, insertion := range s.Passes {
		if err := insertion.Check(); err != nil {
			return nil, err
		}
	}
	if s.Output == nil {
		s.Output = io.Discard
	}
	_, err := target.ByName(s.Target)
	return s, err
}
