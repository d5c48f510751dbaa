//go:build unix

package acceptance

import (
	"strings"
	"syscall"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
)

func expectNothingLeft(w *testbed.World) {
	w.TB.Helper()
	testbed.Equal(w.TB, "agents", len(w.List()), 0)
	awaitNoSessions(w)
}

func TestRunTakesItsPromptFromAFileAsItWasSaved(t *testing.T) {
	w := turnWorld(t)
	w.Write(w.Config("cells", "review.yaml"), "provider: claude\n")
	testbed.Equal(t, "reply", w.Feeding("\ufeffone\r\ntwo\r\n\r\n").Spawn("run", "review", "--prompt", "-").OK().Stdout, "re: one\ntwo\n")
	w.Feeding("\n").Spawn("run", "review", "--prompt", "-").Exits(2, "no text")
	w.Spawn("run", "review").Exits(2, "--prompt")
	w.Spawn("run", "-p", "shell", "--prompt", "x").Exits(2)
	w.Spawn("run", "review", "--prompt", "exit 3").Exits(1, "standin leaves with 3")
	w.Spawn("run", "review", "--prompt", "x", "--mode", "no-ask").Exits(5, "spawn run")
	expectNothingLeft(w)
	w.Spawn("usage").OK("run-", "10")
}

func TestRunNeverForgetsAnAgentThatWasThere(t *testing.T) {
	w := turnWorld(t, "lab")
	w.Spawn("stop", "lab").OK()
	testbed.Equal(t, "delivered", *w.Spawn("run", "-n", "lab", "--prompt", "x", "--json").Exits(2, "would forget").Failure().Delivered, false)
	w.Spawn("restart", "lab").OK()
}

func TestASignalEndsARunAndItsAgent(t *testing.T) {
	w := turnWorld(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		run := background(w, "run", "-p", "claude", "--prompt", "hold gate")
		testbed.Eventually(t, "its agent", func() bool { return len(w.List()) == 1 })
		pid := w.List()[0].PID
		testbed.Must(t, run.Process.Signal(signal))
		_ = run.Wait()
		testbed.Equal(t, "exit code", run.ProcessState.ExitCode(), 130)
		testbed.Equal(t, "the agent lives", testbed.Alive(pid), false)
		expectNothingLeft(w)
	}
}

func TestRunKeepsAWorktreeThatHasWorkInIt(t *testing.T) {
	w := turnWorld(t)
	w.Provide("git")
	w.Run("git", "init", "-q").OK()
	w.Run("git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-q", "--allow-empty", "-m", "first").OK()
	worktrees := func() int { return strings.Count(w.Run("git", "worktree", "list").OK().Stdout, "\n") - 1 }
	w.Spawn("run", "-p", "claude", "--worktree", "--prompt", "look only").OK()
	testbed.Equal(t, "worktrees", worktrees(), 0)
	w.Spawn("run", "-p", "claude", "--worktree", "--prompt", "run echo x >work").OK("kept")
	testbed.Equal(t, "worktrees", worktrees(), 1)
	awaitNoSessions(w)
}
