package compile

import (
	"fmt"

	"github.com/kiln/kiln/dialects"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering"
)

// Load returns the program with its constants bound. Just the functions to be compiled are public in it.
func (s *Settings) Load(source Source) (program *ir.Op, err error) {
	registry := dialects.Registry()
	if len(s.Dialects) > 0 {
		if registry, err = registry.With(s.Dialects...); err != nil {
			return nil, err
		}
	}
	if program, err = source(ir.NewContext(registry)); err != nil {
		return nil, err
	}
	if s.Script != nil {
		if err := s.Script(program); err != nil {
			return nil, err
		}
	}
	if err := lowering.DropNotes(program); err != nil {
		return nil, err
	}
	for _, constants := range s.Constants {
		if err := constants.bind(program); err != nil {
			return nil, err
		}
	}
	if s.Rewrite != nil {
		s.Rewrite(program)
	}
	if len(s.Funcs) > 0 {
		if err := exportOnly(program, s.Funcs); err != nil {
			return nil, err
		}
	}
	packSignatures(program)
	return program, lowering.RunFirst(program, s.Passes)
}

// exportOnly makes the named functions public, and all others private.
func exportOnly(program *ir.Op, names []string) error {
	const visibility = "sym_visibility"
	for _, function := range Definitions(program) {
		function.SetAttr(visibility, ir.StringAttr("private"))
	}
	for _, name := range names {
		function, err := definition(program, name)
		if err != nil {
			return err
		}
		function.SetAttr(visibility, nil)
	}
	return nil
}

// Definitions returns the functions that have a body.
func Definitions(program *ir.Op) (functions []*ir.Op) {
	for op := range program.Body().Ops() {
		if isDefinition(op) {
			functions = append(functions, op)
		}
	}
	return functions
}

func isDefinition(op *ir.Op) bool { return op.Attr("function_type") != nil && op.Body() != nil }

// definition returns the function with a body that has the given name.
func definition(program *ir.Op, name string) (*ir.Op, error) {
	if op := program.Lookup(name); op != nil && isDefinition(op) {
		return op, nil
	}
	var names []string
	for _, function := range Definitions(program) {
		names = append(names, function.SymbolName())
	}
	return nil, fmt.Errorf("the program defines no function @%s%s", name, ir.DidYouMean(name, names))
}
