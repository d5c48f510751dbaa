//go:build unix

package acceptance

import (
	"errors"
	"syscall"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

func TestRestartLeavesTheAgentAloneIfItCouldNotRecordTheNextRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ spoil, mend string }{
		"full":      {`! cat /dev/zero >"$SPAWN_STATE_DIR/filler"`, `rm "$SPAWN_STATE_DIR/filler"`},
		"read-only": {`mount -o remount,bind,ro "$SPAWN_STATE_DIR"`, `mount -o remount,bind,rw "$SPAWN_STATE_DIR"`},
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t)
			w.NeedNamespaces()
			w.Provide("rm", "mkdir")
			w = w.With("SPAWN_STATE_DIR=" + w.Path("state"))
			// The small file system lasts as long as this shell, and the tmux server that it starts.
			r := w.Run("unshare", "--mount", "sh", "-ec", `
				mkdir "$SPAWN_STATE_DIR"; mount -t tmpfs -o size=1m,mode=700 tmpfs "$SPAWN_STATE_DIR"
				spawn -n lab -p standin; spawn ls --json >before
				`+c.spoil+`
				if spawn restart lab; then exit 9; fi
				spawn ls --json >after
				`+c.mend+`
				spawn send lab hello; spawn restart lab
				`+c.spoil+`
				spawn stop lab`)
			r.OK("lab is untouched", "submitted", "cannot put the stop of lab on record")
			testbed.Equal(t, "the agent after the refusal", w.Read("after"), w.Read("before"))
		})
	}
}

func TestRestartLeavesTheAgentAloneWhileTmuxIsSuspended(t *testing.T) {
	w := world(t)
	pid, server := w.Launch("lab", "-p", "standin").PID, serverPID(w)
	testbed.Must(t, syscall.Kill(server, syscall.SIGSTOP))
	t.Cleanup(func() { _ = syscall.Kill(server, syscall.SIGCONT) })
	w.Spawn("restart", "lab").Exits(1, "untouched", "tmux did not answer")
	testbed.Equal(t, "alive", testbed.Alive(pid), true)
}

func TestARestartThatFailsAfterTheStopIsLeftForRestore(t *testing.T) {
	w := world(t)
	w.Launch("lab", "-p", "standin", "--model", "good")
	w.With("STANDIN_FIRST=exit 7").Spawn("restart", "lab", "--model", "bad").Exits(1, "spawn restore")
	w.Spawn("restore").OK("lab is idle")
	testbed.Contains(t, w.Report(w.Status("lab").PID).Line(), "--model good")
}

func TestARestartThatIsKilledIsFinishedByRestoreInTheSamePane(t *testing.T) {
	w := world(t)
	// It takes its time over the first request to end.
	w.Launch("lab", "-p", "shell", "--", "sh", "-c", `trap '' HUP; trap 'echo >asked; until ls go; do sleep 0.01; done; exit' TERM; while :; do sleep 0.05; done`)
	pane := w.Tmux("list-panes", "-a", "-F", "#{pane_id}")
	restart := w.Command("spawn", "restart", "lab")
	testbed.Must(t, restart.Start())
	w.Await("asked")
	_ = errors.Join(restart.Process.Kill(), restart.Wait())
	w.Write("go", "")
	w.AwaitState("lab", membrane.Stopped)
	w.Spawn("restore").OK("lab is running")
	testbed.Equal(t, "panes", w.Tmux("list-panes", "-a", "-F", "#{pane_id}"), pane)
}

func TestRestartKeepsTheAgentInItsPane(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(w *testbed.World){
		"its own":                 func(w *testbed.World) { w.Launch("lab", "-p", "standin") },
		"a unit's":                func(w *testbed.World) { launchInPlace(w, "lab-box", "lab", "exec", "") },
		"a unit's, under a shell": func(w *testbed.World) { launchInPlace(w, "lab-box", "lab", "", "; true") },
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t)
			start(w)
			where := func() string { return w.Tmux("list-panes", "-a", "-F", "#{pid} #{session_name} #{pane_id}") }
			before := where()
			w.Spawn("send", "lab", "run echo first-run >/dev/tty", "--wait").OK()
			for range 2 {
				w.Spawn("restart", "lab").OK("idle")
				testbed.Equal(t, "server, session and pane", where(), before)
			}
			testbed.Omits(t, w.Spawn("read", "lab").OK().Stdout, "first-run", "Pane is dead")
			w.Spawn("send", "lab", "exit 3")
			awaitNoSessions(w)
			testbed.Equal(t, "status", w.Status("lab").Summary(), "exited with code 3")
		})
	}
}

func TestRestartOfAnAgentUnderAPersonsShellStaysInTheirSession(t *testing.T) {
	w := world(t)
	launchInPlace(w, "mine", "lab", "", "; exec sh")
	shell := w.Tmux("list-panes", "-a", "-F", "#{pane_pid} #{remain-on-exit}")
	w.Spawn("restart", "lab").OK("idle")
	testbed.Equal(t, "sessions", w.Sessions(), []string{"mine"})
	w.Spawn("stop", "lab").OK()
	testbed.Equal(t, "the person's pane", w.Tmux("list-panes", "-a", "-F", "#{pane_pid} #{remain-on-exit}"), shell)
}

func TestAViewerStaysAttachedThroughARestart(t *testing.T) {
	w := world(t)
	w.Launch("lab", "-p", "standin")
	terminal := w.Terminal("spawn", "attach", "lab")
	terminal.Expect("ready>")
	w.Spawn("restart", "lab").OK()
	terminal.Type("still here")
	terminal.Expect("ready> still here")
}
