package kiln

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/dialects"
	"github.com/kiln/kiln/frontend"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/jit"
	"github.com/kiln/kiln/lowering"
)

// A Module is a compiled program. It is safe for concurrent use, though calls
// that write the program's own global memrefs race as any others would.
type Module struct {
	funcs    map[string]*Func
	names    []string
	target   Target
	fallback error
	close    func()
}

// A loader builds a program's IR in a context. Lowering consumes IR, so a
// fallback to the interpreter loads it again.
type loader func(*ir.Context) (*ir.Op, error)

// Compile compiles the public functions of a program in MLIR's text form.
func Compile(source string, options ...Option) (_ *Module, err error) {
	defer catchFault(&err)
	s, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	return compile(s.parser(source), s)
}

func compile(load loader, s *settings) (*Module, error) {
	if s.interpret {
		return compileInterpreted(load, s)
	}
	m, reason := compileNative(load, s)
	if s.target != "" || !errors.Is(reason, jit.ErrUnavailable) {
		return m, reason
	}
	m, err := compileInterpreted(load, s)
	if err == nil {
		m.fallback = reason
	}
	return m, err
}

func (s *settings) parser(source string) loader {
	return func(ctx *ir.Context) (*ir.Op, error) {
		return frontend.Parse(ctx, s.sourceName, source, frontend.ParseOptions{})
	}
}

// load returns the program, in which just the functions to be compiled are public.
func (s *settings) load(load loader) (*ir.Op, error) {
	registry := dialects.Registry()
	if len(s.dialects) > 0 {
		var err error
		if registry, err = registry.With(s.dialects...); err != nil {
			return nil, err
		}
	}
	program, err := load(ir.NewContext(registry))
	if err == nil {
		err = lowering.DropNotes(program)
	}
	for i := 0; i < len(s.constants) && err == nil; i++ {
		err = s.constants[i].bind(program)
	}
	if err != nil || len(s.funcs) == 0 {
		return program, err
	}
	for op := range program.Body().Ops() {
		if isDefinition(op) {
			op.SetAttr(visibility, ir.StringAttr("private"))
		}
	}
	for _, name := range s.funcs {
		op, err := definition(program, name)
		if err != nil {
			return nil, err
		}
		op.SetAttr(visibility, nil)
	}
	return program, nil
}

// definition returns the function with a body that has the given name.
func definition(program *ir.Op, name string) (*ir.Op, error) {
	if op := program.Lookup(name); op != nil && isDefinition(op) {
		return op, nil
	}
	var names []string
	for op := range program.Body().Ops() {
		if isDefinition(op) {
			names = append(names, op.SymbolName())
		}
	}
	return nil, fmt.Errorf("the program defines no function @%s%s", name, ir.DidYouMean(name, names))
}

const (
	visibility   = "sym_visibility"
	functionType = "function_type"
)

func isDefinition(op *ir.Op) bool { return op.Attr(functionType) != nil && op.Body() != nil }

// newModule describes the public functions of a program that has not been lowered yet.
func newModule(program *ir.Op) *Module {
	m := &Module{funcs: map[string]*Func{}}
	for op := range program.Body().Ops() {
		if isDefinition(op) && op.IsPublic() {
			f := newFunc(op)
			m.funcs[f.name], m.names = f, append(m.names, f.name)
		}
	}
	return m
}

// Func returns the public function with the given name, which has no "@".
func (m *Module) Func(name string) (*Func, error) {
	f := m.funcs[name]
	if f == nil {
		return nil, fmt.Errorf("the module has no public function @%s%s", name, ir.DidYouMean(name, m.names))
	}
	if f.unusable != nil {
		return nil, f.unusable
	}
	return f, nil
}

// FuncNames returns the names of the public functions, in the program's order.
func (m *Module) FuncNames() []string { return slices.Clone(m.names) }

// Target returns the instruction set of the module's code, or "" if the module is interpreted.
func (m *Module) Target() Target { return m.target }

// Fallback says why the module is interpreted although that was not asked for,
// and otherwise returns nil. To have that be an error, compile [WithTarget].
func (m *Module) Fallback() error { return m.fallback }

// Close frees the module's code and data once the calls in progress have
// returned. Later calls fail with [ErrClosed]. A module that is never closed is
// freed after it and its functions are collected. The error is always nil.
func (m *Module) Close() error {
	if m != nil && m.close != nil {
		m.close()
	}
	return nil
}
