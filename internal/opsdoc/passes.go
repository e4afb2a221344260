package main

import (
	"fmt"
	"strings"

	"github.com/kiln/kiln/lowering/dropin"
)

const cliPath = "../../docs/cli.md"

// withPasses returns the page with a current table of the passes that have MLIR's names.
func withPasses(page string) string {
	written, _, _ := strings.Cut(page, generatedMark)
	text := written + generatedMark + "\n| Pass | In Kiln |\n|---|---|\n"
	var left []string
	for _, pass := range dropin.Passes() {
		if dropin.IsLeft(pass) {
			left = append(left, "`"+pass.Name+"`")
		} else if dropin.IsMLIRs(pass) {
			text += fmt.Sprintf("| `%s` | %s |\n", pass.Name, pass.Summary)
		}
	}
	return text + "| " + strings.Join(left, ", ") + " | Changes nothing, and leaves its part to `kiln run` and `kiln build`. |\n| `tosa-*` | Is refused, since Kiln does not read tosa. |\n"
}
