// Package rmw lists the ways in which memref.atomic_rmw and affine.parallel combine two numbers.
package rmw

import (
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/ir"
)

// Names holds the kinds, in the order in which MLIR numbers them.
var Names = []string{
	"addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu",
	"minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori",
}

// Ops holds the op of each kind. An assignment has none.
var Ops = []*ir.OpDef{
	arith.AddF, arith.AddI, arith.AndI, nil, arith.MaximumF, arith.MaxNumF, arith.MaxSI, arith.MaxUI,
	arith.MinimumF, arith.MinNumF, arith.MinSI, arith.MinUI, arith.MulF, arith.MulI, arith.OrI, arith.XOrI,
}

// Kind is the attribute that holds a position in both lists.
var Kind = ir.KeywordKind(ir.I64, Names...)
