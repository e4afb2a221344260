package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering"
	"github.com/kiln/kiln/lowering/dropin"
)

// admit treats a program as the compiler does any that it loads.
var admit = &ir.Pass{Name: "admit", Run: func(module *ir.Op, _ ir.Options) error {
	if err := dropin.ApplyScript(module); err != nil {
		return err
	}
	return lowering.DropNotes(module)
}}

// addPassFlags gives cmd a flag for each pass, --pipeline and --pass-pipeline. Flags are
// read from left to right, and each appends to steps.
func addPassFlags(cmd *cobra.Command, steps *[]ir.Step) {
	flags := cmd.Flags()
	flags.BoolFunc("pipeline", "run all the passes that kiln run and kiln build do, down to the machine dialect", func(value string) error {
		if value != "true" {
			return errors.New("takes no value; to name the passes, use --pass-pipeline")
		}
		*steps = append(append(*steps, ir.Step{Pass: admit}), lowering.Pipeline(false)...)
		return nil
	})
	flags.Func("pass-pipeline", "run the passes of a `PIPELINE` written as for mlir-opt", func(text string) error {
		more, err := parsePipeline(text)
		*steps = append(*steps, more...)
		return err
	})
	for _, pass := range dropin.Passes() {
		usage := "pass: " + pass.Summary
		for _, option := range pass.Options {
			usage += "\n  " + option.Name + ": " + option.Summary
		}
		flags.BoolFunc(pass.Name, strings.ReplaceAll(usage, "`", "'"), func(options string) error {
			if options == "true" { // the flag has no value
				options = ""
			}
			step, err := pass.With(options)
			*steps = append(*steps, step)
			return err
		})
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && strings.HasPrefix(unknown.GetSpecifiedName(), "tosa-") {
			_, err = dropin.Lookup(unknown.GetSpecifiedName())
			return err
		}
		return suggestFlag(cmd, err)
	})
}

// noteLeftPasses names the passes that will change nothing.
func noteLeftPasses(steps []ir.Step) {
	var names []string
	for _, step := range steps {
		if dropin.IsLeft(step.Pass) && !slices.Contains(names, step.Pass.Name) {
			names = append(names, step.Pass.Name)
		}
	}
	if names != nil {
		fmt.Fprintf(stderr, "kiln: note: left to kiln run and kiln build: %s\n", strings.Join(names, ", "))
	}
}

// doubleDashes lets the long flags of kiln opt and kiln run have one dash, as those of mlir-opt and mlir-runner may.
func doubleDashes(args []string) []string {
	if len(args) == 0 || args[0] != "opt" && args[0] != "run" {
		return args
	}
	args = slices.Clone(args)
	for i, arg := range args {
		if arg == "--" {
			break
		}
		name, _, _ := strings.Cut(arg, "=")
		isEntry := args[0] == "run" && strings.HasPrefix(name, "-e") && !strings.HasPrefix(name, "-entry-point") // as in -emain
		if len(name) > 2 && name[0] == '-' && name[1] != '-' && !isEntry {
			args[i] = "-" + arg
		}
	}
	return args
}

// parsePipeline reads a list such as "builtin.module(inline,func.func(tile{sizes=4,4},cse))".
// Every pass of Kiln's runs on the whole module, so the nesting is only checked and dropped.
func parsePipeline(text string) ([]ir.Step, error) {
	var steps []ir.Step
	depth := 0
	for text != "" {
		end := strings.IndexAny(text+",", ",(){")
		name, rest := strings.TrimSpace(text[:end]), text[end:]
		if text, ok := strings.CutPrefix(rest, "("); ok {
			if !slices.Contains([]string{"builtin.module", "func.func", "any"}, name) {
				return nil, fmt.Errorf("passes nest under builtin.module, func.func or any, not '%s'", name)
			}
			depth, rest = depth+1, text
		} else if name != "" {
			step, after, err := parseStep(name, rest)
			if err != nil {
				return nil, err
			}
			steps, rest = append(steps, step), after
		} else if rest != "" {
			if rest[0] == ')' {
				depth--
			}
			if rest[0] == '{' || depth < 0 {
				return nil, fmt.Errorf("unexpected '%c'", rest[0])
			}
			rest = rest[1:]
		}
		text = rest
	}
	if depth > 0 {
		return nil, errors.New("a '(' is not closed")
	}
	return steps, nil
}

// parseStep looks up a pass, and takes its options from the start of text if they are there.
func parseStep(name, text string) (step ir.Step, rest string, err error) {
	pass, err := dropin.Lookup(name)
	if err != nil {
		return step, "", err
	}
	if !strings.HasPrefix(text, "{") {
		step, err = pass.With("")
		return step, text, err
	}
	for i, depth := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				step, err = pass.With(text[1:i])
				return step, text[i+1:], err
			}
		}
	}
	return step, "", fmt.Errorf("the '{' after '%s' is not closed", name)
}
