package asm

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDataLayout(t *testing.T) {
	p, weights := NewProgram(nil), []byte{1, 2, 3}
	first := p.NewData("weights", ReadOnly, weights, 5, 1)
	constant := p.Constant(make([]byte, 16))
	require.Same(t, &weights[0], &first.Data[0])
	require.Same(t, constant, p.Constant(make([]byte, 16)))
	require.EqualValues(t, 16, constant.Offset)
	require.Equal(t, Extent{Size: 32, Align: 16}, p.Sections[ReadOnly])
}

func TestSlotLayout(t *testing.T) {
	var f Func
	local := f.NewSlot(Slot{Kind: Local, Size: 100, Align: 64})
	spill := f.NewSlot(Slot{Kind: Spill, Size: 32, Align: 32})
	f.NewSlot(Slot{Kind: Outgoing, Size: 8, Offset: 8})
	size, align := f.LayOutSlots()
	require.Equal(t, []int32{32, 64, 176, 64}, []int32{f.Slot(spill).Offset, f.Slot(local).Offset, size, align})
}

func TestRelocations(t *testing.T) {
	const base = 0x400000
	for _, c := range []struct {
		kind       RelocKind
		target     uint64
		word, want uint32
	}{
		{PCRel32, base - 8, 0, 0xFFFFFFF8},
		{Call26, base - 4, 0x94000000, 0x97FFFFFF},
		{Page21, base + 0x5FFF, 0x90000000, 0xB0000020},
		{PageOffset12, base + 0x5123, 0x91000000, 0x91048C00},
	} {
		text := binary.LittleEndian.AppendUint32(nil, c.word)
		require.NoError(t, Reloc{Kind: c.kind}.Apply(text, base, c.target))
		require.Equal(t, c.want, binary.LittleEndian.Uint32(text))
	}
	far := Reloc{Kind: Call26, Sym: &Symbol{Name: "f"}}
	require.ErrorContains(t, far.Apply(make([]byte, 4), base, base+1<<27), "out of reach")
}

func TestLabels(t *testing.T) {
	for name, want := range map[string]string{"f_1": "f_1", "1f": `"1f"`, "a b": `"a b"`, "x\"\n": `"x$22$0A"`} {
		require.Equal(t, want, (&Symbol{Name: name}).Label())
	}
}
