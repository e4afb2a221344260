package tomachine

import (
	"sync"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/builtin"
	"github.com/kiln/kiln/dialects/cf"
	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/machine"
	"github.com/kiln/kiln/dialects/math"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/ub"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
)

// A rule converts one kind of op, by the last of its first three fields that is set.
type rule struct {
	// lanewise computes the single result from the operands alone.
	lanewise lanewise
	// result returns the single result.
	result func(c *converter, op *ir.Op) *value
	// convert binds the results itself, if there are any.
	convert func(c *converter, op *ir.Op)
	// takes, if set, says which ops the rule is for. The others go through their Lower hook.
	takes func(c *converter, op *ir.Op) bool
}

// A lanewise function applies one operation to scalars, or to each lane of vectors.
type lanewise func(c *converter, in ...*value) *value

// rules holds the ops that are converted directly.
var rules map[*ir.OpDef]*rule

var loadRules = sync.OnceFunc(func() {
	type c = converter
	rules = map[*ir.OpDef]*rule{
		arith.Constant: {result: (*c).constant}, ub.Poison: {result: (*c).poison},
		builtin.UnrealizedCast: {convert: (*c).unrealizedCast},

		arith.AddI: {lanewise: (*c).addI}, arith.SubI: {lanewise: (*c).subI}, arith.MulI: {lanewise: (*c).mulI},
		arith.AndI: bitwise(machine.AndI), arith.OrI: bitwise(machine.OrI), arith.XOrI: bitwise(machine.XOrI),
		arith.MinSI: integer(machine.MinSI, signBits), arith.MaxSI: integer(machine.MaxSI, signBits),
		arith.MinUI: integer(machine.MinUI, zeroBits), arith.MaxUI: integer(machine.MaxUI, zeroBits),
		arith.ShLI: shift(machine.ShLI, anyBits), arith.ShRSI: shift(machine.ShRSI, signBits), arith.ShRUI: shift(machine.ShRUI, zeroBits),
		arith.DivSI: division(signBits, (*c).quotient), arith.DivUI: division(zeroBits, (*c).quotient),
		arith.RemSI: division(signBits, (*c).remainder), arith.RemUI: division(zeroBits, (*c).remainder),
		arith.CeilDivSI: division(signBits, (*c).ceilQuotient), arith.CeilDivUI: division(zeroBits, (*c).ceilQuotient),
		arith.FloorDivSI:    division(signBits, (*c).floorQuotient),
		arith.MulSIExtended: mulExtended(machine.MulHSI, signBits), arith.MulUIExtended: mulExtended(machine.MulHUI, zeroBits),
		math.AbsI: {lanewise: (*c).absI}, math.Ctlz: {lanewise: (*c).leadingZeros}, math.Cttz: {lanewise: (*c).trailingZeros},
		math.Ctpop: {lanewise: (*c).setBits},

		arith.AddF: {result: (*c).addF, lanewise: rounded(machine.AddF).lanewise},
		arith.SubF: rounded(machine.SubF), arith.MulF: rounded(machine.MulF), arith.DivF: rounded(machine.DivF),
		math.Sqrt: rounded(machine.Sqrt), math.FMA: {lanewise: (*c).fma}, vector.FMA: {lanewise: (*c).fma},
		arith.NegF: commuting(machine.NegF), math.AbsF: commuting(machine.AbsF),
		arith.MaximumF: commuting(machine.MaximumF), arith.MinimumF: commuting(machine.MinimumF),
		arith.MaxNumF: commuting(machine.MaxNumF), arith.MinNumF: commuting(machine.MinNumF),
		math.Floor: exact(machine.Floor), math.Ceil: exact(machine.Ceil),
		math.Trunc: exact(machine.Trunc), math.RoundEven: exact(machine.RoundEven),

		arith.CmpI: {result: (*c).comparison}, arith.CmpF: {result: (*c).comparison}, arith.Select: {result: (*c).selection},

		arith.ExtSI: cast(signBits, (*c).castInt), arith.ExtUI: cast(zeroBits, (*c).castInt), arith.TruncI: {result: (*c).truncation},
		arith.IndexCast: indexCast(signBits), arith.IndexCastUI: indexCast(zeroBits),
		arith.SIToFP: cast(signBits, (*c).intToFloat), arith.UIToFP: cast(zeroBits, (*c).intToFloat),
		arith.FPToSI: cast(signBits, (*c).floatToInt), arith.FPToUI: cast(zeroBits, (*c).floatToInt),
		arith.ExtF: {result: (*c).floatCast}, arith.TruncF: {result: (*c).floatCast, takes: roundsToNearest},
		arith.Bitcast: {result: (*c).bitcast}, vector.Bitcast: {result: (*c).bitcast},

		vector.Broadcast: {result: (*c).broadcast}, vector.ShapeCast: {result: (*c).same},
		vector.Extract: {result: (*c).extract}, vector.Insert: {result: (*c).insert}, vector.Shuffle: {result: (*c).shuffle},
		vector.FromElements: {result: (*c).fromElements}, vector.ToElements: {convert: (*c).toElements},
		vector.Step: {result: (*c).step}, vector.CreateMask: {result: (*c).createMask, takes: isRow},
		vector.Reduction: {result: (*c).reduction}, dotOp: {result: (*c).dot}, vector.Print: {convert: (*c).print},
		vector.Load: {convert: (*c).load, takes: isContiguous}, vector.Store: {convert: (*c).store, takes: isContiguous},
		vector.MaskedLoad: {result: (*c).maskedLoad, takes: isRow}, vector.MaskedStore: {convert: (*c).maskedStore, takes: isRow},
		vector.Gather: {result: (*c).gatherElements, takes: isDenseRow}, vector.Scatter: {convert: (*c).scatterElements, takes: isDenseRow},
		vector.TypeCast: viewing((*c).typeCast),

		memref.Load: {convert: (*c).load}, memref.Store: {convert: (*c).store},
		memref.Prefetch: {convert: (*c).prefetch}, memref.Copy: {convert: (*c).copy},
		memref.Alloc: {result: (*c).alloc}, memref.Alloca: {result: (*c).alloca},
		memref.Dealloc: {convert: (*c).dealloc}, memref.AllocaScope: {convert: (*c).allocaScope},
		memref.GetGlobal: {result: (*c).getGlobal}, memref.Dim: {result: (*c).dim}, memref.Rank: {result: (*c).rank},
		memref.ExtractStridedMetadata: {convert: (*c).metadata}, memref.ExtractAlignedPointer: {result: (*c).basePointer},
		memref.Cast: viewing((*c).memrefCast), memref.MemorySpaceCast: {result: (*c).same}, memref.AssumeAlignment: {result: (*c).same},
		memref.SubView: viewing((*c).subview), memref.View: viewing((*c).view), memref.ReinterpretCast: viewing((*c).reinterpretCast),
		memref.Transpose: viewing((*c).transpose), memref.Reshape: viewing((*c).reshape),
		memref.ExpandShape: viewing((*c).expandShape), memref.CollapseShape: viewing((*c).collapseShape),

		// A loop that runs on threads converts its slice itself. Any other takes the first.
		nest.ThreadSlice: viewing((*c).view),
		nest.Lap:         {result: (*c).lap},

		scf.For: {convert: (*c).forLoop}, scf.If: {convert: (*c).control}, scf.While: {convert: (*c).control},
		scf.IndexSwitch: {convert: (*c).control}, scf.ExecuteRegion: {convert: (*c).executeRegion},
		scf.Yield: {convert: (*c).control}, scf.Condition: {convert: (*c).control},
		scf.Forall: {convert: (*c).parallelLoop, takes: (*c).runsOnThreads},
		cf.Br:      {convert: (*c).control}, cf.CondBr: {convert: (*c).control}, cf.Switch: {convert: (*c).switchBranch},
		cf.Assert: {convert: (*c).assert}, ub.Unreachable: {convert: (*c).unreachable},
		fn.Call: {convert: (*c).call}, fn.Return: {convert: (*c).ret}, fn.Constant: {result: (*c).functionNumber},

		machine.Read: {result: (*c).readRaw}, machine.Write: {convert: (*c).writeRaw}, machine.WriteDescriptor: {convert: (*c).writeDescriptor},
		machine.MakeMemRef: {result: (*c).makeMemRef}, machine.SplitMemRef: {convert: (*c).splitMemRef},
		machine.StackSlot.Def(): {result: (*c).slot},

		// These are converted along with the op that they end.
		scf.InParallel: {}, memref.AllocaScopeReturn: {},
	}
	for def, code := range packedOps {
		rules[def] = orPacked(code, rules[def].lanewise)
	}
})

// isRow reports whether the vectors that op takes or gives have at most one dimension.
func isRow(_ *converter, op *ir.Op) bool {
	for _, values := range [...][]*ir.Value{op.Operands(), op.Results()} {
		for _, v := range values {
			if t := v.Type(); t.IsVector() && t.Rank() > 1 {
				return false
			}
		}
	}
	return true
}

// isContiguous reports whether the lanes of a vector.load or vector.store are neighbours in memory.
func isContiguous(c *converter, op *ir.Op) bool {
	return isRow(c, op) || op.Operand(len(op.Def.Operands)-2).Type().Elem().IsVector()
}

// convertOp applies the rule of an op that [converter.prepare] left.
func (c *converter) convertOp(op *ir.Op) {
	c.b.Loc = op.Loc
	switch r := rules[op.Def]; {
	case r.convert != nil:
		r.convert(c, op)
	case c.isFused(op):
	case r.result != nil:
		c.bind(op.Result(0), r.result(c, op))
	default:
		v := c.withinRange(op)
		if v == nil {
			v = r.lanewise(c, c.operands(op.Operands())...)
		}
		c.bind(op.Result(0), v)
	}
}

// same is the rule of an op that changes only the type.
func (c *converter) same(op *ir.Op) *value { return c.of(op.Operand(0)) }
