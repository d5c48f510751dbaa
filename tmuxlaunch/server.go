// Package tmuxlaunch is the only package that runs tmux, or psmux on Windows.
// It starts a command in a session of its own, and looks at, types into and
// closes that one pane, whatever the server's age or configuration.
package tmuxlaunch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	// ErrNotInstalled means that there is no tmux on PATH.
	ErrNotInstalled = errors.New("tmux is not installed")
	// ErrForeignSession means that the name belongs to a session of someone else's.
	ErrForeignSession = errors.New("the session is not spawn's")
	// ErrPaneGone means that a pane has closed, died or been given to another process.
	ErrPaneGone = errors.New("its tmux pane is gone")
	// ErrInputOff means that a pane would drop what is typed.
	ErrInputOff = errors.New("input to its tmux pane is turned off (`tmux select-pane -e` turns it on)")
)

// patience bounds each call, so that a stopped server cannot hang its callers.
const patience = 20 * time.Second

// Server is a tmux server, which need not be running yet.
type Server struct {
	Binary string `json:"binary"`
	Socket string `json:"socket,omitempty"` // or psmux's data folder; empty for the user's default
}

// dialect is what differs between tmux and psmux.
type dialect interface {
	start(Session) (Started, error)
	look([]Query) ([]View, error)
	current() (Pane, View, error)
	history(Pane) (string, error)
	paste(Pane, string) error
	press(Pane, []string) error
	acknowledgeTitle(Pane) error
	close(Pane) error
	attach(p Pane, inside bool) call
	globalEnv() (string, error)
	oldest() [2]int
}

// Find returns the server that a plain `tmux` would reach from here.
func Find() (Server, error) {
	for _, name := range programs {
		if binary, err := exec.LookPath(name); err == nil {
			return Server{Binary: binary, Socket: enclosingSocket()}, nil
		}
	}
	return Server{}, ErrNotInstalled
}

// Version returns what the program calls itself, and an error if it is too old.
func (s Server) Version() (string, error) {
	out, err := s.run(call{args: []string{"-V"}})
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
	if oldest := s.dialect().oldest(); slices.Compare([]int{major, minor}, oldest[:]) < 0 {
		return out, fmt.Errorf("%s is too old: spawn needs %d.%d or later", out, oldest[0], oldest[1])
	}
	return out, nil
}

// Environment returns the variables that a new shell on this server would start with.
func (s Server) Environment() (map[string]string, error) {
	out, err := s.dialect().globalEnv()
	env := map[string]string{}
	for line := range strings.Lines(out) {
		if name, value, ok := strings.Cut(strings.TrimRight(line, "\r\n"), "="); ok {
			env[name] = value
		}
	}
	return env, err
}

// Warm gets a cost of the first call out of the way, on another core while the caller plans:
// before its first child, Go's runtime forks once to test the kernel.
func Warm() {
	if self, err := os.FindProcess(os.Getpid()); err == nil {
		_ = self.Release()
	}
}

// call is one run of the program.
type call struct {
	under []string // a command to run it under
	args  []string
	stdin string
	dir   string
	env   []string // beside BasicEnv
}

// run returns the call's output, also when it fails.
func (s Server) run(c call) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	argv := slices.Concat(c.under, []string{s.program()}, c.args)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	var stdout, stderr bytes.Buffer
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = append(BasicEnv(), c.env...), c.dir, &stdout, &stderr
	cmd.WaitDelay = time.Second // a stopped server still holds the pipes
	if c.stdin != "" {
		cmd.Stdin = strings.NewReader(c.stdin)
	}
	err := cmd.Run()
	switch said := strings.TrimSpace(stderr.String()); {
	case ctx.Err() != nil:
		err = fmt.Errorf("tmux did not answer within %s", patience)
	case errors.Is(err, exec.ErrWaitDelay):
		err = nil
	case said != "" && (err != nil || stdout.Len() == 0):
		err = fmt.Errorf("tmux: %s", said)
	case err != nil:
		err = fmt.Errorf("tmux: %w", err)
	}
	return stdout.String(), err
}

// program prefers the binary that made the pane, which an upgrade may have moved.
func (s Server) program() string {
	if _, err := os.Stat(s.Binary); err != nil {
		if found, err := Find(); err == nil {
			return found.Binary
		}
	}
	return s.Binary
}

// BasicEnv is this process's environment cut down to what holds no agent's keys:
// home, path, shell, locale, display and XDG. A new server hands its own to every pane.
func BasicEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.ContainsFunc(basics, func(pattern string) bool {
			ok, _ := path.Match(pattern, FoldName(name))
			return ok
		})
	})
}
