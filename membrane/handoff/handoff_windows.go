package handoff

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"unicode/utf16"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

const pipePrefix = `\\.\pipe\spawn-`

// listen's address is a plain token, which nothing on the way can split or expand.
func listen(string) (string, net.Listener, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return "", nil, err
	}
	token := rand.Text()
	listener, err := winio.ListenPipe(pipePrefix+token, &winio.PipeConfig{SecurityDescriptor: "D:P(A;;GA;;;" + user.User.Sid.String() + ")"})
	return token, listener, err
}

func dial(token string) (net.Conn, error) { return winio.DialPipe(pipePrefix+token, nil) }

// Exec runs the command as a child, since Windows has no exec, and returns its [Exit].
// started, if given, is called once the child exists.
func (c Command) Exec(started func()) error {
	// Ctrl-C reaches every process on the console, and is the child's to act on.
	// Ignoring it instead of catching it would be inherited.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	child := exec.Command(c.Path, c.Args...)
	child.Dir, child.Env, child.Stdin, child.Stdout, child.Stderr = c.Dir, c.Env, os.Stdin, os.Stdout, os.Stderr
	if err := child.Start(); err != nil {
		return fmt.Errorf("cannot run %s: %w", c.Path, err)
	}
	if started != nil {
		started()
	}
	var failed *exec.ExitError
	if err := child.Wait(); err != nil && !errors.As(err, &failed) {
		return err
	}
	code := child.ProcessState.ExitCode()
	if len(c.After) > 0 {
		// Without it the agent still shows as exited, only with no code.
		after := exec.Command(c.After[0], append(c.After[1:], strconv.Itoa(code))...)
		after.Env = c.Env // psmux may have cut this process's own down
		_ = after.Run()
	}
	return Exit(code)
}

func (c Command) checkSize() error {
	const limit = 32766 // of CreateProcess, in UTF-16 units
	line := windows.ComposeCommandLine(append([]string{c.Path}, c.Args...))
	if size := len(utf16.Encode([]rune(line))); size > limit {
		return fmt.Errorf("the arguments and prompts have %d characters, and Windows passes at most %d; put the text in a file for the agent to read", size, limit)
	}
	return nil
}
