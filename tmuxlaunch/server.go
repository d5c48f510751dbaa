// Package tmuxlaunch is the only package that runs tmux, or psmux on Windows.
// It starts a command in a session of its own, and looks at, types into and
// closes that one pane, whatever the server's age or configuration.
package tmuxlaunch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/child"
	"github.com/spawn/spawn/internal/environ"
)

var (
	// ErrNotInstalled means that there is no tmux on PATH.
	ErrNotInstalled = errors.New("tmux is not installed")
	// ErrNoAnswer means that the server took too long, as one that is suspended does.
	ErrNoAnswer = errors.New("tmux did not answer")
	// ErrForeignSession means that the name belongs to a session of someone else's.
	ErrForeignSession = errors.New("the session is not spawn's")
	// ErrPaneGone means that a pane has closed, died or been given to another process.
	ErrPaneGone = errors.New("its tmux pane is gone")
	// ErrInputOff means that a pane would drop what is typed.
	ErrInputOff = errors.New("input to its tmux pane is turned off (`tmux select-pane -e` turns it on)")
)

// callTimeout bounds each call, so that a suspended server cannot hang a caller that has no deadline.
const callTimeout = 20 * time.Second

// Client runs tmux for one caller.
type Client struct {
	// Env is the caller's environment. tmux gets only its basic part, since a new server hands its own to every pane.
	Env []string
	// Timeout bounds each call, if it is not 0, in place of the usual limit.
	Timeout time.Duration
}

func (c Client) env() environ.List { return c.Env }

// Server is a tmux server, which need not be running yet.
type Server struct {
	Binary string `json:"binary"`
	Socket string `json:"socket,omitempty"` // or psmux's data folder; empty for the user's default
}

// dialect is what differs between tmux and psmux.
type dialect interface {
	start(context.Context, Session) (Started, error)
	look(context.Context, []Query) ([]View, error)
	current(context.Context) (Pane, View, error)
	history(context.Context, Pane) (string, error)
	paste(context.Context, Pane, string) error
	press(context.Context, Pane, []string) error
	acknowledgeTitle(context.Context, Pane) error
	adopt(context.Context, Pane, Reports) (Pane, error)
	hold(ctx context.Context, panes []Pane, withHistory bool) ([]Held, error)
	release(context.Context, Pane) error
	close(context.Context, ...Pane) error
	attach(p Pane, inside bool) call
	globalEnv(context.Context) (string, error)
	oldest() [2]int
}

// Inside reports whether the caller runs inside tmux.
func (c Client) Inside() bool { return c.env().Get("TMUX") != "" }

// Find returns the server that a plain `tmux` of the caller's would reach.
func (c Client) Find() (Server, error) {
	for _, name := range programs {
		if binary := c.env().Find(name); binary != "" {
			return Server{Binary: binary, Socket: c.enclosingSocket()}, nil
		}
	}
	return Server{}, ErrNotInstalled
}

// Version returns what the program calls itself, and an error if it is too old.
func (c Client) Version(ctx context.Context, s Server) (string, error) {
	out, err := connection{c, s}.run(ctx, call{args: []string{"-V"}})
	if err != nil {
		return "", err
	}
	out = strings.TrimSpace(out)
	number := regexp.MustCompile(`(\d+)\.(\d+)\S*$`).FindStringSubmatch(out)
	if number == nil {
		return out, nil // a development build
	}
	major, _ := strconv.Atoi(number[1])
	minor, _ := strconv.Atoi(number[2])
	if oldest := c.dialect(s).oldest(); slices.Compare([]int{major, minor}, oldest[:]) < 0 {
		return out, fmt.Errorf("%s is too old: spawn needs %d.%d or later", out, oldest[0], oldest[1])
	}
	return out, nil
}

// Answers returns an error if the caller's own server is there, and does not answer.
func (c Client) Answers(ctx context.Context) error {
	server, err := c.Find()
	if err != nil {
		return err
	}
	if _, err := c.dialect(server).globalEnv(ctx); errors.Is(err, ErrNoAnswer) {
		return err
	}
	return nil
}

// Environment returns the NAME=value entries that a new shell on this server would start with.
func (c Client) Environment(ctx context.Context, s Server) ([]string, error) {
	out, err := c.dialect(s).globalEnv(ctx)
	var entries []string
	for line := range strings.Lines(out) {
		if strings.Contains(line, "=") {
			entries = append(entries, strings.TrimRight(line, "\r\n"))
		}
	}
	return entries, err
}

// connection is a caller's way to one server.
type connection struct {
	client Client
	server Server
}

// call is one run of the program.
type call struct {
	under []string // a command to run it under
	args  []string
	stdin string
	done  string // see child.Command
	dir   string
	env   []string // beside the caller's basic variables
}

// run returns the call's output, also when it fails.
func (c connection) run(caller context.Context, call call) (string, error) {
	timeout := cmp.Or(c.client.Timeout, callTimeout)
	ctx, cancel := context.WithTimeout(caller, timeout)
	defer cancel()
	argv := slices.Concat(call.under, []string{c.program()}, call.args)
	env := append(c.client.env().Basic(), call.env...)
	out, err := child.Command{Path: argv[0], Args: argv[1:], Env: env, Dir: call.dir, Stdin: call.stdin, Done: call.done}.Run(ctx)
	switch {
	case err != nil && caller.Err() != nil:
		err = fmt.Errorf("%w in time", ErrNoAnswer)
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("%w within %s", ErrNoAnswer, timeout)
	case out.Stderr != "" && (err != nil || out.Stdout == ""):
		err = fmt.Errorf("tmux: %s", out.Stderr)
	case err != nil:
		err = fmt.Errorf("tmux: %w", err)
	}
	return out.Stdout, err
}

// program prefers the binary that made the pane, which an upgrade may have moved.
func (c connection) program() string {
	if _, err := os.Stat(c.server.Binary); err != nil {
		if found, err := c.client.Find(); err == nil {
			return found.Binary
		}
	}
	return c.server.Binary
}
