package ir

// Limits on what a program may ask for. They lie well above what real models
// need, and bound the compiler's own time, stack and memory.
const (
	MaxNesting        = 200     // regions, types, attributes or expressions inside one another
	MaxRank           = 32      // dimensions of a tensor, memref or vector
	MaxElements       = 1 << 48 // elements of a statically shaped tensor or memref
	MaxVectorElements = 1 << 16 // elements of a vector
)

// Passes may make maxGrowthBase ops, and maxGrowthFactor more for each op that they start from.
const (
	maxGrowthBase   = 1 << 19
	maxGrowthFactor = 1 << 12
)
