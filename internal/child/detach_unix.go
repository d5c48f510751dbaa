//go:build unix

package child

import (
	"os"
	"strconv"
	"syscall"
)

// Detached starts a process in a session of its own, with no terminal.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// WithholdFiles keeps the files that this process inherited from those that it starts. A daemon would keep a pipe open, or a lock held, for good.
func WithholdFiles() {
	open, _ := os.ReadDir("/dev/fd") // every system that spawn runs on has it
	for _, file := range open {
		if fd, err := strconv.Atoi(file.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
