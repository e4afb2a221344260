package machine

// Opcode identifies a machine op by a small number, so that selectors and
// other passes can index tables by it.
type Opcode uint8

// The opcodes; the package comment gives their meaning. NotMachine stands for
// any op of another dialect.
const (
	NotMachine Opcode = iota
	Constant

	AddI
	SubI
	MulI
	MulHSI
	MulHUI
	DivSI
	DivUI
	RemSI
	RemUI
	MinSI
	MaxSI
	MinUI
	MaxUI
	ShLI
	ShRSI
	ShRUI
	AndI
	OrI
	XOrI
	AbsI
	Ctlz
	Cttz
	Ctpop

	AddF
	SubF
	MulF
	DivF
	MaximumF
	MinimumF
	MaxNumF
	MinNumF
	FMA
	Sqrt
	NegF
	AbsF
	Floor
	Ceil
	Trunc
	RoundEven

	CmpI
	CmpF
	Select

	SIToFP
	UIToFP
	FPToSI
	FPToUI
	ExtSI
	ExtUI
	ExtF
	TruncI
	TruncF
	ToHalf
	FromHalf
	Bitcast

	Broadcast
	Extract
	Insert
	Shuffle
	MaskFromCount
	DotI16
	DotI8
	DotU8I8

	Load
	Store
	MaskedLoad
	MaskedStore
	Prefetch
	StackSlot
	Global
	Address

	// NumOpcodes is the length of a table indexed by opcode.
	NumOpcodes
)

// Predicate is the relation that a comparison tests.
type Predicate uint8

// The predicates of cmpi, numbered as those of arith.cmpi are.
const (
	EQ Predicate = iota
	NE
	SLT
	SLE
	SGT
	SGE
	ULT
	ULE
	UGT
	UGE
)

// The predicates of cmpf: FFalse plus the number of arith.cmpf's. An ordered
// one (FO...) is false if an operand is NaN, and an unordered one (FU...) true.
const (
	FFalse Predicate = iota + UGE + 1
	FOEQ
	FOGT
	FOGE
	FOLT
	FOLE
	FONE
	FORD
	FUEQ
	FUGT
	FUGE
	FULT
	FULE
	FUNE
	FUNO
	FTrue

	// NumPredicates is the length of a table indexed by predicate.
	NumPredicates
)

var predicates = [NumPredicates]struct {
	name             string
	negated, swapped Predicate
}{
	EQ: {"eq", NE, EQ}, NE: {"ne", EQ, NE},
	SLT: {"slt", SGE, SGT}, SLE: {"sle", SGT, SGE}, SGT: {"sgt", SLE, SLT}, SGE: {"sge", SLT, SLE},
	ULT: {"ult", UGE, UGT}, ULE: {"ule", UGT, UGE}, UGT: {"ugt", ULE, ULT}, UGE: {"uge", ULT, ULE},

	FFalse: {"false", FTrue, FFalse}, FTrue: {"true", FFalse, FTrue},
	FORD: {"ord", FUNO, FORD}, FUNO: {"uno", FORD, FUNO},
	FOEQ: {"oeq", FUNE, FOEQ}, FONE: {"one", FUEQ, FONE}, FUEQ: {"ueq", FONE, FUEQ}, FUNE: {"une", FOEQ, FUNE},
	FOGT: {"ogt", FULE, FOLT}, FOGE: {"oge", FULT, FOLE}, FOLT: {"olt", FUGE, FOGT}, FOLE: {"ole", FUGT, FOGE},
	FUGT: {"ugt", FOLE, FULT}, FUGE: {"uge", FOLT, FULE}, FULT: {"ult", FOGE, FUGT}, FULE: {"ule", FOGT, FUGE},
}

// String returns the predicate as it is written in IR.
func (p Predicate) String() string { return predicates[p].name }

// Negated returns the predicate that holds exactly when p does not.
func (p Predicate) Negated() Predicate { return predicates[p].negated }

// Swapped returns the predicate that holds for (b, a) when p holds for (a, b).
func (p Predicate) Swapped() Predicate { return predicates[p].swapped }

// Memory is the type that the elements of a load or store have in memory.
type Memory uint8

// The memory types. All but Native go with 32-bit lanes.
const (
	// Native elements have the type of the value's lanes.
	Native Memory = iota
	// S8, U8, S16 and U16 are extended to i32 by a load and cut down by a store.
	S8
	U8
	S16
	U16
	// F16 is extended to f32 by a load and rounded to nearest even by a store.
	F16
	// BF16 is the upper half of an f32. A store drops the lower half, so the
	// value must have been rounded before.
	BF16
)

var memoryNames = [...]string{"native", "s8", "u8", "s16", "u16", "f16", "bf16"}

// String returns the memory type as it is written in IR.
func (m Memory) String() string { return memoryNames[m] }

// Bytes returns the size in memory of an element whose lane has laneBits bits.
func (m Memory) Bytes(laneBits int) int {
	switch m {
	case Native:
		return laneBits / 8
	case S8, U8:
		return 1
	}
	return 2
}
