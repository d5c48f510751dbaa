package receiver

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
)

// PipePrefix and a token make the name of the launcher's pipe.
const PipePrefix = `\\.\pipe\spawn-`

// Dial connects to that pipe.
func Dial(token string) (*os.File, error) {
	return os.OpenFile(PipePrefix+token, os.O_RDWR, 0)
}

// Exec runs the command as a child, since Windows has no exec, and returns its [Exit].
// started, if given, is called once the child exists.
func (c Command) Exec(started func()) error {
	// Ctrl-C reaches every process on the console, and is the child's to act on.
	// Ignoring it instead of catching it would be inherited.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	child := exec.Command(c.Path, c.Args...)
	child.Dir, child.Env, child.Stdin, child.Stdout, child.Stderr = c.Dir, c.Env, os.Stdin, os.Stdout, os.Stderr
	if err := child.Start(); err != nil {
		return err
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
