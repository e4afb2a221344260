// Opsdoc writes docs/ops.md from the ops' definitions, and the table of operators in docs/onnx.md. Run it with "go generate ./internal/opsdoc".
package main

//go:generate go run .

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/kiln/kiln/dialects"
	"github.com/kiln/kiln/dialects/script"
	"github.com/kiln/kiln/ir"
)

const path = "../../docs/ops.md"

const introduction = `# Op reference

Generated from the ops' definitions by ` + "`go generate ./internal/opsdoc`" + `. Outside the machine dialect,
syntax and meaning are MLIR 22's. [examples/dialect](../examples/dialect/main.go) adds a dialect from outside.

A name followed by … takes any number of values, and one followed by ? is optional. Syntax is given as
the op's format, which [ir/doc.go](../ir/doc.go) explains; an op without one is parsed by hand.

Kiln has all of MLIR 22's ops in these dialects, apart from transform, but seven, which it refuses as unknown:

| Unsupported | Use |
|---|---|
| linalg.winograd_filter_transform, linalg.winograd_input_transform, linalg.winograd_output_transform | The convolution that they were made from |
| memref.dma_start, memref.dma_wait, affine.dma_start, affine.dma_wait | memref.copy between subviews |

Ops on scalable vectors are read and printed, but do not run.

`

var traits = []struct {
	trait ir.Trait
	name  string
}{
	{ir.Pure, "pure"}, {ir.MayTrap, "may trap"}, {ir.RecursiveEffects, "has the effects of its regions"},
	{ir.Commutative, "commutative"}, {ir.Associative, "associative"}, {ir.Elementwise, "elementwise"},
	{ir.ConstantLike, "constant"}, {ir.Terminator, "terminator"}, {ir.Isolated, "isolated"},
	{ir.SymbolTable, "symbol table"}, {ir.Loop, "loop"}, {ir.View, "view"},
}

var effects = []struct {
	effect ir.Effect
	name   string
}{{ir.Read, "read"}, {ir.Write, "written"}, {ir.Allocate, "allocated"}, {ir.Free, "freed"}}

func main() {
	if err := os.WriteFile(path, []byte(reference(registry())), 0o644); err != nil {
		log.Fatal(err)
	}
	for path, refresh := range partlyGenerated {
		page, err := os.ReadFile(path)
		if err == nil {
			err = os.WriteFile(path, []byte(refresh(string(page))), 0o644)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

// partlyGenerated gives, for each page that ends in a generated table, the function that renews that.
var partlyGenerated = map[string]func(page string) string{onnxPath: withOperators, cliPath: withPasses}

func registry() *ir.Registry {
	r, err := dialects.Registry().With(script.Dialect)
	if err != nil {
		log.Fatal(err)
	}
	return r
}

func reference(registry *ir.Registry) string {
	var text strings.Builder
	text.WriteString(introduction + "| Dialect | Ops | |\n|---|---|---|\n")
	for _, d := range registry.Dialects() {
		fmt.Fprintf(&text, "| [%s](#%[1]s) | %d | %s |\n", d.Name, len(d.Ops()), d.Summary)
	}
	for _, d := range registry.Dialects() {
		fmt.Fprintf(&text, "\n## %s\n", d.Name)
		for _, def := range slices.SortedFunc(slices.Values(d.Ops()), func(a, b *ir.OpDef) int { return strings.Compare(a.Name, b.Name) }) {
			writeOp(&text, def)
		}
	}
	return text.String()
}

func writeOp(text *strings.Builder, def *ir.OpDef) {
	fmt.Fprintf(text, "\n### %s\n\n%s\n\n", def.Name, escape(def.Summary))
	list := func(title string, entries []string) {
		if len(entries) > 0 {
			fmt.Fprintf(text, "- %s: %s\n", title, strings.Join(entries, ", "))
		}
	}
	if def.Format != "" {
		list("Syntax", []string{"`` " + strings.Join(strings.Fields(strings.ReplaceAll(def.Format, "``", "")), " ") + " ``"})
	}
	list("Operands", each(def.Operands, port))
	list("Results", each(def.Results, port))
	list("Attributes", each(def.Attrs, func(a ir.AttrSpec) string { return entry(a.Name, false, a.Optional || a.Default != nil, a.Is.What) }))
	list("Regions", each(def.Regions, func(r ir.RegionSpec) string { return entry(r.Name, r.Variadic, r.Optional) }))
	list("Successors", each(def.Successors, func(name string) string {
		name, variadic := strings.CutSuffix(name, "...")
		return entry(name, variadic, false)
	}))
	var names []string
	for _, t := range traits {
		if def.Traits&t.trait != 0 {
			names = append(names, t.name)
		}
	}
	list("Traits", names)
}

func each[T any](items []T, describe func(T) string) (entries []string) {
	for _, item := range items {
		entries = append(entries, describe(item))
	}
	return entries
}

func port(p ir.Port) string {
	notes := []string{p.Is.What, p.Type.String()}
	for _, e := range effects {
		if p.Effect&e.effect != 0 {
			notes = append(notes, e.name)
		}
	}
	if p.Destination {
		notes = append(notes, "destination")
	}
	return entry(p.Name, p.Variadic, p.Optional, notes...)
}

func entry(name string, variadic, optional bool, notes ...string) string {
	text := "`" + name + "`"
	if variadic {
		text += "…"
	} else if optional {
		text += "?"
	}
	if notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" }); len(notes) > 0 {
		text += " (" + escape(strings.Join(notes, "; ")) + ")"
	}
	return text
}

var escape = strings.NewReplacer("<", `\<`, "*", `\*`).Replace
