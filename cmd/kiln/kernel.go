package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/bench"
	"github.com/kiln/kiln/ir"
)

// kernelFlags are the flags of the commands that time a kernel.
type kernelFlags struct {
	compileFlags
	callFlags
	matmul string
}

func (k *kernelFlags) addKernel(cmd *cobra.Command) {
	k.addForRunning(cmd)
	k.addCall(cmd)
	cmd.Flags().StringVar(&k.matmul, "matmul", "", "take an f32 matmul of the shape `MxNxK`, not a file")
	cmd.MarkFlagsMutuallyExclusive("matmul", "input")
	cmd.MarkFlagsMutuallyExclusive("matmul", "entry")
}

// kernel returns what to time, and how to compile it.
func (k *kernelFlags) kernel(ctx context.Context, paths []string) (kernel bench.Kernel, setup bench.Setup, err error) {
	source := &program{Source: ir.Source{Name: "<matmul>"}}
	switch {
	case (len(paths) == 1) == (k.matmul != ""):
		err = usagef("give either a FILE or --matmul MxNxK")
	case k.matmul != "":
		kernel, err = matmulKernel(k.matmul)
	default:
		if source, err = readProgram(paths[0], k.entry); err != nil {
			return kernel, setup, err
		}
		kernel, err = k.fileKernel(ctx, source)
	}
	return kernel, k.setup(source), err
}

func (k *kernelFlags) setup(source *program) bench.Setup {
	return bench.Setup{Threads: k.threads, Schedules: (*kiln.Schedules)(k.schedules), Options: k.options(source)}
}

func matmulKernel(shape string) (bench.Kernel, error) {
	sizes, err := parseSizes(shape)
	if err != nil || len(sizes) != 3 {
		return bench.Kernel{}, usagef("--matmul takes three sizes, as in 512x512x512, but has %q", shape)
	}
	return bench.MatMul(sizes[0], sizes[1], sizes[2])
}

func (k *kernelFlags) fileKernel(ctx context.Context, source *program) (bench.Kernel, error) {
	if source.model != nil {
		_, args, _, err := k.callModel(ctx, source, true, append(k.options(source), kiln.WithSchedules(nil)))
		return bench.Kernel{Func: source.request.Func, Args: args}, err
	}
	// Only the function's type is needed here, which the interpreter gives without lowering.
	f, err := k.compile(source, append(source.options(), kiln.WithInterpreter()))
	if err != nil {
		return bench.Kernel{}, err
	}
	args, err := k.arguments(f.Name(), parametersOf(f), true)
	return bench.Kernel{Source: source.Text, Func: f.Name(), Args: args}, err
}

// parseSizes reads sizes that are joined by x.
func parseSizes(text string) (sizes []int, err error) {
	for field := range strings.SplitSeq(strings.TrimSpace(text), "x") {
		size, err := strconv.Atoi(field)
		if err != nil {
			return nil, fmt.Errorf("%q is not a size", field)
		}
		if size < 0 {
			return nil, fmt.Errorf("a size must not be negative, but one is %d", size)
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}
