package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kiln/kiln/bench"
	"github.com/kiln/kiln/internal/atomicfile"
	"github.com/kiln/kiln/lowering/schedule"
)

type benchmarker struct {
	kernelFlags
	config             bench.Config
	grid               [3][]int
	json, csv, goBench bool
	plot               string
}

func benchCommand() *cobra.Command {
	b := new(benchmarker)
	cmd := &cobra.Command{
		Use:   "bench {FILE | --matmul MxNxK}",
		Short: "Time a kernel, or sweep its tile sizes",
		Long: `Compiles each variant of a function, checks its result, and times them all in
interleaved rounds. Arguments that have no --input are generated.`,
		Example: `  kiln bench layer.mlir --size 128 --json
  kiln bench --matmul 512x512x512 --ladder
  kiln bench --matmul 512x512x512 --tiles 16,32,64,96x256x128
  kiln bench --matmul 512x512x512 --tile-n 32,128,512 --tile-k 32,128,512 --plot heat.svg`,
		Args: cobra.MaximumNArgs(1),
		RunE: action(b.run),
	}
	b.addKernel(cmd)
	b.addVariants(cmd)
	flags := cmd.Flags()
	flags.DurationVar(&b.config.Time, "time", bench.DefaultTime, "measure each variant for about this long")
	flags.BoolVar(&b.config.Profile, "profile", false, "also measure each fused op")
	flags.BoolVar(&b.json, "json", false, "print JSON in place of the table")
	flags.BoolVar(&b.csv, "csv", false, "print CSV in place of the table")
	flags.BoolVar(&b.goBench, "benchstat", false, "print Go's benchmark format in place of the table")
	flags.StringVar(&b.plot, "plot", "", "also draw the result in `P.svg` or P.png")
	cmd.MarkFlagsMutuallyExclusive("json", "csv", "benchstat")
	return cmd
}

func (b *benchmarker) addVariants(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&b.config.Ladder, "ladder", false, "show what each step adds: plain loops, tiled, vectorized, packed, threaded")
	flags.BoolVar(&b.config.Scalar, "scalar", false, "turn vectors and packing off, to show what tiling alone gives")
	cmd.MarkFlagsMutuallyExclusive("ladder", "scalar")
	list := func(name, usage string, add func(sizes []int) error) {
		flags.Func(name, usage, func(text string) error {
			for item := range strings.SplitSeq(text, ",") {
				sizes, err := parseSizes(item)
				if err == nil {
					err = add(sizes)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		cmd.MarkFlagsMutuallyExclusive("ladder", name)
	}
	list("tiles", "sweep a `LIST` of cache tiles, or of a script's tiles, each one size, MxN or MxNxK; 0 is not tiled", b.addTiles)
	flags.IntVar(&b.config.ScriptLine, "script-line", 0, "sweep the step of the transform script at `LINE`, and not the first that has tile sizes")
	list("registers", "sweep a `LIST` of register tiles, each ROWSxCOLUMNS in elements", b.addRegisters)
	for i, loop := range []string{"m", "n", "k"} {
		list("tile-"+loop, "sweep a `LIST` of cache tiles in "+strings.ToUpper(loop)+", against those of the other loops", func(sizes []int) error {
			if len(sizes) != 1 {
				return errors.New("expected single sizes, as in 16,32,64")
			}
			b.grid[i] = append(b.grid[i], sizes[0])
			return nil
		})
	}
}

func (b *benchmarker) addTiles(sizes []int) error {
	switch len(sizes) {
	case 1:
		b.config.Tiles = append(b.config.Tiles, bench.Cubes(sizes[0])...)
	case 2:
		b.config.Tiles = append(b.config.Tiles, bench.Tile{M: sizes[0], N: sizes[1]})
	case 3:
		b.config.Tiles = append(b.config.Tiles, bench.Tile{M: sizes[0], N: sizes[1], K: sizes[2]})
	default:
		return errors.New("expected up to three sizes for each tile, as in 32,96x256x128")
	}
	return nil
}

func (b *benchmarker) addRegisters(sizes []int) error {
	if len(sizes) != 2 || min(sizes[0], sizes[1]) < 1 || sizes[0] > schedule.MaxTilePoints/sizes[1] {
		return fmt.Errorf("expected two sizes for each tile, as in 6x16,4x24, with a product from 1 to %d", schedule.MaxTilePoints)
	}
	b.config.Registers = append(b.config.Registers, bench.RegisterTile{Rows: sizes[0], Columns: sizes[1]})
	return nil
}

// A reportWriter writes a report in one format.
type reportWriter func(*bench.Report, io.Writer) error

func (b *benchmarker) run(cmd *cobra.Command, paths []string) error {
	draw := map[string]reportWriter{".svg": (*bench.Report).WriteSVG, ".png": (*bench.Report).WritePNG}[strings.ToLower(filepath.Ext(b.plot))]
	switch {
	case b.plot != "" && draw == nil:
		return usagef("--plot takes a name that ends in .svg or .png, but has %q", b.plot)
	case b.config.Time <= 0:
		return usagef("--time must be positive, but is %v", b.config.Time)
	case len(b.grid[0])+len(b.grid[1])+len(b.grid[2]) > 0:
		b.config.Tiles = append(b.config.Tiles, bench.Grid(b.grid[0], b.grid[1], b.grid[2])...)
	}
	kernel, setup, err := b.kernel(cmd.Context(), paths)
	if err == nil && draw != nil {
		err = checkFolder(b.plot)
	}
	if err != nil {
		return err
	}
	var erase func()
	b.config.Setup = setup
	b.config.Progress, erase = showProgress("measuring")
	report, err := bench.Run(cmd.Context(), kernel, b.config)
	erase()
	if err != nil {
		return err
	}
	if err := b.format()(report, stdout); err != nil || draw == nil {
		return err
	}
	return writeFiles(atomicfile.File{Path: b.plot, Write: func(w io.Writer) error { return draw(report, w) }})
}

func (b *benchmarker) format() reportWriter {
	switch {
	case b.json:
		return (*bench.Report).WriteJSON
	case b.csv:
		return (*bench.Report).WriteCSV
	case b.goBench:
		return (*bench.Report).WriteGoBench
	}
	return (*bench.Report).WriteTable
}

// checkFolder finds a mistyped output before the time is spent, not after.
func checkFolder(path string) error {
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("cannot write %s: there is no folder %s", path, filepath.Dir(path))
	}
	return nil
}
