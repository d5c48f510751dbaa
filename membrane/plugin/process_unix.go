//go:build unix

package plugin

import "syscall"

const (
	overTCP    = false
	socketsDir = "/tmp" // $TMPDIR may be too long for a socket's path
)

// killGroup ends the group that pid leads, if it leads one.
func killGroup(pid int) { _ = syscall.Kill(-pid, syscall.SIGKILL) }
