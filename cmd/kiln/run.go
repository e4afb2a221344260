package main

import (
	"bufio"
	"bytes"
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
	"github.com/kiln/kiln/internal/values"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/npy"
)

type runner struct {
	compileFlags
	callFlags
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
  kiln run matmul.mlir --input a.npy --input b.npy --output c.npy`,
		Args: oneFile,
		RunE: action(r.run),
	}
	r.addForRunning(cmd)
	r.addCall(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&r.outputs, "output", nil, "write the next result to `Y.npy`; after the results come the memref arguments")
	flags.BoolVar(&r.check, "check", false, "also run the interpreter, and fail if the two disagree")
	flags.BoolVar(&r.interpret, "interpret", false, "run the unlowered program in the interpreter")
	cmd.MarkFlagsMutuallyExclusive("interpret", "check")
	cmd.MarkFlagsMutuallyExclusive("interpret", "target")
	return cmd
}

func (r *runner) run(cmd *cobra.Command, paths []string) error {
	if err := checkApart(paths[0], r.outputs...); err != nil {
		return err
	}
	source, err := readSource(paths[0])
	if err != nil {
		return err
	}
	stream := os.Stdout
	if slices.Contains(r.outputs, standardStream) {
		stream = os.Stderr // or the text would spoil the array
	}
	buffered := bufio.NewWriter(stream)
	defer buffered.Flush()
	var output io.Writer = buffered
	if isTerminal(stream) {
		output = stream
	}
	var printed bytes.Buffer
	options := append(r.options(source), kiln.WithOutput(output))
	if r.interpret {
		options = append(options, kiln.WithInterpreter())
	} else if r.check {
		// The interpreter must not stand in, or it would be checked against itself.
		options = append([]kiln.Option{kiln.WithTarget(kiln.Native)}, append(options, kiln.WithOutput(io.MultiWriter(output, &printed)))...)
	}
	f, err := r.compile(source, options)
	if err != nil {
		return err
	}
	args, err := r.arguments(f, cmd.Flags().Changed("random"))
	if err != nil {
		return err
	}
	if available := len(f.Results()) + len(values.MemRefs(f, args)); len(r.outputs) > available {
		return usagef("--output is given %s, but the results and memref arguments of @%s number %d", english.Count(len(r.outputs), "time"), f.Name(), available)
	}
	var original []kiln.Value
	if r.check {
		original = values.Clone(args)
	}
	results, err := f.Call(args...)
	if err != nil {
		return err
	}
	for i, t := range f.Results() {
		fmt.Fprintln(output, values.Summary(results[i], t))
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	outcome := append(results, values.MemRefs(f, args)...)
	if r.check {
		if err := r.checkAgainstInterpreter(source, original, outcome, printed.String()); err != nil {
			return err
		}
	}
	return r.save(outcome)
}

func (r *runner) save(outcome []kiln.Value) error {
	var files []atomicfile.File
	for i, path := range r.outputs {
		files = append(files, atomicfile.File{Path: path, Write: func(w io.Writer) error { return npy.Encode(w, outcome[i]) }})
	}
	return writeFiles(files...)
}

// checkAgainstInterpreter calls the function again on args, which it may change.
func (r *runner) checkAgainstInterpreter(source ir.Source, args, outcome []kiln.Value, printed string) error {
	var expected bytes.Buffer
	f, err := r.compile(source, []kiln.Option{kiln.WithSourceName(source.Name), kiln.WithInterpreter(), kiln.WithOutput(&expected)})
	if err != nil {
		return err
	}
	results, err := f.Call(args...)
	if err == nil {
		err = values.CompareOutcomes(outcome, append(results, values.MemRefs(f, args)...), len(results))
	}
	// What a program prints about the clock differs from run to run.
	if err == nil && !strings.Contains(source.Text, "@rtclock") {
		err = values.CompareText(printed, expected.String())
	}
	if err != nil {
		return errors.Join(errors.New("native code and the interpreter disagree"), err)
	}
	fmt.Fprintln(os.Stderr, "check: native code and the interpreter agree")
	return nil
}
