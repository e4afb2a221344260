package jit

import "golang.org/x/sys/unix"

const hugePage = 2 << 20

// preferHugePages asks for huge pages, which spare a large mapping most of its page faults and TLB misses. The system may decline.
func preferHugePages(memory []byte) {
	if len(memory) >= hugePage {
		_ = unix.Madvise(memory, unix.MADV_HUGEPAGE)
	}
}
