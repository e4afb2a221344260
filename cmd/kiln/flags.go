package main

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/dialects/machine"
	"github.com/kiln/kiln/ir"
)

// compileFlags are the flags of every command that compiles.
type compileFlags struct {
	target    string // empty unless it was named
	threads   int    // zero unless it was given
	strictFP  bool
	unchecked bool
	perfMap   bool
}

func (c *compileFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Func("target", "the `TARGET` to compile for: native (the default), avx2, avx512 or neon", func(name string) error {
		c.target = name
		_, err := machine.TargetByName(name)
		return err
	})
	flags.BoolVar(&c.strictFP, "strict-fp", false, "keep the order of float arithmetic, and do not fuse multiply and add")
	flags.BoolVar(&c.unchecked, "unchecked", false, "drop the run-time safety checks")
}

func (c *compileFlags) addThreads(cmd *cobra.Command, byDefault int) {
	cmd.Flags().Func("threads", fmt.Sprintf("use at most `N` threads (default %d)", byDefault), func(text string) (err error) {
		if c.threads, err = strconv.Atoi(text); err != nil || c.threads < 1 {
			return errors.New("expected a whole number, 1 or more")
		}
		return nil
	})
}

// addForRunning adds the flags of a command that runs what it compiles.
func (c *compileFlags) addForRunning(cmd *cobra.Command) {
	c.add(cmd)
	c.addThreads(cmd, runtime.GOMAXPROCS(0))
	cmd.Flags().BoolVar(&c.perfMap, "perf-map", false, "name the generated functions for Linux's perf")
}

func (c *compileFlags) options(source ir.Source) []kiln.Option {
	options := []kiln.Option{kiln.WithSourceName(source.Name)}
	for _, choice := range []struct {
		given  bool
		option kiln.Option
	}{
		{c.target != "", kiln.WithTarget(kiln.Target(c.target))},
		{c.threads != 0, kiln.WithThreads(c.threads)},
		{c.strictFP, kiln.WithStrictFP()},
		{c.unchecked, kiln.WithUnchecked()},
		{c.perfMap, kiln.WithPerfMap()},
	} {
		if choice.given {
			options = append(options, choice.option)
		}
	}
	return options
}
