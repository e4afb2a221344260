package x86

import (
	"fmt"

	"golang.org/x/arch/x86/x86asm"
)

// Decoded is an instruction as an independent decoder reads it.
type Decoded struct {
	Offset, Size int
	// Text is in AT&T syntax. A jump names its target by offset.
	Text string
}

// Disassemble decodes code that holds nothing but instructions.
func Disassemble(code []byte) ([]Decoded, error) {
	var list []Decoded
	for offset := 0; offset < len(code); {
		in, err := x86asm.Decode(code[offset:], 64)
		if err != nil || in.Op == 0 {
			return list, fmt.Errorf("no instruction at offset %#x: % x", offset, code[offset:min(offset+8, len(code))])
		}
		list = append(list, Decoded{offset, in.Len, x86asm.GNUSyntax(in, uint64(offset), nil)})
		offset += in.Len
	}
	return list, nil
}
