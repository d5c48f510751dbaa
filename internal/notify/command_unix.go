//go:build unix

package notify

import "syscall"

// detached gives the command a session, and so a process group, of its own.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
