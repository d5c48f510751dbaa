// Package handoff carries a command from a launcher to the process that will execute it,
// through an owner-only channel that leaves nothing on disk or in any argument list.
package handoff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/handoff/receiver"
)

// receiverTimeout is how long a receiver may take to start, and then to execute, on a machine under load.
const receiverTimeout = 15 * time.Second

// errNobodyCame means that no receiver took the command, so that it has not run and never will.
var errNobodyCame = errors.New("nothing came for the plan")

// listener is this system's private channel. Close ends an accept that is waiting, and may be called twice.
type listener interface {
	accept() (io.ReadWriteCloser, error)
	Close() error
}

// offer is a channel that waits for one receiver.
type offer struct {
	address string // for the receiver's command line
	listener
}

// listenIn opens a channel. dir is an owner-only folder with a short path.
func listenIn(dir string) (offer, error) {
	opened, err := listen(dir)
	if err != nil {
		return opened, fmt.Errorf("cannot open the channel for the plan: %w", err)
	}
	return opened, nil
}

// deliver waits for the receiver, calls arrived with its pid, and returns once the command is executing.
func (o offer) deliver(ctx context.Context, c receiver.Command, arrived func(pid int) error) error {
	waiting, cancel := context.WithTimeout(ctx, receiverTimeout)
	defer cancel()
	keepOpen := context.AfterFunc(waiting, func() { _ = o.Close() })
	conn, err := o.accept()
	if !keepOpen() || err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w within %s", errNobodyCame, receiverTimeout))
	}
	defer conn.Close()
	timeout := time.AfterFunc(receiverTimeout, func() { _ = conn.Close() })
	defer timeout.Stop()
	pid, err := receiver.ReadNumber(conn)
	if err != nil {
		return fmt.Errorf("%w: %w", errNobodyCame, err)
	}
	if err := arrived(pid); err != nil {
		return err
	}
	if _, err := conn.Write(c.Encode()); err != nil {
		return fmt.Errorf("sending the plan: %w", err)
	}
	switch answer, err := io.ReadAll(conn); {
	case err != nil || len(answer) == 0:
		return errors.Join(errors.New("the process ended before it ran the agent"), err)
	case len(answer) > 1:
		return errors.New(string(answer[1:]))
	}
	return nil
}

// Check returns an error if the system could not pass the command on.
func Check(c receiver.Command) error {
	if slices.ContainsFunc(slices.Concat(c.Args, c.Env), func(s string) bool { return strings.Contains(s, "\x00") }) {
		return errors.New("an argument, prompt or variable holds a NUL byte, which no program can be given")
	}
	return checkSize(c)
}
