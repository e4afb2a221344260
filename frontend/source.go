package frontend

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"

	"github.com/kiln/kiln/ir"
)

// decodeSource returns the text as UTF-8 without a byte-order mark, behind
// enough empty lines for it to start at firstLine.
func decodeSource(name, text string, firstLine int) (*ir.Source, error) {
	switch {
	case strings.HasPrefix(text, "ML\xefR"):
		start := ir.Loc{Source: &ir.Source{Name: name}, Line: 1, Col: 1}
		return nil, start.Errorf("this is MLIR bytecode, and Kiln reads text; convert it with: mlir-opt FILE -o FILE.mlir")
	case strings.HasPrefix(text, "\xff\xfe"), len(text) >= 2 && text[0] != 0 && text[1] == 0:
		text = decodeUTF16(text, binary.LittleEndian)
	case strings.HasPrefix(text, "\xfe\xff"), len(text) >= 2 && text[0] == 0 && text[1] != 0:
		text = decodeUTF16(text, binary.BigEndian)
	}
	text = strings.TrimPrefix(text, "\ufeff")
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n") // or a comment would run to the end of the file
	}
	return &ir.Source{Name: name, Text: strings.Repeat("\n", max(firstLine-1, 0)) + text}, nil
}

func decodeUTF16(text string, order binary.ByteOrder) string {
	units := make([]uint16, len(text)/2)
	for i := range units {
		units[i] = order.Uint16([]byte{text[2*i], text[2*i+1]})
	}
	return string(utf16.Decode(units))
}
