// Package handoff carries a command from a launcher to the process that will execute it,
// through an owner-only channel that leaves nothing on disk or in any argument list.
package handoff

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spawn/spawn/membrane/handoff/receiver"
)

// patience is how long a receiver may take to start on a machine under load.
const patience = 15 * time.Second

// ErrNobodyCame means that no receiver took the command, so that it has not run and never will.
var ErrNobodyCame = errors.New("nothing came for the plan")

// listener is this system's private channel. Close ends an accept that is waiting, and may be called twice.
type listener interface {
	accept() (io.ReadWriteCloser, error)
	Close() error
}

// Offer is a channel that waits for one receiver.
type Offer struct {
	Address string // for the receiver's command line
	listener
}

// Listen opens a channel. dir is an owner-only folder with a short path.
func Listen(dir string) (Offer, error) {
	offer, err := listen(dir)
	if err != nil {
		return offer, fmt.Errorf("cannot open the channel for the plan: %w", err)
	}
	return offer, nil
}

// Deliver waits for the receiver, calls arrived with its pid, and returns once the command is executing.
func (o Offer) Deliver(c receiver.Command, arrived func(pid int) error) error {
	timeout := time.AfterFunc(patience, func() { _ = o.Close() })
	conn, err := o.accept()
	if !timeout.Stop() || err != nil {
		return fmt.Errorf("%w within %s", ErrNobodyCame, patience)
	}
	defer conn.Close()
	defer time.AfterFunc(patience, func() { _ = conn.Close() }).Stop()
	pid, err := receiver.ReadNumber(conn)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNobodyCame, err)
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
