package main

import (
	"bytes"
	"os"

	"github.com/spf13/cobra"

	"github.com/kiln/kiln/bench"
)

type explainer struct {
	compileFlags
	output string
	funcs  []string
}

func explainCommand() *cobra.Command {
	e := new(explainer)
	cmd := &cobra.Command{
		Use:   "explain FILE -o P.html",
		Short: "Write a web page that shows a program at every stage",
		Long: `Compiles FILE and writes one self-contained page: the IR after each pass, the reasons
for schedules, fusions and copies, the live ranges, and the assembly. Nothing is run.`,
		Example: `  kiln explain matmul.mlir -o matmul.html
  kiln explain model.mlir -e forward --target neon --threads 4 -o model.html`,
		Args: oneFile,
		RunE: action(e.run),
	}
	e.add(cmd)
	e.addThreads(cmd, 1)
	flags := cmd.Flags()
	flags.StringVarP(&e.output, "output", "o", "", "write the page to `P.html`, or to standard output for -")
	flags.StringArrayVarP(&e.funcs, "entry", "e", nil, "compile only the function `NAME` and what it calls (may be repeated)")
	return cmd
}

func (e *explainer) run(_ *cobra.Command, paths []string) error {
	switch {
	case e.output == "":
		return usagef("say where to write with -o P.html, or -o - for standard output")
	case e.output == standardStream && isTerminal(os.Stdout):
		return usagef("the page is for a browser: give -o P.html")
	}
	if err := checkApart(paths[0], e.output); err != nil {
		return err
	}
	source, err := readSource(paths[0])
	if err != nil {
		return err
	}
	var page bytes.Buffer
	if err := bench.Explain(&page, source.Text, append(e.options(source), withEntries(e.funcs...))...); err != nil {
		return err
	}
	return writeFiles(fileOf(e.output, page.Bytes()))
}
