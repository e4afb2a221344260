package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/bench"
	"github.com/kiln/kiln/ir"
)

type benchmarker struct {
	compileFlags
	callFlags
	matmul string
	budget time.Duration
	json   bool
}

func benchCommand() *cobra.Command {
	b := new(benchmarker)
	cmd := &cobra.Command{
		Use:   "bench {FILE | --matmul MxNxK}",
		Short: "Check a kernel and time it",
		Long: `Compiles a function, checks its result, and reports the median time of a call.
Arguments that have no --input are generated.`,
		Example: `  kiln bench --matmul 512x512x512 --threads 1
  kiln bench layer.mlir --size 128 --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: action(b.run),
	}
	b.addForRunning(cmd)
	b.addCall(cmd)
	flags := cmd.Flags()
	flags.StringVar(&b.matmul, "matmul", "", "time an f32 matmul of the shape `MxNxK`, not a file")
	flags.DurationVar(&b.budget, "time", 500*time.Millisecond, "measure for about this long")
	flags.BoolVar(&b.json, "json", false, "print the result as JSON")
	cmd.MarkFlagsMutuallyExclusive("matmul", "input")
	cmd.MarkFlagsMutuallyExclusive("matmul", "entry")
	return cmd
}

func (b *benchmarker) run(_ *cobra.Command, paths []string) error {
	if (len(paths) == 1) == (b.matmul != "") {
		return usagef("give either a FILE or --matmul MxNxK")
	}
	source, kernel, err := b.kernel(paths)
	if err != nil {
		return err
	}
	if b.threads == 0 {
		b.threads = runtime.GOMAXPROCS(0)
	}
	result, err := bench.Run(kernel, b.budget, b.options(source)...)
	if err != nil {
		return err
	}
	if b.json {
		return json.NewEncoder(os.Stdout).Encode(struct {
			bench.Result
			Threads int `json:"threads"`
		}{result, b.threads})
	}
	return b.writeTable(os.Stdout, result)
}

func (b *benchmarker) kernel(paths []string) (source ir.Source, kernel bench.Kernel, err error) {
	if b.matmul != "" {
		m, n, k, ok := parseShape(b.matmul)
		if !ok {
			return source, kernel, usagef("--matmul takes three sizes, as in 512x512x512, but has %q", b.matmul)
		}
		kernel, err = bench.Matmul(m, n, k)
		return ir.Source{Name: "<matmul>"}, kernel, err
	}
	if source, err = readSource(paths[0]); err != nil {
		return source, kernel, err
	}
	// Only the function's type is needed here, which the interpreter gives without lowering.
	f, err := b.compile(source, []kiln.Option{kiln.WithSourceName(source.Name), kiln.WithInterpreter()})
	if err != nil {
		return source, kernel, err
	}
	args, err := b.arguments(f, true)
	return source, bench.Kernel{Source: source.Text, Func: f.Name(), Args: args}, err
}

func parseShape(text string) (m, n, k int, ok bool) {
	var sizes []int
	for field := range strings.SplitSeq(text, "x") {
		size, err := strconv.Atoi(field)
		if err != nil || size < 0 {
			return 0, 0, 0, false
		}
		sizes = append(sizes, size)
	}
	if len(sizes) != 3 {
		return 0, 0, 0, false
	}
	return sizes[0], sizes[1], sizes[2], true
}

func (b *benchmarker) writeTable(w io.Writer, r bench.Result) error {
	rate := "-"
	if r.Flops > 0 {
		rate = fmt.Sprintf("%.1f", r.GFLOPS)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "kernel\ttarget\tthreads\tcompile\tcheck\ttime\tspread\tGFLOP/s")
	fmt.Fprintf(table, "%s\t%s\t%d\t%s\tok\t%s\t%.1f%%\t%s\n", strings.TrimSpace(r.Func+" "+b.matmul),
		r.Target, b.threads, formatSeconds(r.Compile), formatSeconds(r.Median), 100*r.Spread, rate)
	return table.Flush()
}

// formatSeconds gives three digits and a unit.
func formatSeconds(seconds float64) string {
	for _, unit := range []string{"s", "ms", "µs"} {
		if seconds >= 0.9995 {
			return fmt.Sprintf("%.3g %s", seconds, unit)
		}
		seconds *= 1000
	}
	return fmt.Sprintf("%.3g ns", seconds)
}
