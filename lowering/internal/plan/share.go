package plan

import (
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/config"
	"github.com/kiln/kiln/lowering/internal/depend"
	"github.com/kiln/kiln/lowering/schedule"
)

// shareTiles gives threads the steps of a user's scf.forall around nests, if each gets some and the work repays it.
// They then meet once, and not after every nest.
func shareTiles(loop *ir.Op, cfg *config.Config) {
	if cfg.Threads < 2 || cfg.Object || len(loop.Results()) > 0 || stepsOf(loop) < float64(cfg.Threads) || !depend.IsShareable(loop) {
		return
	}
	cycles := 0.0
	for _, op := range loop.Collect(nest.Stages) {
		p := Describe(nest.View(op), cfg)
		p.Threads = 1
		each := schedule.Choose(p, cfg.Target).Cycles
		for around := op.Parent(); around != loop.Parent(); around = around.Parent() {
			each *= stepsOf(around)
		}
		cycles += each
	}
	if threads := int64(min(float64(cfg.Threads), cycles/depend.ThreadCycles)); threads > 1 {
		loop.SetAttr(kilnattr.Threads, ir.Int(ir.I64, threads))
		loop.Remarkf("schedule", "up to %d threads share the loop", threads)
	}
}

// stepsOf returns how often an op runs its body, where what is not known counts as once.
func stepsOf(op *ir.Op) float64 {
	steps := 1.0
	if op.Def == scf.For {
		trips, _ := scf.ForOp{Op: op}.TripCount()
		steps = float64(max(trips, 1))
	} else if op.Def == scf.Forall {
		for _, r := range (scf.ForallOp{Op: op}).Ranges() {
			if r.Lower.IsStatic() && r.Upper.IsStatic() && r.Step.Static() > 0 {
				steps *= (float64(r.Upper.Const) - float64(r.Lower.Const)) / float64(r.Step.Const)
			}
		}
	}
	return steps
}
