package interp

func (in *Interpreter) outside(name string) Outside {
	if given := in.Outside[name]; given != nil {
		return given
	}
	Failf("calls @%s, which has no body and is no function that Kiln provides", name)
	return nil
}
