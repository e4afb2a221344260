package kiln

import (
	"io"

	"github.com/kiln/kiln/dialects/machine"
	"github.com/kiln/kiln/elf"
	"github.com/kiln/kiln/internal/bindings"
	"github.com/kiln/kiln/lowering"
)

// An Object is a program compiled ahead of time, in which each public function
// has become a C function. docs/objects.md gives their contract.
type Object struct{ library *bindings.Library }

// Build compiles a program in MLIR's text form for any target, whatever this
// machine is. The same source and named target always give the same bytes.
func Build(source string, options ...Option) (_ *Object, err error) {
	defer catchFault(&err)
	s, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	target, err := machine.TargetByName(string(s.target))
	if err != nil {
		return nil, err
	}
	program, err := s.load(s.parser(source))
	if err != nil {
		return nil, err
	}
	described, code, err := s.generate(program, lowering.Config{Target: target, Threads: 1, Object: true})
	if err != nil {
		return nil, err
	}
	library, err := bindings.New(described, code, target)
	if err != nil {
		return nil, err
	}
	return &Object{library}, nil
}

// WriteELF writes a relocatable ELF object file.
func (o *Object) WriteELF(w io.Writer) (err error) {
	defer catchFault(&err)
	return elf.Write(w, o.library.Code)
}

// WriteAssembly writes the same code and data as text for the GNU and LLVM assemblers.
func (o *Object) WriteAssembly(w io.Writer) (err error) {
	defer catchFault(&err)
	text, err := o.library.Code.Assembly()
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// WriteHeader writes a header that declares the functions for C and C++.
func (o *Object) WriteHeader(w io.Writer) (err error) {
	defer catchFault(&err)
	return o.library.WriteHeader(w)
}

// WriteGoStubs writes a Go file of the named package that calls the functions,
// and [Object.WriteGoAssembly] writes its assembly. With the object beside them
// as a .syso file, they need neither cgo nor this module.
func (o *Object) WriteGoStubs(w io.Writer, packageName string) (err error) {
	defer catchFault(&err)
	return o.library.WriteGo(w, packageName)
}

// WriteGoAssembly writes the .s file that belongs with [Object.WriteGoStubs].
func (o *Object) WriteGoAssembly(w io.Writer) (err error) {
	defer catchFault(&err)
	return o.library.WriteGoAssembly(w)
}
