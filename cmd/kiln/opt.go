package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kiln/kiln/dialects"
	"github.com/kiln/kiln/dialects/script"
	"github.com/kiln/kiln/frontend"
	"github.com/kiln/kiln/internal/clock"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering"
	"github.com/kiln/kiln/lowering/dropin"
	"github.com/kiln/kiln/lowering/schedule"
	"github.com/kiln/kiln/target"
)

type optimizer struct {
	compileFlags
	steps      []ir.Step
	parse      frontend.ParseOptions
	print      ir.PrintOptions
	output     string
	remarks    string
	object     bool
	split      bool
	verifyEach bool
	printAfter bool
	timing     bool
	fixed      fixedFlags
}

var remarkTopics = []string{"copy", "fusion", "layout", "scalar", "schedule", "zero", "all"}

func optCommand() *cobra.Command {
	o := new(optimizer)
	cmd := &cobra.Command{
		Use:   "opt FILE [PASS...]",
		Short: "Run passes on a program and print its IR",
		Long:  "Parses and verifies FILE, runs the passes in the order given, and prints the IR.",
		Example: `  kiln opt matmul.mlir --linalg-generalize-named-ops --linalg-tile="tile-sizes=32,32"
  kiln opt matmul.mlir --pass-pipeline='builtin.module(func.func(canonicalize,cse))'
  kiln opt loops.mlir --pipeline --remarks=scalar -o lowered.mlir`,
		Args: cobra.MaximumNArgs(1),
		RunE: action(o.run),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&o.output, "output", "o", standardStream, "write the IR to `OUT`")
	o.add(cmd)
	o.fixed.add(cmd)
	o.addThreads(cmd, 1)
	flags.BoolVar(&o.object, "object", false, "generate the entry points of an object file, not the JIT's")
	flags.BoolVar(&o.print.Generic, "mlir-print-op-generic", false, "print every op in generic form")
	flags.Int64Var(&o.print.ElideAbove, "mlir-elide-elementsattrs-if-larger", 0, "leave out constants of more than `N` elements")
	flags.BoolVar(&o.printAfter, "mlir-print-ir-after-all", false, "print the IR after each pass, to standard error")
	flags.BoolVar(&o.timing, "mlir-timing", false, "print the time that each pass takes, to standard error")
	flags.BoolVar(&o.split, "split-input-file", false, "treat the parts between '"+splitMarker+"' lines as separate programs")
	flags.BoolVar(&o.parse.AllowUnregistered, "allow-unregistered-dialect", false, "accept ops of unknown dialects in generic form")
	flags.BoolVar(&o.verifyEach, "verify-each", true, "verify the IR after each pass")
	flags.StringVar(&o.remarks, "remarks", "", "say why the passes did what they did, on one `TOPIC`: "+strings.Join(remarkTopics, ", "))
	flags.Lookup("remarks").NoOptDefVal = "all"
	addPassFlags(cmd, &o.steps)
	return cmd
}

func (o *optimizer) run(_ *cobra.Command, args []string) error {
	if len(args) == 0 && isTerminal(os.Stdin) {
		return usagef("expected a FILE, or - for standard input")
	}
	if o.remarks != "" && !slices.Contains(remarkTopics, o.remarks) {
		return usagef("--remarks takes one of %s, but has %q", strings.Join(remarkTopics, ", "), o.remarks)
	}
	path := standardStream
	if len(args) > 0 {
		path = args[0]
	}
	source, err := readProgram(path)
	if err == nil {
		err = o.fixed.apply(source)
	}
	if err != nil {
		return err
	}
	noteLeftPasses(o.steps)
	parts := []string{source.Text}
	if o.split {
		parts = splitText(source.Text)
	}
	var text []byte
	var failures []error
	o.parse.FirstLine = 1
	for i, part := range parts {
		if i > 0 {
			text = append(text, splitMarker+"\n"...)
		}
		source.Text = part
		text, err = o.transform(text, source)
		o.parse.FirstLine += strings.Count(part, "\n") + 1
		failures = append(failures, err)
	}
	err = errors.Join(failures...)
	if err != nil && (len(parts) == 1 || o.output != standardStream) {
		return err
	}
	return errors.Join(err, writeFiles(fileOf(o.output, text)))
}

// transform appends the IR of one program, after the passes, to text.
func (o *optimizer) transform(text []byte, source *program) ([]byte, error) {
	ctx, err := o.newContext()
	if err != nil {
		return text, err
	}
	start := clock.Now()
	var module *ir.Op
	if source.model != nil {
		module, err = source.model.Import(ctx, source.request)
		err = source.advise(err)
	} else {
		module, err = frontend.Parse(ctx, source.Name, source.Text, o.parse)
	}
	if err != nil {
		return text, err
	}
	times := timeReport{{"parse and verify", clock.Since(start)}}
	manager := ir.PassManager{VerifyEach: o.verifyEach, After: func(pass *ir.Pass, module *ir.Op, took time.Duration) error {
		times = append(times, stageTime{pass.Name, took})
		if o.printAfter {
			fmt.Fprintf(stderr, "// -----// IR Dump After %s //----- //\n%s\n", pass.Name, o.print.Append(nil, module))
		}
		return nil
	}}
	if err := manager.Run(module, o.steps...); err != nil {
		return text, err
	}
	start = clock.Now()
	text = o.print.Append(text, module)
	if o.timing {
		append(times, stageTime{"print", clock.Since(start)}).write(stderr)
	}
	return text, nil
}

func (o *optimizer) newContext() (*ir.Context, error) {
	cpu, err := target.ByName(o.target)
	if err != nil {
		return nil, err
	}
	registry, err := dialects.Registry().With(script.Dialect)
	if err != nil {
		return nil, err
	}
	ctx := ir.NewContext(registry)
	config := lowering.Config{Target: cpu, Threads: max(o.threads, 1), StrictFP: o.strictFP, Unchecked: o.unchecked, Object: o.object}
	if o.schedules != nil {
		// The passes given may never choose a schedule, so a file that matches nothing is no error here.
		matcher, err := o.schedules.Matcher(cpu.Name)
		if err != nil {
			return nil, err
		}
		config.Schedule = schedule.Override(cpu, matcher.Apply)
	}
	config.Attach(ctx)
	dropin.SetScriptOutput(ctx, stderr)
	if o.remarks != "" {
		ctx.Remark = func(r ir.Remark) {
			if o.remarks == "all" || o.remarks == r.Topic {
				fmt.Fprintf(stderr, "%v: remark: %s: %s\n", r.Loc, r.Topic, r.Text)
			}
		}
	}
	return ctx, nil
}

const splitMarker = "// -----"

// splitText returns what lies between the lines that hold only a marker.
func splitText(text string) []string {
	var parts []string
	start, end := 0, 0
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) == splitMarker {
			parts, start = append(parts, text[start:end]), end+len(line)
		}
		end += len(line)
	}
	return append(parts, text[start:])
}

type stageTime struct {
	name string
	took time.Duration
}

type timeReport []stageTime

func (r timeReport) write(w io.Writer) {
	var total time.Duration
	for _, stage := range r {
		total += stage.took
	}
	for _, stage := range append(r, stageTime{"total", total}) {
		fmt.Fprintf(w, "%10.3f ms %5.1f%%  %s\n", stage.took.Seconds()*1e3, 100*float64(stage.took)/float64(max(total, 1)), stage.name)
	}
}
