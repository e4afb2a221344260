package kiln

import (
	"github.com/kiln/kiln/dialects/machine"
	"github.com/kiln/kiln/lowering/schedule"
)

// CPU is what Kiln knows about this machine's processor when it compiles for a target.
type CPU struct {
	Name            string `json:"name"`
	Target          Target `json:"target"`
	VectorBits      int    `json:"vector_bits"`
	VectorRegisters int    `json:"vector_registers"`
	// Caches are the sizes in bytes of the data caches that one core sees, from L1 to L3.
	Caches [3]int64 `json:"cache_bytes"`
}

// HostCPU describes this machine's processor as code for the target sees it.
func HostCPU(target Target) (CPU, error) {
	t, err := machine.TargetByName(string(target))
	if err != nil {
		return CPU{}, err
	}
	t = t.ForHost()
	return CPU{schedule.HostCPU(), Target(t.Name), t.VectorBits, t.VectorRegisters, [3]int64{int64(t.L1), int64(t.L2), int64(t.L3)}}, nil
}
