//go:build unix

package testbed

import (
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/membrane"
)

// Command prepares a program of the World's, which is killed when the test ends.
func (w *World) Command(program string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(program) {
		program = w.Path("bin", program)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 4*Patience)
	w.TB.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = w.Dir, w.Environ(), 5*time.Second
	return cmd
}

// Result is a command that has run.
type Result struct {
	tb             testing.TB
	command        string
	Code, PID      int
	Stdout, Stderr string
}

// Run runs a program with no terminal.
func (w *World) Run(program string, args ...string) Result {
	w.TB.Helper()
	cmd := w.Command(program, args...)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if w.Stdin != "" {
		cmd.Stdin = strings.NewReader(w.Stdin)
	}
	r := Result{tb: w.TB, command: program + " " + strings.Join(args, " ")}
	if err := cmd.Run(); cmd.ProcessState == nil {
		r.Code, r.Stderr = -1, err.Error()
		return r
	}
	r.Code, r.PID, r.Stdout, r.Stderr = cmd.ProcessState.ExitCode(), cmd.Process.Pid, stdout.String(), stderr.String()
	return r
}

// Spawn runs spawn as a script would.
func (w *World) Spawn(args ...string) Result { return w.Run("spawn", args...) }

// Tmux runs tmux, which must succeed, and returns its output.
func (w *World) Tmux(args ...string) string {
	w.TB.Helper()
	return strings.TrimSpace(w.Run("tmux", append([]string{"-u"}, args...)...).OK().Stdout)
}

// Sessions lists the tmux sessions, if there is a server.
func (w *World) Sessions() []string {
	return strings.Fields(w.Run("tmux", "list-sessions", "-F", "#{session_name}").Stdout)
}

// OK requires success, and these parts in the output.
func (r Result) OK(parts ...string) Result {
	r.tb.Helper()
	return r.Exits(0, parts...)
}

// Exits requires this exit code, and these parts in the output.
func (r Result) Exits(code int, parts ...string) Result {
	r.tb.Helper()
	if r.Code != code {
		r.tb.Fatalf("%.300s: exit code %d, want %d\n%.3000s%.3000s", r.command, r.Code, code, r.Stdout, r.Stderr)
	}
	Contains(r.tb, r.Stdout+r.Stderr, parts...)
	return r
}

// Decode reads a command's JSON.
func Decode[T any](r Result) (value T) {
	r.tb.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), &value); err != nil {
		r.tb.Fatalf("%.300s: %v in:\n%s%s", r.command, err, r.Stdout, r.Stderr)
	}
	return value
}

// Failure reads a command's JSON error.
func (r Result) Failure() fault.Error {
	r.tb.Helper()
	return Decode[struct{ Error fault.Error }](r).Error
}

// Launch starts a named agent, and waits until it is past its start.
func (w *World) Launch(name string, args ...string) agent.Status {
	w.TB.Helper()
	status := Decode[agent.Status](w.Spawn(append([]string{"--json", "--name", name}, args...)...).OK())
	Eventually(w.TB, name+" to start", func() bool {
		if status.State == membrane.Starting {
			status = w.Status(name)
		}
		return status.State != membrane.Starting
	})
	return status
}

// List is `spawn ls`.
func (w *World) List(args ...string) []agent.Status {
	w.TB.Helper()
	return Decode[[]agent.Status](w.Spawn(append([]string{"ls", "--json"}, args...)...).OK())
}

// Status is one agent.
func (w *World) Status(name string) agent.Status {
	w.TB.Helper()
	return w.List(name)[0]
}

// AwaitState waits until an agent is in a state, and shows its screen if it never is.
func (w *World) AwaitState(name string, state membrane.State) (status agent.Status) {
	w.TB.Helper()
	defer func() {
		if status.State != state {
			w.TB.Logf("%s is %s:\n%s", name, status.Summary(), w.Spawn("read", name).Stdout)
		}
	}()
	Eventually(w.TB, name+" to be "+string(state), func() bool {
		if listed := w.Spawn("ls", "--json", name); listed.Code == 0 {
			status = Decode[[]agent.Status](listed)[0]
		}
		return status.State == state
	})
	return status
}

// Alive reports whether a process is.
func Alive(pid int) bool {
	_, alive := proc.Get(pid)
	return alive
}

// Kill sends SIGKILL to a process that the test started, and waits until it is gone.
func (w *World) Kill(pid int) {
	w.TB.Helper()
	if pid <= 0 {
		w.TB.Fatalf("%d is not one process", pid)
	}
	Must(w.TB, syscall.Kill(pid, syscall.SIGKILL))
	Eventually(w.TB, "the killed process to go", func() bool { return !Alive(pid) })
}

// Number reads an integer, such as a pid.
func (w *World) Number(text string) int {
	w.TB.Helper()
	n, err := strconv.Atoi(strings.TrimSpace(text))
	Must(w.TB, err)
	return n
}

// KillServer crashes the World's tmux server.
func (w *World) KillServer() {
	w.TB.Helper()
	w.Kill(w.Number(w.Tmux("display-message", "-p", "#{pid}")))
}
