// Package bufferize turns tensors into buffers, and decides who owns those.
//
// The pass one-shot-bufferize takes each function, callees first, through five steps:
//
//   - prepare.go leaves only the ops that the other steps know, and gives each user of an
//     empty or filled tensor one of its own.
//   - analysis.go decides which writes happen in place, and puts a copy in front of the others.
//   - rewrite.go replaces each tensor with its buffer. It makes no decisions.
//   - Package zero fills the buffers that may be read before they are written, the program's own too.
//   - elide.go computes a tensor where it would otherwise be copied to.
package bufferize

import (
	"fmt"
	"os"

	"github.com/kiln/kiln/dialects/mlprogram"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
	"github.com/kiln/kiln/lowering/internal/lifetime"
	"github.com/kiln/kiln/lowering/internal/zero"
)

// Passes lists the package's passes.
var Passes = []*ir.Pass{
	{
		Name:    "one-shot-bufferize",
		Summary: "Replaces tensors with memrefs, in place wherever that is safe, and zeroes what may be read unwritten.",
		Options: []ir.PassOption{
			{Name: "explain-copies", Summary: "Prints why each copy is needed."},
		},
		Run: bufferizeModule,
	},
	{
		Name:    "results-to-arguments",
		Summary: "Lets callers provide the buffers of results whose shapes they can work out.",
		Run:     resultsToArguments,
	},
	{
		Name:    "manage-buffers",
		Summary: "Replaces the program's frees with ones that leave no memref dangling.",
		Run:     manageBuffers,
	},
	{
		Name:    "buffer-deallocation",
		Summary: "Frees the buffers that bufferization allocated.",
		Run: func(module *ir.Op, _ ir.Options) error {
			err := RequireBuffers(module, "buffer-deallocation")
			if err == nil {
				Deallocate(module)
			}
			return err
		},
	},
}

// RequireBuffers returns an error for the named pass if the module has not been bufferized.
func RequireBuffers(module *ir.Op, pass string) error {
	if op := module.Find(touchesTensors); op != nil {
		return op.Errorf("works on tensors: run 'one-shot-bufferize' before '%s'", pass)
	}
	return nil
}

func bufferizeModule(module *ir.Op, options ir.Options) error {
	if ctx := module.Context(); options.Bool("explain-copies") && ctx.Remark == nil {
		ctx.Remark = func(r ir.Remark) { fmt.Fprintf(os.Stderr, "%s: remark: %s\n", r.Loc, r.Text) }
		defer func() { ctx.Remark = nil }()
	}
	if err := mlprogram.Lower(module); err != nil {
		return err
	}
	if !config.Of(module).Unchecked {
		protectIndices(module)
	}
	p := program{constants: map[constantKey][]*ir.Op{}}
	for _, f := range lifetime.CalleesFirst(module) {
		if err := p.bufferize(f); err != nil {
			return err
		}
	}
	return nil
}

// program holds what the functions of a module share.
type program struct {
	summaries ir.Table[*ir.Op, *summary]
	zeros     zero.Filler
	constants map[constantKey][]*ir.Op // the globals that hold tensor constants
}

func (p *program) bufferize(f *lifetime.Function) error {
	if !mentionsTensors(f.Op) {
		p.zeros.Fill(f.Op, 0)
		return nil
	}
	if f.Body() == nil {
		convertSignature(f.Op, nil)
		return nil
	}
	if err := prepare(f.Op); err != nil {
		return err
	}
	a := analyze(p, f)
	if a.err != nil {
		return a.err
	}
	copies := rewrite(a)
	p.zeros.Fill(f.Op, 0)
	elideAll(copies)
	return nil
}
