//go:build unix

package proc

import (
	"errors"
	"os"
	"syscall"
)

// ask ends with SIGCONT, since a suspended process could not hear.
func (id ID) ask(hangUp bool) {
	if hangUp {
		id.signal(syscall.SIGHUP, syscall.SIGTERM, syscall.SIGCONT)
	} else {
		id.signal(syscall.SIGTERM, syscall.SIGCONT)
	}
}

func (id ID) kill() { id.signal(syscall.SIGKILL) }

func (id ID) signal(signals ...syscall.Signal) {
	if !id.Alive() {
		return
	}
	for _, sig := range signals {
		_ = syscall.Kill(id.PID, sig) // what counts is whether it then ends
	}
}

// whyUnlisted returns errGone for a pid that the system does not list, unless the null signal shows that it is only hidden.
func whyUnlisted(pid int) error {
	if pid > 0 && errors.Is(syscall.Kill(pid, 0), syscall.EPERM) {
		return syscall.EPERM
	}
	return errGone
}

// ReapOrphans does the duty of a container's first process. No child may be awaited meanwhile.
func ReapOrphans() {
	for os.Getpid() == 1 {
		if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return
		}
	}
}
