package nest

import "github.com/kiln/kiln/ir"

func chooseLayouts(module *ir.Op, _ ir.Options) error { return nil }
func fuseRows(module *ir.Op, _ ir.Options) error      { return nil }
