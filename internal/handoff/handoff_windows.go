package handoff

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/spawn/spawn/internal/handoff/receiver"
)

// pipe is a named pipe with one instance, which only this user can open.
type pipe struct {
	handle windows.Handle
	file   *os.File
	token  string
}

// listen's address is a plain token, which nothing on the way can split or expand.
func listen(string) (offer, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return offer{}, err
	}
	access := &windows.SecurityAttributes{Length: uint32(unsafe.Sizeof(windows.SecurityAttributes{}))}
	if access.SecurityDescriptor, err = windows.SecurityDescriptorFromString("D:P(A;;GA;;;" + user.User.Sid.String() + ")"); err != nil {
		return offer{}, err
	}
	token := rand.Text()
	handle, err := windows.CreateNamedPipe(windows.StringToUTF16Ptr(receiver.PipePrefix+token),
		windows.PIPE_ACCESS_DUPLEX|windows.FILE_FLAG_FIRST_PIPE_INSTANCE, windows.PIPE_REJECT_REMOTE_CLIENTS, 1, 4096, 4096, 0, access)
	return offer{token, pipe{handle, os.NewFile(uintptr(handle), token), token}}, err
}

func (p pipe) accept() (io.ReadWriteCloser, error) {
	if err := windows.ConnectNamedPipe(p.handle, nil); err != nil && !errors.Is(err, windows.ERROR_PIPE_CONNECTED) {
		return nil, err
	}
	return p.file, nil
}

// Close takes the one instance itself, which wakes accept and shuts out a receiver that is late.
func (p pipe) Close() error {
	if conn, err := receiver.Dial(p.token); err == nil {
		_ = conn.Close()
	}
	return p.file.Close()
}

func checkSize(c receiver.Command) error {
	const limit = 32766 // of CreateProcess, in UTF-16 units
	line := windows.ComposeCommandLine(append([]string{c.Path}, c.Args...))
	if size := len(utf16.Encode([]rune(line))); size > limit {
		return fmt.Errorf("the arguments and prompts have %d characters, and Windows passes at most %d; put the text in a file for the agent to read", size, limit)
	}
	return nil
}
