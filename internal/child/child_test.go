//go:build unix

package child

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func shell(script string, args ...string) Command {
	return Command{Path: "/bin/sh", Args: append([]string{"-c", script, "sh"}, args...)}
}

func TestRunReturnsAtDoneWhileTheCommandLives(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	command := shell(`printf 'made\ndo'; printf ne; read line <"$1"`, pipe)
	command.Done = "done"
	if out, err := command.Run(t.Context()); err != nil || out.Stdout != "made\ndone" {
		t.Errorf("it gave %q, %v", out.Stdout, err)
	}
	if err := os.WriteFile(pipe, []byte("\n"), 0o600); err != nil {
		t.Error(err)
	}
}

func TestACommandThatFailsBeforeDoneIsAFailure(t *testing.T) {
	command := shell("echo made; echo why >&2; exit 1")
	command.Done = "done"
	if out, err := command.Run(t.Context()); err == nil || out != (Output{Stdout: "made\n", Stderr: "why"}) {
		t.Errorf("it gave %q, %v", out, err)
	}
}

func TestTheCallerActsBeforeTheKill(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	alive := false
	command := shell("kill -STOP $$")
	command.Started = func(pid int) func() {
		cancel()
		return func() { alive = syscall.Kill(pid, 0) == nil }
	}
	if _, err := command.Run(ctx); !errors.Is(err, context.Canceled) || !alive {
		t.Errorf("it gave %v, and the command was alive before the kill: %t", err, alive)
	}
}
