package lowering

import (
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/tomachine"
)

// MaxCallDepth is the number of recursive calls that may be in progress at once in the JIT.
const MaxCallDepth = tomachine.MaxCallDepth

// MaxObjectCallDepth is the same for an object file.
const MaxObjectCallDepth = tomachine.MaxObjectCallDepth

type (
	// Program tells the caller of a lowered module how to call it.
	Program = tomachine.Program
	// Entry describes one public function of a [Program].
	Entry = tomachine.Entry
	// Param is an argument or a result of an [Entry].
	Param = tomachine.Param
	// Failure is what a status other than zero stands for.
	Failure = tomachine.Failure
	// CFunc is the prototype of a function that an object defines.
	CFunc = tomachine.CFunc
	// CParam is one parameter of a [CFunc].
	CParam = tomachine.CParam
)

// ProgramOf describes a module that convert-to-machine has run on. It is nil for any other.
func ProgramOf(module *ir.Op) *Program { return tomachine.ProgramOf(module) }
