package handoff

import (
	"os"
	"syscall"
)

// argLimits are those of execve(2): 32 pages for a string, and a quarter of the stack for all.
func argLimits() (each, all int) {
	each = 32 * os.Getpagesize()
	var stack syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_STACK, &stack)
	return each, max(int(min(stack.Cur/4, 6<<20)), each)
}
