package kiln

import (
	"github.com/kiln/kiln/asm"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/isel"
	"github.com/kiln/kiln/lowering"
	"github.com/kiln/kiln/regalloc"
)

// generate lowers a program, which it consumes, and encodes it.
func (s *settings) generate(program *ir.Op, config lowering.Config) (*lowering.Program, *asm.Program, error) {
	defer program.Context().Release()
	config.StrictFP, config.Unchecked = s.strictFP, s.unchecked
	checkSchedules, err := s.overrideSchedules(&config)
	if err != nil {
		return nil, nil, err
	}
	config.Attach(program.Context())
	steps, err := s.steps()
	if err != nil {
		return nil, nil, err
	}
	compiled, err := s.drive(program, &config, steps)
	if err != nil {
		return nil, nil, err
	}
	if err := checkSchedules(); err != nil {
		return nil, nil, err
	}
	return lowering.ProgramOf(program), compiled.Program, nil
}

func (s *settings) drive(program *ir.Op, config *lowering.Config, steps []ir.Step) (*isel.Compiled, error) {
	if s.driver != nil {
		return s.driver(program, config, steps)
	}
	if err := (ir.PassManager{}).Run(program, steps...); err != nil {
		return nil, err
	}
	return isel.Compile(program, config.Target, regalloc.Allocate)
}
