//go:build unix

package acceptance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

// promptLimit is how long a command with a timeout of 1 s, or one that was interrupted, may take.
// spawn promises a second beyond the timeout; the rest is for tests that share a busy machine.
const promptLimit = 8 * time.Second

func expectPrompt(w *testbed.World, what string, began time.Time) {
	w.TB.Helper()
	took := time.Since(began).Round(time.Millisecond)
	w.TB.Logf("%s took %s", what, took)
	if took > promptLimit {
		w.TB.Errorf("%s took more than %s", what, promptLimit)
	}
}

// spawnWithTimeout runs spawn with a timeout of 1 s, and requires that it returns promptly.
func spawnWithTimeout(w *testbed.World, args ...string) testbed.Result {
	w.TB.Helper()
	began := time.Now()
	result := w.Spawn(slices.Concat(args, []string{"--timeout", "1s"})...)
	expectPrompt(w, args[0], began)
	return result
}

// suspendTmux stops the World's tmux server until resume is called, or the test ends.
func suspendTmux(w *testbed.World) (resume func()) {
	w.TB.Helper()
	server := w.Number(w.Tmux("display-message", "-p", "#{pid}"))
	testbed.Must(w.TB, syscall.Kill(server, syscall.SIGSTOP))
	resume = sync.OnceFunc(func() { _ = syscall.Kill(server, syscall.SIGCONT) })
	w.TB.Cleanup(resume)
	return resume
}

// holdLocks takes all of an agent's locks, as a stuck command would, until release is called or the test ends.
func holdLocks(w *testbed.World, name string) (release func()) {
	w.TB.Helper()
	var files []*os.File
	release = sync.OnceFunc(func() {
		for _, file := range files {
			_ = file.Close()
		}
	})
	w.TB.Cleanup(release)
	for _, suffix := range []string{".lock", ".input", ".record"} {
		file, err := os.OpenFile(filepath.Join(w.State(), "locks", name+suffix), os.O_CREATE|os.O_RDWR, 0o600)
		testbed.Must(w.TB, err)
		files = append(files, file)
		testbed.Eventually(w.TB, "the lock "+name+suffix, func() bool {
			return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
		})
	}
	return release
}

func TestTimeoutHoldsWhileTmuxIsSuspended(t *testing.T) {
	w := world(t)
	pid := w.Launch("lab", "-p", "standin").PID
	resume := suspendTmux(w)

	spawnWithTimeout(w, "wait", "lab").Exits(124)
	spawnWithTimeout(w, "send", "lab", "too late").Exits(124)
	listed := testbed.Decode[[]agent.Status](spawnWithTimeout(w, "ls", "--json").OK())
	testbed.Equal(t, "agents", len(listed), 1)
	testbed.Equal(t, "state", listed[0].State, membrane.Unknown)

	// A server that is slow is not one that is gone, and a send that gave up must not arrive later.
	resume()
	w.Spawn("send", "lab", "in time").OK("submitted")
	testbed.Equal(t, "prompts", w.Prompts(pid), []string{"in time"})
}

func expectOneOf(t *testing.T, result testbed.Result, codes ...int) {
	t.Helper()
	if !slices.Contains(codes, result.Code) {
		t.Errorf("exit code %d, want one of %d\n%s%s", result.Code, codes, result.Stdout, result.Stderr)
	}
}

func TestTimeoutHoldsWhileAnAgentThatBecameReadyIsLocked(t *testing.T) {
	w := world(t)
	// It becomes ready only once the locks are held, so that each look has that to record.
	w.Write("gate", "until [ -e open ]; do sleep 0.02; done\nexec standin\n")
	w.With("STANDIN_FIRST=exec sh gate").Spawn("--no-wait", "-n", "lab", "-p", "standin").OK()
	release := holdLocks(w, "lab")
	w.Write("open", "")
	testbed.Eventually(t, "its input box", func() bool {
		return strings.Contains(w.Tmux("capture-pane", "-p", "-t", "=lab:"), "ready>")
	})

	expectOneOf(t, spawnWithTimeout(w, "wait", "lab"), 0, 124)
	spawnWithTimeout(w, "send", "lab", "too late").Exits(124)
	spawnWithTimeout(w, "ls").OK("lab")

	release()
	w.Spawn("send", "lab", "in time").OK("submitted")
	testbed.Equal(t, "prompts", w.Prompts(w.Status("lab").PID), []string{"in time"})
}

func TestTimeoutHoldsWhileAnAgentThatDiedIsLocked(t *testing.T) {
	w := world(t)
	pid := w.Launch("lab", "-p", "standin").PID
	release := holdLocks(w, "lab")
	w.Kill(pid)

	// Either answer is true: that the agent has ended, or that time ran out.
	expectOneOf(t, spawnWithTimeout(w, "wait", "lab"), 1, 4, 124)
	expectOneOf(t, spawnWithTimeout(w, "send", "lab", "hello"), 4, 124)
	spawnWithTimeout(w, "ls").OK("lab")

	// The end that could not be recorded then is not lost.
	release()
	testbed.Equal(t, "the end", w.AwaitState("lab", membrane.Exited).Summary(), "exited with code 137")
	awaitNoSessions(w)
}

// noteTmuxCalls wraps the World's tmux so that each call creates a file, whose path it returns.
func noteTmuxCalls(w *testbed.World) string {
	w.TB.Helper()
	tmux, called := w.Path("bin", "tmux"), w.Path("tmux-called")
	target, err := os.Readlink(tmux)
	testbed.Must(w.TB, err)
	testbed.Must(w.TB, os.Remove(tmux))
	w.Write(tmux, fmt.Sprintf("#!/bin/sh\n[ \"$1\" = -V ] || echo >'%s'\nexec '%s' \"$@\"\n", called, target))
	return called
}

func TestCtrlCEndsACommandWhileTmuxIsSuspended(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{
		"wait":        {"wait", "lab"},
		"send":        {"send", "lab", "hello"},
		"ls":          {"ls"},
		"read":        {"read", "lab"},
		"stop":        {"stop", "lab"},
		"restart":     {"restart", "lab"},
		"launch":      {"-d", "-n", "second", "-p", "standin"},
		"top":         {"top"},
		"service run": {"service", "run", "lab"},
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t)
			called := noteTmuxCalls(w)
			w.Launch("lab", "-p", "standin")
			suspendTmux(w)
			testbed.Must(t, os.Remove(called))

			terminal := w.Terminal("spawn", args...)
			w.Await(called) // any sooner, Ctrl-C would end it before it was stuck
			began := time.Now()
			terminal.Type("\x03")
			result := terminal.Wait()
			expectPrompt(w, name, began)
			testbed.Omits(t, result.Stdout, "panic")
		})
	}
}

func TestJSONFlagTakesAValue(t *testing.T) {
	w := world(t)
	w.Launch("lab", "-p", "standin")
	for _, c := range []struct {
		args []string
		code int
	}{
		{[]string{"ls"}, 0},
		{[]string{"wait", "lab"}, 0},
		{[]string{"read", "nobody"}, 4},
		{[]string{"ls", "--no-such-flag"}, 2},
	} {
		for flag, want := range map[string]bool{"--json=1": true, "--json=true": true, "--json=0": false, "--json=false": false} {
			result := w.Spawn(append(c.args, flag)...).Exits(c.code)
			if got := json.Valid([]byte(result.Stdout)); got != want {
				t.Errorf("%s %s: JSON is %t, want %t\n%s%s", c.args, flag, got, want, result.Stdout, result.Stderr)
			}
		}
	}
}
