package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/atomicfile"
	"github.com/kiln/kiln/internal/english"
	"github.com/kiln/kiln/internal/reference"
	"github.com/kiln/kiln/internal/values"
	"github.com/kiln/kiln/npy"
)

type runner struct {
	compileFlags
	callFlags
	runnerFlags
	outputs   []string
	check     bool
	interpret bool
}

func runCommand() *cobra.Command {
	r := new(runner)
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Compile a program and run one of its functions",
		Long: `Compiles FILE and runs a function: by default main, or the only public one.
After what the program prints comes a line for each result.`,
		Example: `  kiln run matmul.mlir --random 1 --check
  kiln run matmul.mlir --input a.npy --input b.npy --output c.npy
  kiln run model.onnx --input image=cat.npy --output scores.npy`,
		Args: cobra.MaximumNArgs(1),
		RunE: action(r.run),
	}
	r.addForRunning(cmd)
	r.addCall(cmd)
	r.addRunner(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&r.outputs, "output", nil, "write the next result to `Y.npy`; after the results come the memref arguments")
	flags.BoolVar(&r.check, "check", false, "also run the interpreter, and fail if the two disagree")
	flags.BoolVar(&r.interpret, "interpret", false, "run the unlowered program in the interpreter")
	cmd.MarkFlagsMutuallyExclusive("interpret", "check")
	cmd.MarkFlagsMutuallyExclusive("interpret", "target")
	return cmd
}

func (r *runner) run(cmd *cobra.Command, paths []string) error {
	isNamed, noFile := len(paths) > 0, usagef("expected a FILE, or - for standard input")
	if paths = append(paths, standardStream); !isNamed && isTerminal(os.Stdin) {
		return noFile
	}
	if err := checkApart(paths[0], r.outputs...); err != nil {
		return err
	}
	source, err := readProgram(paths[0], r.entry)
	if err != nil {
		return err
	}
	if !isNamed && source.Text == "" {
		return noFile
	}
	text := stdout
	if slices.Contains(r.outputs, standardStream) {
		text = stderr // or the text would spoil the array
	}
	buffered := bufio.NewWriter(text)
	defer buffered.Flush()
	var output io.Writer = buffered
	if isTerminal(text.file) {
		output = text
	}
	var printed strings.Builder
	options := append(r.options(source), kiln.WithOutput(output))
	if r.interpret {
		options = append(options, kiln.WithInterpreter())
	} else if r.check {
		// The interpreter must not stand in, or it would be checked against itself.
		options = slices.Insert(options, 0, kiln.WithTarget(kiln.Native))
		options = append(options, kiln.WithOutput(io.MultiWriter(output, &printed)))
	}
	var f *kiln.Func
	var args, results []kiln.Value
	if generate := cmd.Flags().Changed("random"); source.model != nil {
		f, args, results, err = r.callModel(cmd.Context(), source, generate, options)
	} else if f, err = r.compile(source, options); err == nil {
		args, err = r.arguments(f.Name(), parametersOf(f), generate)
	}
	if err != nil {
		return err
	}
	if err := r.checkResult(f); err != nil {
		return err
	}
	outcome := reference.Outcome{Results: results, MemRefs: values.MemRefs(f, args)}
	if available := len(f.Results()) + len(outcome.MemRefs); len(r.outputs) > available {
		return usagef("--output is given %s, but the results and memref arguments of @%s number %d", english.Count(len(r.outputs), "time"), f.Name(), available)
	}
	if r.check {
		outcome, err = reference.Call(cmd.Context(), f, args) // which leaves the arguments for the interpreter
	} else if results == nil {
		outcome.Results, err = f.Call(args...)
	}
	if err != nil {
		return err
	}
	for i, t := range f.Results() {
		fmt.Fprintln(output, r.spell(outcome.Results[i], t))
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	if r.check {
		outcome.Printed = printed.String()
		if err := checkAgainstInterpreter(cmd.Context(), source, f.Name(), args, outcome); err != nil {
			return err
		}
	}
	return r.save(outcome.Values())
}

func (r *runner) save(outcome []kiln.Value) error {
	var files []atomicfile.File
	for i, path := range r.outputs {
		files = append(files, atomicfile.File{Path: path, Write: func(w io.Writer) error { return npy.Encode(w, outcome[i]) }})
	}
	return writeFiles(files...)
}

func checkAgainstInterpreter(ctx context.Context, source *program, function string, args []kiln.Value, outcome reference.Outcome) error {
	interpreter := reference.Reference{
		Source: source.Text, Func: function, Args: args,
		Options: append(source.options(), kiln.WithInterpreter()),
		// What a program prints about the clock differs from run to run.
		ComparePrinted: !strings.Contains(source.Text, "@rtclock"),
	}
	if err := interpreter.Check(ctx, outcome); err != nil {
		return errors.Join(errors.New("native code and the interpreter disagree"), err)
	}
	fmt.Fprintln(stderr, "check: native code and the interpreter agree")
	if !interpreter.ComparePrinted {
		fmt.Fprintln(stderr, "check: the printed text is not compared, since the program reads the clock")
	}
	return nil
}
