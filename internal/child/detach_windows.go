package child

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// Detached starts a process in a group of its own, and keeps a console from opening for it.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

// WithholdFiles has nothing to do, since Go passes a child only the handles that it is told to.
func WithholdFiles() {}
