package tomachine

import (
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

// MaxCallDepth is the number of recursive calls that may be in progress at once in the JIT.
const MaxCallDepth = interp.MaxCallDepth

// MaxObjectCallDepth is lower, since an object runs on its caller's stack.
const MaxObjectCallDepth = 10_000

// Program tells the caller of a converted module how to call it.
type Program struct {
	// Entries describe the public functions, in order.
	Entries []Entry
	// Failures explain the statuses: s stands for Failures[s-1], and 0 for success.
	Failures []Failure
}

// Failure is one way for a call to fail.
type Failure struct {
	// Kind is the same for failures of the same sort: "assertion", "out_of_memory", and so on.
	Kind    string
	Message string
	Loc     ir.Loc
}

// Entry describes one public function.
//
// In the JIT its Symbol is a function i32(ptr words) of a block of 64-bit words.
// In an object, C lists what is defined for it.
type Entry struct {
	Name, Symbol string
	// Unsupported, if not nil, says why the function cannot be called from outside. It has no Symbol then.
	Unsupported error

	Args, Results []Param
	// Words is the length of the block.
	Words int
	// Symbols lists the words that hold the symbols of Workspace and of each result's Shape.
	Symbols []int
	// Workspace gives the bytes of scratch memory that word WorkspaceWord must
	// point to. It is nil if none is needed.
	Workspace     *ir.AffineMap
	WorkspaceWord int
	// Tiny says that every call ends within microseconds and asks for no service.
	Tiny bool

	C []CFunc
}

// Param is an argument or a result, which takes the words from Word on.
//
// A scalar takes one: its encoding, in the low bytes. A vector takes one too: a
// pointer to its elements. A memref takes a pointer to its first element, its
// sizes, and its strides in elements; only those that its type leaves open are read.
type Param struct {
	Type *ir.Type
	Word int
	// ReadOnly says that the function never writes to an argument's elements.
	ReadOnly bool
	// Shape gives the sizes of a memref result that the caller allocates. A negative size counts as 0.
	Shape *ir.AffineMap
	// Returned says that the function itself fills in all the words of a memref result.
	Returned bool
}

// CFunc is the prototype of a function that an object defines.
type CFunc struct {
	Name, Result string
	Params       []CParam
	// Doc says what the function does, in a sentence or two.
	Doc string
}

// CParam is one parameter of a [CFunc].
type CParam struct{ Type, Name string }

var programs ir.Setting[*Program]

// ProgramOf describes a module that convert-to-machine has run on. It is nil for any other.
func ProgramOf(module *ir.Op) *Program { return programs.Get(module.Context()) }
