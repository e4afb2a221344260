package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/ir"
)

func TestMergeAdds(t *testing.T) {
	module, err := parse(t, `func.func @f(%x: !my.fixed<8>, %y: !my.fixed<8>) -> !my.fixed<8> {
  %a = my.add %x, #my.times<3> %y : !my.fixed<8>
  %b = my.add %a, #my.times<4> %y : !my.fixed<8>
  %c = my.add %b, #my.times<2> %x : !my.fixed<8>
  return %c : !my.fixed<8>
}`)
	require.NoError(t, err)
	err = ir.PassManager{VerifyEach: true}.Run(module, ir.Step{Pass: MergeAdds})
	require.NoError(t, err)
	require.Len(t, module.Collect(add), 2)
	require.Contains(t, module.String(), "my.add %arg0, #my.times<7> %arg1")
}
