package x86

import (
	"fmt"

	"golang.org/x/arch/x86/x86asm"
)

// decodedInst is an instruction as an independent decoder reads it.
type decodedInst struct {
	Offset, Size int
	// Text is in AT&T syntax. A jump names its target by offset.
	Text string
}

// disassemble decodes code that holds nothing but instructions.
func disassemble(code []byte) ([]decodedInst, error) {
	var list []decodedInst
	for offset := 0; offset < len(code); {
		in, err := x86asm.Decode(code[offset:], 64)
		if err != nil || in.Op == 0 {
			return list, fmt.Errorf("no instruction at offset %#x: % x", offset, code[offset:min(offset+8, len(code))])
		}
		list = append(list, decodedInst{offset, in.Len, x86asm.GNUSyntax(in, uint64(offset), nil)})
		offset += in.Len
	}
	return list, nil
}
