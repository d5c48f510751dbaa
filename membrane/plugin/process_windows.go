package plugin

import "syscall"

const (
	overTCP    = true // on loopback, which any local user can reach
	socketsDir = ""
)

func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// killGroup has no counterpart here; the plugin itself is still ended.
func killGroup(int) {}
