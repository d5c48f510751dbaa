//go:build unix

package acceptance

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

func awaitGone(w *testbed.World, pid int) {
	w.TB.Helper()
	testbed.Eventually(w.TB, fmt.Sprint("process ", pid, " to go"), func() bool { return !testbed.Alive(pid) })
}

func awaitClosed(w *testbed.World, name string) {
	w.TB.Helper()
	status := filepath.Join(w.State(), "agents", name, "status")
	testbed.Eventually(w.TB, "the session's hook", func() bool { return strings.Contains(w.Read(status), "closed") })
}

// launchInPlace runs an agent as a unit template would, in a session of the user's. before and after are shell commands round it.
func launchInPlace(w *testbed.World, session, name, before, after string) (pid int) {
	w.TB.Helper()
	w.Tmux("new-session", "-d", "-s", session, "sh", "-c", before+" spawn --name "+name+" -p standin"+after)
	return w.AwaitState(name, membrane.Idle).PID
}

func TestRestoreBringsBackWhatAShutdownTookBeforeItsServer(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		for _, others := range []bool{true, false} {
			t.Run(fmt.Sprint(signal, " with other sessions ", others), func(t *testing.T) {
				w := world(t)
				if others {
					w.Tmux("new-session", "-d", "-s", "mine")
				}
				id := w.Launch("a", "-p", "standin").Conversation
				pids, server := []int{w.Status("a").PID, launchInPlace(w, "box", "b", "exec", "")}, serverPID(w)
				for _, pid := range pids {
					testbed.Must(t, syscall.Kill(pid, signal))
				}
				testbed.Eventually(t, "their panes to close", func() bool { return len(w.Sessions()) == 0 || others && len(w.Sessions()) == 1 })
				if others {
					testbed.Must(t, syscall.Kill(server, syscall.SIGTERM))
				}
				awaitGone(w, server)
				w.Spawn("restore").OK("a is idle", "b is idle")
				testbed.Contains(t, w.Report(w.Status("a").PID).Line(), "--resume "+id)
			})
		}
	}
}

func TestRestoreLeavesWhatAPersonOrTheJobEnded(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(w *testbed.World){
		"kill-session": func(w *testbed.World) {
			w.Launch("lab", "-p", "standin")
			w.Tmux("kill-session", "-t", "=lab")
		},
		"kill-pane, after a rename": func(w *testbed.World) {
			w.Launch("lab", "-p", "standin")
			w.Tmux("rename-session", "-t", "=lab", "it's mine", ";", "kill-pane")
		},
		"kill-session, and a crash later": func(w *testbed.World) {
			w.Tmux("new-session", "-d", "-s", "mine")
			w.Launch("lab", "-p", "standin")
			w.Tmux("kill-session", "-t", "=lab")
			awaitClosed(w, "lab")
			w.KillServer()
		},
		"a job in place": func(w *testbed.World) {
			launchInPlace(w, "box", "lab", "exec", "")
			w.Tmux("send-keys", "-t", "=box:", "exit 0", "Enter")
		},
		"a job in place under a shell": func(w *testbed.World) {
			launchInPlace(w, "box", "lab", "", "; true")
			w.Tmux("send-keys", "-t", "=box:", "exit 0", "Enter")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t)
			end(w)
			testbed.Eventually(t, "the server to go", func() bool { return strings.Contains(w.Run("tmux", "list-sessions").Stderr, "no server") })
			testbed.Eventually(t, "the agent to end", func() bool { return w.Status("lab").State.Over() })
			w.Spawn("restore").OK("nothing to restore")
			testbed.Equal(t, "agents started", started(w), 1)
		})
	}
}

func TestAnAgentThatOutlivedItsFirstSessionIsRestored(t *testing.T) {
	t.Parallel()
	for name, move := range map[string]string{
		"move-window":     "move-window -d -s =lab: -t =mine:5",
		"join-pane":       "join-pane -d -s =lab: -t =mine:",
		"a session group": "new-session -d -s group -t =lab ; kill-session -t =lab",
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t)
			w.Tmux("new-session", "-d", "-s", "mine")
			w.Launch("lab", "-p", "standin")
			w.Tmux(strings.Fields(move)...)
			testbed.Eventually(t, "the session's hook", func() bool { return !strings.Contains(w.Tmux("show-options", "-s"), "@spawn-closed") })
			w.KillServer()
			w.Spawn("restore").OK("lab is idle")
		})
	}
}

func TestWhatIsEndedOnAFullDiskStaysEnded(t *testing.T) {
	w := world(t)
	w.NeedNamespaces()
	w.Provide("rm", "mkdir", "grep", "sleep")
	w = w.With("SPAWN_STATE_DIR=" + w.Path("state"))
	w.Run("unshare", "--mount", "sh", "-ec", `
		mkdir "$SPAWN_STATE_DIR"; mount -t tmpfs -o size=1m,mode=700 tmpfs "$SPAWN_STATE_DIR"
		for name in killed stopped lost; do spawn -n $name -p standin; done
		! cat /dev/zero >"$SPAWN_STATE_DIR/filler"
		if spawn doctor; then exit 9; fi
		spawn stop stopped
		tmux kill-session -t =killed
		until grep -q closed "$SPAWN_STATE_DIR/agents/killed/status"; do sleep 0.01; done
		tmux kill-server
		rm "$SPAWN_STATE_DIR/filler"
		spawn restore`).OK("no space left")
	testbed.Equal(t, "sessions", w.Sessions(), []string{"lost"})
}

func TestKillServerIsACrashEvenWithOneSession(t *testing.T) {
	w := world(t)
	w.Launch("lab", "-p", "standin")
	w.Tmux("kill-server")
	w.Spawn("restore").OK("lab is idle")
}

func TestRestoreNamesWhatItCannotJudgeUntilThatIsStopped(t *testing.T) {
	w := world(t)
	w.Tmux("new-session", "-d", "-s", "mine")
	w.Kill(w.Launch("lab", "-p", "standin").PID)
	w.AwaitState("lab", membrane.Exited)
	w.Spawn("restore").OK("lab has exited with code 137", "spawn restart lab")
	w.Spawn("stop", "lab").Exits(4)
	w.KillServer()
	testbed.Omits(t, w.Spawn("restore").OK().Stderr, "lab")
	testbed.Equal(t, "agents started", started(w), 1)
}

func TestRestoreWorksBesideASessionThatWasResurrected(t *testing.T) {
	w := world(t)
	w.Launch("lab", "-p", "standin")
	w.KillServer()
	w.AwaitState("lab", membrane.Lost)
	shell := w.Tmux("new-session", "-d", "-s", "lab", "-P", "-F", "#{pane_pid}")
	w.Spawn("restore").OK("lab is idle")
	w.Spawn("send", "lab", "hello").OK("submitted")
	w.Spawn("restart", "lab").OK("idle")
	testbed.Equal(t, "the pane that the session shows", w.Tmux("display-message", "-p", "-t", "=lab:", "#{pane_pid}"), shell)
	w.Spawn("send", "lab", "exit 3")
	testbed.Equal(t, "exit code", *w.AwaitState("lab", membrane.Exited).ExitCode, 3)
	testbed.Eventually(t, "only the shell to be left", func() bool { return w.Tmux("list-panes", "-a", "-F", "#{pane_pid}") == shell })
}

func TestRestoreStartsAFewAtATime(t *testing.T) {
	w := world(t)
	agents := 10 * (runtime.NumCPU()/10 + 2)
	for batch := range agents / 10 {
		for _, r := range together(w, 10, func(i int) []string {
			return []string{"--no-wait", "-p", "standin", "-n", fmt.Sprint("a", batch, "-", i)}
		}) {
			r.OK()
		}
	}
	w.KillServer()
	// Each notes how many others are starting as it does.
	w.Provide("mkdir", "rmdir", "wc")
	slow := w.With("STANDIN_FIRST=run mkdir -p starting/$$; ls starting | wc -l >>counts; sleep 0.05; rmdir starting/$$")
	w.Write(w.Config("membranes", "standin.yaml"), strings.Replace(testbed.Manifest, "state: working", "state: starting", 1))
	slow.Spawn("restore").OK()
	counts := strings.Fields(w.Read("counts"))
	testbed.Equal(t, "agents restored", len(counts), agents)
	for _, count := range counts {
		if most := max(runtime.NumCPU(), 4); w.Number(count) > most {
			t.Fatalf("%s were starting at once, and at most %d should", count, most)
		}
	}
}
