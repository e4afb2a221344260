package memory

import "golang.org/x/sys/windows"

func canMap(size int) bool {
	address, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	return err == nil && windows.VirtualFree(address, 0, windows.MEM_RELEASE) == nil
}
