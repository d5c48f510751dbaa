package warmup

import (
	"os"
	"syscall"
	"unsafe"

	_ "github.com/spawn/spawn/cmd/spawn/pane" // comes first, since a pane's first process needs none of this
)

// landmark is too large to share a page, so it lies where the heap's unused pages begin.
var landmark *[33 << 10]byte

func init() {
	landmark = new([33 << 10]byte)
	go func() {
		mapHeap(uintptr(unsafe.Pointer(landmark)))
		probePidfd()
	}()
}

// mapHeap spares some 400 page faults, which are 4% of a launch.
func mapHeap(start uintptr) {
	const (
		size          = 1536 << 10 // every command allocates this much
		step          = 256 << 10  // the runtime's own mappings wait for each call
		populateWrite = 23         // MADV_POPULATE_WRITE, from Linux 5.14; it changes no contents
	)
	for at := start; at < start+size; at += step {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, at, step, populateWrite) // if it fails, the pages fault as usual
	}
}

// probePidfd has package os make the trial fork that would otherwise come before the first run of tmux, and is 1% of a launch.
func probePidfd() {
	if self, err := os.FindProcess(os.Getpid()); err == nil {
		_ = self.Release()
	}
}
