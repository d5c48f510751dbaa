//go:build unix

package proc

import (
	"os"
	"syscall"
)

func (id ID) ask(hangUp bool) {
	if hangUp {
		id.signal(syscall.SIGHUP)
	}
	id.signal(syscall.SIGTERM)
	id.signal(syscall.SIGCONT) // a suspended process could not hear
}

func (id ID) kill() { id.signal(syscall.SIGKILL) }

func (id ID) signal(sig syscall.Signal) {
	if id.Alive() {
		_ = syscall.Kill(id.PID, sig) // what counts is whether it then ends
	}
}

// ReapOrphans does the duty of a container's first process. No child may be awaited meanwhile.
func ReapOrphans() {
	for os.Getpid() == 1 {
		if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return
		}
	}
}
