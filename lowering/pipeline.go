package lowering

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/ir"
)

// A stage is a run of passes. Between two stages the IR is an ordinary program, which
// a user's pass may work on. The stages' names are part of the API; their rows are not.
type stage struct {
	name string
	rows []row
}

type row struct {
	pass   string
	needed bool
}

// A pass is either needed to get to machine code at all, or is there for speed.
const needed, speed = true, false

// pipeline takes a module from what the user wrote to what instruction selection
// reads. `kiln opt` runs any of these passes by name.
var pipeline = []stage{
	{"check", []row{
		// Safety comes first: every access that a later pass creates is right by construction.
		{"expand-ops", needed},
		{"resolve-symbols", needed},
		{"lift-cf-to-scf", speed},
		{"insert-checks", needed},
	}},
	{"simplify", []row{
		{"inline", needed},
		{"symbol-dce", needed},

		// On tensors, where no op can disturb another.
		{"linalg-generalize-named-ops", needed},
		{"canonicalize", needed},
		{"cse", speed},
		{"widen-half-sums", speed},
		{"linalg-fuse-elementwise-ops", speed},
		{"look-up-one-hots", speed},
		{"unroll-block-sums", speed},
		{"pack-small-weights", speed},
		{"cse", speed}, // the products that read one tensor have each prepared it
		{"fuse-into-loops", speed},
	}},
	{"bufferize", []row{
		// From tensors to buffers.
		{"expand-ops", needed}, // those whose hooks declined until their operands were known
		{"one-shot-bufferize", needed},
		{"results-to-arguments", needed},
		{"expand-buffer-ops", needed},
		{"manage-buffers", needed},
		{"linalg-generalize-named-ops", needed}, // those that outside ops have just become
		{"canonicalize", needed},
	}},
	{"raise", []row{
		// Loops that the user wrote join the road that linalg ops take.
		{"guard-overlap", speed},
		{"normalize-loops", speed},
		{"guard-loops", speed},
		{"raise-loops", speed},
		{"parallelize-loops", speed},
	}},
	{"tile", []row{
		{"split-edge-tiles", speed},
		{"merge-short-steps", speed},
		{"straighten-ops", speed},

		// Decide what is computed together, and how.
		{"choose-layouts", speed},
		{"skip-idle-steps", speed},
		{"split-searches", speed},
		{"form-nests", speed},
		{"fuse-rows", speed},
		{"overwrite-inputs", speed},
		{"list-fused-ops", needed},
		{"sum-in-blocks", speed},
		{"choose-schedules", speed},

		// Carry the schedules out.
		{"tile-caches", speed},
		{"share-nests", speed},
		{"tile-registers", speed},
		{"vectorize-tiles", speed},

		// What did not become a nest gets one iteration to a lane.
		{"widen-long-sums", speed},
		{"vectorize-loops", speed},
	}},
	{"plan-memory", []row{
		// What is left becomes plain loops over one workspace.
		{"widen-long-sums", needed},
		{"convert-linalg-to-loops", needed},
		{"report-scalar-loops", speed},
		{"promote-to-registers", speed},
		{"drop-promises", speed},
		{"buffer-deallocation", needed},
		{"symbol-dce", speed},
		{"plan-workspace", needed},
		{"lower-affine", needed},
	}},
	{"convert", []row{
		// Pointers, native vectors and branches.
		{"add-entry-points", needed},
		{"convert-to-machine", needed},
		{"add-polls", needed},
		{"free-on-failure", needed},
		{"return-findings", needed},
		{"optimize-loops", needed},
		{"convert-scf-to-cf", needed},
	}},
}

// A rule says that one pass must have run before another first does.
type rule struct{ first, then, because string }

var rules = []rule{
	{"expand-ops", "insert-checks", "only Kiln's own ops have checks"},
	{"lift-cf-to-scf", "insert-checks", "the bounds of a counted loop prove its accesses"},
	{"insert-checks", "canonicalize", "folding may erase an op that must fail"},
	{"linalg-generalize-named-ops", "linalg-fuse-elementwise-ops", "only generics fuse"},
	{"linalg-fuse-elementwise-ops", "one-shot-bufferize", "it fuses ops on tensors"},
	{"one-shot-bufferize", "results-to-arguments", "only a buffer can be passed in"},
	{"one-shot-bufferize", "expand-buffer-ops", "those ops wait for their buffers"},
	{"expand-buffer-ops", "manage-buffers", "outside ops may free buffers too"},
	{"manage-buffers", "buffer-deallocation", "it leaves temporaries to be freed"},
	{"expand-buffer-ops", "form-nests", "what outside ops become is tiled too"},
	{"guard-overlap", "form-nests", "a nest takes its operands to be apart"},
	{"guard-overlap", "raise-loops", "raised ops are known to be apart already"},
	{"normalize-loops", "guard-loops", "the analysis knows only scf.for"},
	{"guard-loops", "raise-loops", "a loop that holds a check cannot be distributed"},
	{"raise-loops", "parallelize-loops", "it raises only scf.for"},
	{"drop-promises", "buffer-deallocation", "a promise hides who uses a buffer"},
	{"choose-layouts", "choose-schedules", "a schedule depends on the strides"},
	{"fuse-rows", "list-fused-ops", "nothing fuses across a timer"},
	{"form-nests", "choose-schedules", "a schedule belongs to a nest"},
	{"sum-in-blocks", "choose-schedules", "its blocks must not depend on a schedule"},
	{"tile-caches", "share-nests", "a constant is packed where it is known to be one"},
	{"tile-registers", "vectorize-tiles", "only a register tile can be unrolled"},
	{"vectorize-tiles", "widen-long-sums", "a nest keeps its sums accurate at less cost"},
	{"widen-long-sums", "convert-linalg-to-loops", "the order of a loop's sum is the user's"},
	{"widen-long-sums", "vectorize-loops", "it makes loops of linalg ops too"},
	{"vectorize-loops", "report-scalar-loops", "it speaks of what every vectorizer has left"},
	{"promote-to-registers", "plan-workspace", "buffers in one workspace are no longer known to be apart"},
	{"buffer-deallocation", "plan-workspace", "a buffer's place is reused once it is freed"},
	{"convert-linalg-to-loops", "convert-to-machine", "the machine dialect has no structured ops"},
	{"plan-workspace", "add-entry-points", "an entry point passes the workspace in"},
	{"add-entry-points", "convert-to-machine", "entry points are written on memrefs"},
	{"convert-to-machine", "add-polls", "copies and prints become loops too"},
	{"convert-to-machine", "free-on-failure", "it works on calls of malloc"},
	{"add-polls", "return-findings", "a poll is an exit too"},
	{"add-polls", "optimize-loops", "it counts the iterations that the program wrote"},
	{"convert-to-machine", "optimize-loops", "it works on addresses"},
	{"optimize-loops", "convert-scf-to-cf", "it needs loops that are still ops"},
}

// stagePass returns the pass that runs all the rows of a stage.
func stagePass(name, summary, stageName string) *ir.Pass {
	return &ir.Pass{Name: name, Summary: summary, Run: func(module *ir.Op, _ ir.Options) error {
		at := slices.IndexFunc(pipeline, func(s stage) bool { return s.name == stageName })
		return ir.PassManager{}.Run(module, pipeline[at].steps(false)...)
	}}
}

func (s stage) steps(plainLoops bool) (steps []ir.Step) {
	for _, row := range s.rows {
		if row.needed || !plainLoops {
			pass, _ := Lookup(row.pass) // checkTable has found it
			steps = append(steps, ir.Step{Pass: pass})
		}
	}
	return steps
}

func init() {
	passes = append(passes, stagePass("linalg-vectorize", "Tiles and vectorizes linalg.generic ops on buffers: the pipeline's whole stage 'tile'.", "tile"))
	if err := checkTable(pipeline, rules); err != nil {
		panic(err) // a mistake in the tables above
	}
}

// checkTable returns an error unless every row names a pass, and every rule holds.
func checkTable(stages []stage, rules []rule) error {
	var order []string
	for _, stage := range stages {
		for _, row := range stage.rows {
			if _, err := Lookup(row.pass); err != nil {
				return fmt.Errorf("stage '%s': %w", stage.name, err)
			}
			order = append(order, row.pass)
		}
	}
	for _, r := range rules {
		if first := slices.Index(order, r.first); first < 0 || slices.Index(order, r.then) < first {
			return fmt.Errorf("the pipeline must run '%s' and then '%s': %s", r.first, r.then, r.because)
		}
	}
	return nil
}

// Pipeline returns the steps that follow [RunFirst]. For plain loops, it leaves out those that are there for speed.
func Pipeline(plainLoops bool, insertions ...Insertion) []ir.Step {
	var steps, own []ir.Step
	insert := func(stage string, after bool) {
		for _, in := range insertions {
			if in.Stage == stage && in.After == after && !in.isFirst() {
				steps = append(steps, in.step(own))
			}
		}
	}
	for _, stage := range pipeline {
		insert(stage.name, false)
		rows := stage.steps(plainLoops)
		steps, own = append(steps, rows...), append(own, rows...)
		insert(stage.name, true)
	}
	return steps
}
