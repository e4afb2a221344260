// Package scripts runs transform scripts. Each step finds its ops through handles, and calls the function that does its work.
//
//	run.go         sequences, and what a failure does
//	handles.go     what each handle stands for, and when it may no longer be used
//	find.go        the steps that make handles
//	tile.go        those that tile
//	fuse.go        those that fuse
//	rewrite.go     those that give an op another form
//	passes.go      those that run passes and patterns
package scripts

import (
	"cmp"
	"io"
	"slices"

	"github.com/kiln/kiln/dialects/builtin"
	"github.com/kiln/kiln/dialects/script"
	"github.com/kiln/kiln/ir"
)

const (
	// Entry is the name of the sequence that a script starts at.
	Entry = "__transform_main"
	// applied marks a sequence that has run, so that a program which is piped on is not transformed twice.
	applied = "kiln.applied"
	// holdsSequences is what MLIR asks of a module with named sequences.
	holdsSequences = "transform.with_named_sequence"
)

// Output is where a script prints. By default that is nowhere.
var Output ir.Setting[io.Writer]

// A Lookup finds the passes that a script may run.
type Lookup func(name string) (*ir.Pass, error)

// Passes returns the package's passes.
func Passes(lookup Lookup) []*ir.Pass {
	return []*ir.Pass{{
		Name: "transform-interpreter", Summary: "Applies the file's transform script.",
		Options: []ir.PassOption{{Name: "entry-point", Summary: "The named sequence to start at, in place of " + Entry + "."}},
		Run: func(module *ir.Op, options ir.Options) error {
			name := cmp.Or(options["entry-point"], Entry)
			entries := entriesOf(module, name)
			if entries == nil {
				return module.Loc.Errorf("the file has no script: there is no 'transform.named_sequence @%s'", name)
			}
			return interpret(module, entries, lookup)
		},
	}, {
		Name: "test-transform-dialect-erase-schedule", Summary: "Erases the file's transform script.",
		Run: func(module *ir.Op, _ ir.Options) error {
			Erase(module)
			return nil
		},
	}}
}

// Apply runs a file's script, unless it has none or that has run already, and then erases it.
func Apply(module *ir.Op, lookup Lookup) error {
	isApplied := func(op *ir.Op) bool { return op.Attr(applied) != nil }
	if entries := entriesOf(module, Entry); entries != nil && !slices.ContainsFunc(Parts(module), isApplied) {
		if err := interpret(module, entries, lookup); err != nil {
			return err
		}
	}
	Erase(module)
	return nil
}

// Parts returns the outermost ops of a file's script. They stand in the file itself, or in modules within it.
func Parts(module *ir.Op) (parts []*ir.Op) {
	for op := range module.Body().Ops() {
		if op.Def == builtin.Module {
			parts = append(parts, Parts(op)...)
		} else if op.Def == script.NamedSequence || op.Def == script.Sequence {
			parts = append(parts, op)
		}
	}
	return parts
}

// entriesOf returns the named sequence, or else the sequences without a name or a root, which is how scripts began before MLIR 18.
func entriesOf(module *ir.Op, name string) (entries []*ir.Op) {
	for _, op := range Parts(module) {
		if op.Def == script.NamedSequence && op.SymbolName() == name && op.Body() != nil {
			return []*ir.Op{op}
		} else if op.Def == script.Sequence && name == Entry {
			entries = append(entries, op)
		}
	}
	return entries
}

// Erase removes a file's script, and the modules that held nothing else.
func Erase(module *ir.Op) {
	for _, op := range Parts(module) {
		holder := op.Parent()
		holder.SetAttr(holdsSequences, nil)
		if op.Erase(); holder != module && holder.Body().First() == nil {
			holder.Erase()
		}
	}
}

// interpret takes the script out of the file while it runs, so that no step finds or changes it.
func interpret(module *ir.Op, entries []*ir.Op, lookup Lookup) error {
	in := &interpreter{module: module, lookup: lookup, sequences: map[string]*ir.Op{}, handles: map[*ir.Value]*handle{}, tilings: map[*ir.Op]bool{}}
	for _, op := range slices.Backward(Parts(module)) {
		if op.Def == script.NamedSequence {
			in.sequences[op.SymbolName()] = op
		}
		block := op.Block()
		op.Detach()
		defer ir.AtEnd(block, op.Loc).Insert(op)
	}
	module.Context().Replacing = in.follow
	defer func() { module.Context().Replacing = nil }()
	for _, entry := range entries {
		if len(entry.Body().Args()) != 1 {
			return entry.Errorf("must take one handle, which stands for the file")
		}
		if _, err := in.runBody(entry, entry.Body(), []*handle{opsHandle(module)}); err != nil {
			return err
		}
		entry.SetAttr(applied, ir.UnitAttr{})
	}
	return nil
}
