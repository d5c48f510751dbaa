package notify

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached gives the command a process group of its own, and keeps a console from opening for it.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}
