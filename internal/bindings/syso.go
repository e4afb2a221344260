package bindings

import (
	"fmt"
	"io"

	"github.com/kiln/kiln/asm"
	"github.com/kiln/kiln/elf"
)

// pageSize is the unit in which arm64's ADRP counts distances.
const pageSize = 4096

// WriteGoObject writes the object for Go's linker, which in a program without cgo
// leaves an object's relocations unapplied, and does not say so. This object has
// none: its constants follow its code in one section, so all distances are known.
func (l *Library) WriteGoObject(w io.Writer) error {
	p := l.Code
	constants := p.Sections[asm.ReadOnly]
	start := [asm.NumSections]int64{asm.ReadOnly: asm.AlignUp(int64(len(p.Text)), max(constants.Align, 1))}
	linked := &asm.Program{Arch: p.Arch, Funcs: p.Funcs, Text: make([]byte, start[asm.ReadOnly]+constants.Size)}
	linked.Sections[asm.Text] = asm.Extent{Size: int64(len(linked.Text)), Align: max(pageSize, constants.Align)}
	copy(linked.Text, p.Text)
	for _, s := range p.Symbols {
		switch s.Section {
		case asm.Outside:
			return fmt.Errorf("the program calls the C function %s, which Go stubs cannot provide", s.Name)
		case asm.Writable:
			return fmt.Errorf("the program has the global variable %s, which an object for Go cannot hold: pass it as a memref", s.Name)
		case asm.ReadOnly:
			copy(linked.Text[start[asm.ReadOnly]+s.Offset:], s.Data)
		case asm.Text:
			linked.Symbols = append(linked.Symbols, s)
		}
	}
	for _, r := range p.Relocs {
		if err := r.Apply(linked.Text, 0, uint64(start[r.Sym.Section]+r.Sym.Offset)); err != nil {
			return err
		}
	}
	return elf.Write(w, linked)
}
