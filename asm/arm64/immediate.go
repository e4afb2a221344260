package arm64

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"github.com/kiln/kiln/asm"
)

// immediate is a kind of operand that is not a register of Inst.Regs. Most are
// held in Inst.Imm.
type immediate struct {
	name   string
	encode func(in *asm.Inst) uint32 // returns misfit if the value has no encoding
	format func(in *asm.Inst) string
}

const misfit = ^uint32(0)

var immediates = [...]immediate{
	{"arith", encodeArith, formatArith},
	{"bitmask", encodeBitmask, formatBits},
	{"shifted", func(in *asm.Inst) uint32 { return unsigned(in.Imm, width(in), 10) }, func(in *asm.Inst) string { return formatShift(in.Imm) }},
	{"left", encodeLeft, formatNumber},
	{"right", func(in *asm.Inst) uint32 { return unsigned(in.Imm, width(in), 16) | uint32(width(in)-1)<<10 }, formatNumber},
	{"cond", func(in *asm.Inst) uint32 { return uint32(in.Cond) << 12 }, formatCond},
	{"branchCond", func(in *asm.Inst) uint32 { return uint32(in.Cond) }, formatCond},
	{"notCond", func(in *asm.Inst) uint32 { return uint32(in.Cond^1) << 12 }, formatCond},
	// These two shift Inst.Imm left by Inst.Cond bits.
	{"wide", func(in *asm.Inst) uint32 { return unsigned(in.Imm, 1<<16, 5) | uint32(in.Cond/16)<<21 }, formatShifted},
	{"byte", func(in *asm.Inst) uint32 { return splitByte(in.Imm) | uint32(in.Cond/8)<<13 }, formatShifted},
	{"byteMask", encodeByteMask, formatBits},
	{"float", func(in *asm.Inst) uint32 { return splitByte(floatByte(in)) }, formatFloat},

	{"laneLeft", func(in *asm.Inst) uint32 { return unsigned(in.Imm, width(in), 16) | uint32(width(in))<<16 }, formatNumber},
	{"laneRight", func(in *asm.Inst) uint32 { return unsigned(width(in)-in.Imm, width(in), 16) | uint32(width(in))<<16 }, formatNumber},
	{"bytes", func(in *asm.Inst) uint32 { return unsigned(in.Imm, 16, 11) }, formatNumber},
	{"lane", func(in *asm.Inst) uint32 { return unsigned(in.Imm<<in.Aux, 16, 17) | 1<<(16+in.Aux) }, formatLane},
	{"sourceLane", func(in *asm.Inst) uint32 { return unsigned(int64(in.Cond)<<in.Aux, 16, 11) }, func(in *asm.Inst) string { return strconv.Itoa(int(in.Cond)) }},
	{"index", func(in *asm.Inst) uint32 { return unsigned(in.Imm<<in.Aux>>3, 2, 11) | uint32(in.Imm<<in.Aux>>2&1)<<21 }, formatLane},
	{"memoryLane", func(in *asm.Inst) uint32 { return unsigned(in.Imm<<in.Aux>>3, 2, 30) | uint32(in.Imm<<in.Aux&7)<<10 }, formatLane},

	{"address", encodeAddress, formatAddress},
	{"pairAddress", func(in *asm.Inst) uint32 { return encodeBase(in) | signed(int64(in.Mem.Disp), in.Aux, 7, 15) }, formatAddress},
	{"baseAddress", func(in *asm.Inst) uint32 { return encodeBase(in) | unsigned(int64(in.Mem.Disp), 1, 0) }, formatAddress},
	{"step", func(in *asm.Inst) uint32 { return signed(in.Imm, 0, 9, 12) }, formatNumber},
	{"pairStep", func(in *asm.Inst) uint32 { return signed(in.Imm, in.Aux, 7, 15) }, formatNumber},
	{"prefetch", func(in *asm.Inst) uint32 { return unsigned(in.Imm, 32, 0) }, formatPrefetch},

	// Relocations fill these in.
	{"symbol", func(*asm.Inst) uint32 { return 0 }, formatSymbol},
}

func immediateNamed(name string) *immediate {
	for i := range immediates {
		if immediates[i].name == name {
			return &immediates[i]
		}
	}
	panic("arm64: no immediate is named " + name)
}

// width returns the bits in the instruction's operand or lane.
func width(in *asm.Inst) int64 { return 8 << in.Aux }

// truncated returns Inst.Imm, cut to the instruction's width.
func truncated(in *asm.Inst) uint64 { return uint64(in.Imm) & (^uint64(0) >> (64 - width(in))) }

// unsigned places a value that must be in [0, limit). Since misfit has every bit
// set, it survives being combined with other fields.
func unsigned(value, limit int64, shift uint) uint32 {
	if value < 0 || value >= limit {
		return misfit
	}
	return uint32(value) << shift
}

// signed places a value that must be a multiple of 1<<scale, in a field of size bits.
func signed(value int64, scale uint8, size, shift uint) uint32 {
	if scaled := value >> scale; scaled<<scale == value && scaled<<(64-size)>>(64-size) == scaled {
		return uint32(scaled) & (1<<size - 1) << shift
	}
	return misfit
}

func encodeArith(in *asm.Inst) uint32 {
	if in.Imm != 0 && in.Imm&0xfff == 0 {
		return unsigned(in.Imm>>12, 1<<12, 10) | 1<<22
	}
	return unsigned(in.Imm, 1<<12, 10)
}

// encodeLeft spells a left shift as the bit-field move that it is.
func encodeLeft(in *asm.Inst) uint32 {
	return unsigned(width(in)-1-in.Imm, width(in), 10) | uint32(-in.Imm&(width(in)-1))<<16
}

// encodeBitmask encodes a pattern that repeats every 2 to 64 bits, and is one rotated run of ones.
func encodeBitmask(in *asm.Inst) uint32 {
	x := truncated(in)
	if in.Aux == S {
		x |= x << 32
	}
	if x == 0 || ^x == 0 {
		return misfit
	}
	start := bits.TrailingZeros64(x &^ bits.RotateLeft64(x, 1))
	run := bits.RotateLeft64(x, -start)
	ones := bits.TrailingZeros64(^run)
	period := ones + bits.LeadingZeros64(run)
	if period&(period-1) != 0 || bits.RotateLeft64(x, period) != x || bits.OnesCount64(x)*period != ones*64 {
		return misfit
	}
	return uint32(period>>6)<<22 | uint32(-start&(period-1))<<16 | uint32((-2*period|(ones-1))&63)<<10
}

// splitByte places the eight bits of a vector immediate.
func splitByte(value int64) uint32 { return unsigned(value>>5, 8, 16) | uint32(value&31)<<5 }

// encodeByteMask encodes 64 bits whose every byte is all zeros or all ones.
func encodeByteMask(in *asm.Inst) uint32 {
	var mask int64
	for i := range 8 {
		if b := uint8(in.Imm >> (8 * i)); b == 0xff {
			mask |= 1 << i
		} else if b != 0 {
			return misfit
		}
	}
	return splitByte(mask)
}

func floatValue(in *asm.Inst) float64 {
	if in.Aux == S {
		return float64(math.Float32frombits(uint32(in.Imm)))
	}
	return math.Float64frombits(uint64(in.Imm))
}

// floatByte returns the sign, three bits of exponent and four of fraction that spell a float, or -1.
func floatByte(in *asm.Inst) int64 {
	x := math.Float64bits(floatValue(in))
	if exponent := x>>52&0x7ff - 1020; exponent >= 8 || x<<16 != 0 {
		return -1
	}
	return int64(x>>63<<7 | x>>48&0x7f)
}

func encodeBase(in *asm.Inst) uint32 {
	if in.Mem.Index != asm.NoReg {
		return misfit
	}
	return uint32(in.Mem.Base.Num()) << 5
}

// encodeAddress picks one of three modes: a register offset, a scaled unsigned
// displacement, or a short signed one.
func encodeAddress(in *asm.Inst) uint32 {
	const registerOffset, scaledIndex, scaledDisplacement = 0x00206800, 1 << 12, 1 << 24
	m, disp := in.Mem, int64(in.Mem.Disp)
	base := uint32(m.Base.Num()) << 5
	switch {
	case m.Index == asm.NoReg && disp >= 0 && disp&(1<<in.Aux-1) == 0:
		return base | scaledDisplacement | unsigned(disp>>in.Aux, 1<<12, 10)
	case m.Index == asm.NoReg:
		return base | signed(disp, 0, 9, 12)
	case disp == 0 && m.Scale <= 1:
		return base | registerOffset | uint32(m.Index.Num())<<16
	case disp == 0 && m.Scale == 1<<in.Aux:
		return base | registerOffset | uint32(m.Index.Num())<<16 | scaledIndex
	}
	return misfit
}

func formatNumber(in *asm.Inst) string  { return "#" + formatLane(in) }
func formatLane(in *asm.Inst) string    { return strconv.FormatInt(in.Imm, 10) }
func formatBits(in *asm.Inst) string    { return fmt.Sprintf("#%#x", truncated(in)) }
func formatFloat(in *asm.Inst) string   { return fmt.Sprintf("#%.7f", floatValue(in)) }
func formatShifted(in *asm.Inst) string { return formatNumber(in) + formatShift(int64(in.Cond)) }
func formatCond(in *asm.Inst) string    { return "eqnehslomiplvsvchilsgeltgtle"[2*in.Cond:][:2] }

func formatShift(amount int64) string {
	if amount == 0 {
		return ""
	}
	return fmt.Sprint(", lsl #", amount)
}

func formatArith(in *asm.Inst) string {
	if in.Imm >= 1<<12 {
		return fmt.Sprintf("#%d, lsl #12", in.Imm>>12)
	}
	return formatNumber(in)
}

func formatAddress(in *asm.Inst) string {
	m := in.Mem
	text := "[" + registerName('A', m.Base, D)
	if m.Index != asm.NoReg {
		text += ", " + registerName('X', m.Index, D) + formatShift(int64(Size(int(max(m.Scale, 1)))))
	} else if m.Disp != 0 {
		text += fmt.Sprint(", #", m.Disp)
	}
	return text + "]"
}

// The parts of PRFM's Inst.Imm. With none it fetches into the first-level cache, for reading.
const (
	PrefetchOnce  = 1
	PrefetchL2    = 2
	PrefetchL3    = 4
	PrefetchWrite = 16
)

func formatPrefetch(in *asm.Inst) string {
	return fmt.Sprintf("p%sl%d%s", [...]string{"ld", "st"}[in.Imm>>4], in.Imm>>1&3+1, [...]string{"keep", "strm"}[in.Imm&1])
}

func formatSymbol(in *asm.Inst) string {
	if in.Mem.Disp != 0 {
		return fmt.Sprintf("%s%+d", in.Sym.Label(), in.Mem.Disp)
	}
	return in.Sym.Label()
}
