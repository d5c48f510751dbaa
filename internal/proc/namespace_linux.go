package proc

import (
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// CurrentNamespace returns this process's pid namespace, together with its time namespace, which shifts every start time.
var CurrentNamespace = sync.OnceValue(func() Namespace {
	return namespaceNumber("time")<<32 | namespaceNumber("pid")
})

// namespaceNumber has 32 bits, and is 0 on a kernel that lacks this kind.
func namespaceNumber(kind string) Namespace {
	var stat syscall.Stat_t
	if syscall.Stat("/proc/self/ns/"+kind, &stat) != nil {
		return 0
	}
	return Namespace(stat.Ino)
}

// procIsOurs is false after `unshare --pid` with the old /proc, whose pids are then not the ones that signals take.
var procIsOurs = sync.OnceValue(func() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
})

var firstProcess = sync.OnceValues(func() (Info, bool) { return Get(1) })

func inNamespace(id ID, began Namespace) bool {
	if !procIsOurs() {
		return false
	}
	if current := CurrentNamespace(); began != 0 && current != 0 {
		return began == current
	}
	// No process is older than its namespace's first.
	first, shown := firstProcess()
	return !shown || id.PID == 0 || first.Start <= id.Start
}

func (i Info) age() time.Duration {
	const tick = 10 * time.Millisecond // USER_HZ, which is 100 on every architecture that Go has
	var sinceBoot unix.Timespec
	if unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) != nil {
		return 0
	}
	return time.Duration(sinceBoot.Nano()) - time.Duration(i.Start)*tick
}
