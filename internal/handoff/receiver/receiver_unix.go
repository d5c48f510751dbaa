//go:build unix

package receiver

import (
	"os"
	"syscall"
)

// Dial connects to the launcher's socket.
func Dial(address string) (*os.File, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), address), syscall.Connect(fd, &syscall.SockaddrUnix{Name: address})
}

// Exec replaces this process with the command, and returns only if it cannot.
// The exec itself closes the channel, so started is not needed here.
func (c Command) Exec(_ func()) error {
	if err := os.Chdir(c.Dir); err != nil {
		return err
	}
	// The descriptor stays open across the exec. Without it, a caller elsewhere only has less to go by.
	if fd, err := syscall.Open(c.Lifeline, syscall.O_RDONLY, 0); err == nil {
		_ = syscall.Flock(fd, syscall.LOCK_SH)
	}
	return &os.PathError{Op: "cannot run", Path: c.Path, Err: syscall.Exec(c.Path, append([]string{c.Path}, c.Args...), c.Env)}
}
