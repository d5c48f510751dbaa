// Package handoff carries a command from a launcher to the process that will execute it,
// through an owner-only channel that leaves nothing on disk or in any argument list.
//
// The receiver connects and sends its pid. The launcher sends the command. The receiver
// sends one byte and executes it, which closes the channel, or else sends the reason.
package handoff

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// Verb is the hidden command of this executable that calls [Receive].
const Verb = "_pane"

// patience is how long a receiver may take to start on a machine under load.
const patience = 15 * time.Second

// ErrNobodyCame means that no receiver took the command, so that it has not run and never will.
var ErrNobodyCame = errors.New("nothing came for the plan")

// Command is a program to execute, with its whole environment.
type Command struct {
	Path string
	Args []string
	Env  []string
	Dir  string
	// After runs with the exit code as a last argument, where there is no exec and a parent stays.
	After []string
}

// Exit is the code of a command that ran as a child.
type Exit int

func (e Exit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// Offer is a channel that waits for one receiver.
type Offer struct {
	Address  string // for the receiver's command line
	listener net.Listener
	Close    func()
}

// Listen opens a channel. dir is an owner-only folder with a short path.
func Listen(dir string) (*Offer, error) {
	address, listener, err := listen(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the channel for the plan: %w", err)
	}
	return &Offer{Address: address, listener: listener, Close: sync.OnceFunc(func() { _ = listener.Close() })}, nil
}

// Deliver waits for the receiver, calls arrived with its pid, and returns once the command is executing.
func (o *Offer) Deliver(c Command, arrived func(pid int) error) error {
	timeout := time.AfterFunc(patience, o.Close)
	conn, err := o.listener.Accept()
	timeout.Stop()
	o.Close()
	if err != nil {
		return fmt.Errorf("%w within %s", ErrNobodyCame, patience)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	var pid uint32
	if err := binary.Read(conn, binary.BigEndian, &pid); err != nil {
		return fmt.Errorf("%w: %w", ErrNobodyCame, err)
	}
	if err := arrived(int(pid)); err != nil {
		return err
	}
	if _, err := conn.Write(c.encode()); err != nil {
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

// terminalVars describe the terminal that the receiver is in, which the launcher cannot know.
var terminalVars = []string{"TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "WT_SESSION", "WT_PROFILE_ID", "PSMUX_SESSION"}

// Receive takes the command from the launcher at address and executes it.
func Receive(address string) error {
	conn, err := dial(address)
	if err != nil {
		return fmt.Errorf("the launcher has gone: %w", err)
	}
	defer conn.Close()
	if err := binary.Write(conn, binary.BigEndian, uint32(os.Getpid())); err != nil {
		return fmt.Errorf("the launcher has gone: %w", err)
	}
	c, err := decode(conn)
	if err != nil {
		return fmt.Errorf("the launcher has gone: %w", err)
	}
	c.Env = slices.DeleteFunc(c.Env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(terminalVars, name)
	})
	for _, name := range terminalVars {
		if value, ok := os.LookupEnv(name); ok {
			c.Env = append(c.Env, name+"="+value)
		}
	}
	// The launch is on record by now, so it goes ahead even if nobody is left to hear.
	_, _ = conn.Write([]byte{0})
	err = c.Exec(func() { _ = conn.Close() })
	_, _ = io.WriteString(conn, err.Error())
	return err
}

// encode writes the sizes of the three lists and then every string with a NUL after it.
// JSON would alter bytes that are not UTF-8, and gob takes longer to start than the rest.
func (c Command) encode() []byte {
	body := strings.Join(slices.Concat([]string{c.Path, c.Dir}, c.Args, c.Env, c.After), "\x00")
	message, _ := binary.Append(nil, binary.BigEndian, []uint32{uint32(len(body)), uint32(len(c.Args)), uint32(len(c.Env))})
	return append(message, body...)
}

func decode(r io.Reader) (Command, error) {
	sizes := make([]uint32, 3)
	if err := binary.Read(r, binary.BigEndian, sizes); err != nil {
		return Command{}, err
	}
	var body bytes.Buffer
	if _, err := io.CopyN(&body, r, int64(sizes[0])); err != nil {
		return Command{}, err
	}
	words := strings.Split(body.String(), "\x00")
	env, after := 2+int(sizes[1]), 2+int(sizes[1])+int(sizes[2])
	if after > len(words) {
		return Command{}, errors.New("the plan is malformed")
	}
	return Command{Path: words[0], Dir: words[1], Args: words[2:env:env], Env: words[env:after:after], After: words[after:]}, nil
}

// Check returns an error if the system could not pass the command on.
func (c Command) Check() error {
	if slices.ContainsFunc(slices.Concat(c.Args, c.Env), func(s string) bool { return strings.Contains(s, "\x00") }) {
		return errors.New("an argument, prompt or variable holds a NUL byte, which no program can be given")
	}
	return c.checkSize()
}
