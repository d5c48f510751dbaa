//go:build unix

package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

func recordFile(w *testbed.World, name string) string {
	return filepath.Join(w.State(), "agents", name, "record.json")
}

func serverPID(w *testbed.World) int { return w.Number(w.Tmux("display-message", "-p", "#{pid}")) }

func TestACallerInASandboxSeesNothingAndChangesNothing(t *testing.T) {
	t.Parallel()
	for name, sandbox := range map[string]string{
		"with pids of its own":     `exec "$@"`,
		"and with no tmux socket":  `mount -t tmpfs tmpfs "$TMUX_TMPDIR"/tmux-* && exec "$@"`,
		"with the machine's /proc": `umount /proc && exec "$@"`,
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t)
			w.NeedNamespaces()
			inside := func(args ...string) testbed.Result {
				return w.Run("unshare", append([]string{"--pid", "--fork", "--mount-proc", "sh", "-c", sandbox, "sh", "spawn"}, args...)...)
			}
			pid := w.Launch("lab", "-p", "standin").PID
			before := w.Files(filepath.Join(w.State(), "agents"))

			status := testbed.Decode[[]agent.Status](inside("ls", "--json").OK())[0]
			testbed.Equal(t, "state", status.State, membrane.Unknown)
			testbed.Contains(t, status.Detail, "cannot see", "sandbox")
			for _, command := range []string{"stop lab", "stop --all", "restart lab", "restore", "rm lab", "lab", "send lab hi", "doctor"} {
				inside(strings.Fields(command)...).Exits(1, "cannot see")
			}
			testbed.Equal(t, "the agents' files", w.Files(filepath.Join(w.State(), "agents")), before)
			testbed.Equal(t, "from outside", w.Status("lab").Summary()+fmt.Sprint(w.Status("lab").PID), "idle"+fmt.Sprint(pid))
		})
	}
}

func TestACallerWithAClockOfItsOwnTakesNoAgentForEnded(t *testing.T) {
	w := world(t)
	w.NeedNamespaces()
	shifted := []string{"--time", "--boottime", "5000", "--fork"}
	if w.Run("unshare", append(shifted, "sh", "-c", ":")...).Code != 0 {
		testbed.Lacks(t, "time namespaces")
	}
	w.Launch("lab", "-p", "standin")
	w.Run("unshare", append(shifted, "spawn", "ls")...).OK("unknown", "cannot see")
	w.Run("unshare", append(shifted, "spawn", "rm", "lab")...).Exits(1, "cannot see")
	testbed.Equal(t, "state", w.Status("lab").State, membrane.Idle)
}

func TestARecordThatHasLostItsLastLineIsMended(t *testing.T) {
	w := world(t)
	w.Spawn("-n", "lab", "-p", "shell", "--no-wait").OK()
	first, run, _ := strings.Cut(w.Read(recordFile(w, "lab")), "\n")
	testbed.Contains(t, run, `"pid"`)
	w.Write(recordFile(w, "lab"), first+"\n"+run[:len(run)/2])
	pid := w.Status("lab").PID
	testbed.Equal(t, "alive before the stop", testbed.Alive(pid), true)
	w.Spawn("stop", "lab").OK()
	testbed.Equal(t, "alive after it", testbed.Alive(pid), false)
}

func TestAContainerThatIsStartedAgainRestoresItsAgents(t *testing.T) {
	w := world(t)
	w.NeedNamespaces()
	// The second namespace is made first, since the kernel would give it the first one's number otherwise.
	w.Provide("mkfifo")
	w.Run("mkfifo", "go").OK()
	second := make(chan testbed.Result)
	go func() {
		second <- w.Run("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", "echo >up; cat go; spawn ls && spawn restore")
	}()
	w.Await("up")
	w.Run("unshare", "--pid", "--fork", "--mount-proc", "spawn", "-n", "lab", "-p", "standin").OK("idle")
	w.Run("sh", "-c", "echo >go").OK()
	(<-second).OK("lost", "lab is idle")
}

func TestAMissingSocketEndsNothing(t *testing.T) {
	w := world(t)
	first, second := w.Launch("first", "-p", "standin").PID, w.Launch("second", "-p", "standin").PID
	server := serverPID(w)
	testbed.Must(t, os.Remove(w.Tmux("display-message", "-p", "#{socket_path}")))
	advice := fmt.Sprint("kill -USR1 ", server)
	testbed.Contains(t, w.Status("first").Summary(), "unknown", advice)

	// These get the same pane ids, on a new server.
	w.Launch("new0", "-p", "standin")
	bystander := w.Launch("new1", "-p", "standin").PID
	testbed.Contains(t, w.Status("first").Summary(), "unknown", "another tmux server", advice)
	w.Spawn("doctor").Exits(1, "blind to first, second")
	w.Spawn("restore").OK("nothing to restore")
	w.Spawn("restart", "first").Exits(1, "untouched")
	w.Spawn("send", "first", "hello").Exits(1, advice)
	w.Spawn("stop", "second").OK("second is stopped")
	testbed.Equal(t, "alive: first, second, the pane with its id", []bool{testbed.Alive(first), testbed.Alive(second), testbed.Alive(bystander)}, []bool{true, false, true})
	testbed.Equal(t, "the new server's sessions", w.Sessions(), []string{"new0", "new1"})

	w.Spawn("stop", "new0", "new1").OK()
	awaitNoSessions(w)
	testbed.Must(t, syscall.Kill(server, syscall.SIGUSR1))
	w.AwaitState("first", membrane.Idle)
	w.Spawn("restart", "second").OK("idle")
}

func TestADeadPaneWithNoPidKeepsItsExitCode(t *testing.T) {
	w := world(t)
	w.Provide("sed")
	tmux, _ := os.Readlink(w.Path("bin", "tmux"))
	testbed.Must(t, os.Remove(w.Path("bin", "tmux")))
	w.Write(w.Path("bin", "tmux"), `#!/bin/sh
edit='s/#{pane_pid}/#{?pane_dead,,#{pane_pid}}/g'
for arg; do shift; set -- "$@" "$(printf %s "$arg" | sed "$edit")"; done
case "$*" in *source-file*) sed "$edit" | `+tmux+` "$@" ;; *) exec `+tmux+` "$@" ;; esac
`)
	w.Tmux("new-session", "-d", "-s", "keep")
	w.Launch("lab", "-p", "standin")
	w.Spawn("restart", "lab").OK("idle")
	w.Tmux("send-keys", "-t", "=lab:", "exit 3", "Enter")
	testbed.Eventually(t, "its pane to close", func() bool { return len(w.Sessions()) == 1 })
	testbed.Equal(t, "status", w.Status("lab").Summary(), "exited with code 3")
	w.Spawn("read", "lab").OK("standin leaves with 3")
	w.Spawn("lab").OK("idle")
}

func TestAnAgentThatOutlivesItsPaneIsNotListedAsEnded(t *testing.T) {
	w := world(t)
	w.Tmux("new-session", "-d", "-s", "keep")
	pid := w.Launch("lab", "-p", "shell", "--", "sh", "-c", "trap '' HUP; while :; do sleep 0.1; done").PID
	w.Tmux("kill-session", "-t", "=lab")
	testbed.Contains(t, w.Status("lab").Summary(), "unknown", fmt.Sprintf("process %d lives on", pid))
	w.Spawn("rm", "lab").Exits(1, "spawn stop lab")
	w.Spawn("restore").OK("nothing to restore")
	w.Spawn("stop", "lab").OK("stopped")
	testbed.Equal(t, "alive", testbed.Alive(pid), false)
}

func TestAnAgentWithADamagedRecordCanBeStoppedAndIsNeverForgottenAlive(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(w *testbed.World, pid int) error{
		"cut":  func(w *testbed.World, _ int) error { return os.Truncate(recordFile(w, "lab"), 40) },
		"huge": func(w *testbed.World, _ int) error { return os.Truncate(recordFile(w, "lab"), 6<<30) },
		"cut, with the first release's pid file": func(w *testbed.World, pid int) error {
			w.Write(filepath.Join(w.State(), "pids", fmt.Sprint(pid)), "lab")
			return os.Truncate(recordFile(w, "lab"), 40)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t)
			pid := w.Launch("lab", "-p", "standin").PID
			testbed.Must(t, damage(w, pid))
			w.Spawn("ls").OK("cannot be read")
			w.Spawn("rm", "lab").Exits(1, "is running", "spawn stop lab")
			w.Spawn("stop", "lab").OK("lab is stopped")
			testbed.Equal(t, "alive", testbed.Alive(pid), false)
			awaitNoSessions(w)
			w.Spawn("stop", "lab").Exits(4)
			w.Spawn("rm", "lab").OK()
		})
	}
}

func TestAClockThatIsSetBackChangesNoState(t *testing.T) {
	w := world(t)
	w.Launch("sh", "-p", "shell")
	tomorrow := time.Now().Add(24 * time.Hour).UTC().Format(time.RFC3339)
	w.Write(recordFile(w, "sh"), regexp.MustCompile(`"started":"[^"]*"`).ReplaceAllString(w.Read(recordFile(w, "sh")), `"started":"`+tomorrow+`"`))
	testbed.Equal(t, "state", w.Status("sh").State, membrane.Unknown)
	w.Spawn("send", "sh", "echo >typed", "--timeout", "30s").OK()
	w.Await("typed")
}

func TestACellWithVeryManyVariablesIsQuick(t *testing.T) {
	w := world(t)
	var cell strings.Builder
	cell.WriteString("provider: standin\nenv:\n")
	for i := range 75_000 {
		fmt.Fprintf(&cell, " V%d: x\n", i)
	}
	path := w.Write("big.yaml", cell.String())
	// The limit is on its own CPU time, which a busy machine does not add to.
	w.Run("sh", "-c", `ulimit -t 10; exec spawn --dry-run "$0"`, path).OK("V74999")
}
