package plugin

import "syscall"

// ownGroup also has the kernel end a plugin that is too broken to watch its stdin.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
