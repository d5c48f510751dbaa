//go:build unix

package acceptance

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

func TestFailureAtStartIsReportedAndSpoilsNothing(t *testing.T) {
	w := world(t)
	failure := w.With("STANDIN_FIRST=exit 7").Spawn("--json", "-n", "lab", "-p", "standin", "--", "--bad-flag").Exits(1).Failure()
	testbed.Equal(t, "exit code", *failure.ExitCode, 7)
	testbed.Contains(t, failure.Message, "exited with code 7", "standin leaves with 7")
	w.Spawn("read", "lab").OK("standin leaves with 7")
	awaitNoSessions(w)
	good := w.In("other").Launch("lab", "-p", "grok", "--model", "good")
	testbed.Omits(t, w.Report(good.PID).Line(), "--bad-flag")

	w.Spawn("stop", "lab").OK()
	w.With("STANDIN_FIRST=exit 7").Spawn("lab", "--fresh", "--model", "bad").Exits(1)
	again := w.Launch("lab")
	testbed.Contains(t, w.Report(again.PID).Line(), "-m good")
	testbed.Equal(t, "conversation", again.Conversation, good.Conversation)

	w.With("STANDIN_FIRST=exit 7").Spawn("restart", "lab", "--fresh", "--model", "bad").Exits(1)
	w.Spawn("restart", "lab").OK()
	testbed.Contains(t, w.Report(w.Status("lab").PID).Line(), "-m good", good.Conversation)
}

func TestUnrunnableProgramsAreNamed(t *testing.T) {
	w := world(t)
	testbed.Must(t, os.Remove(w.Path("bin", "codex")))
	w.Spawn("-n", "lab", "-p", "codex").Exits(127, "npm install -g @openai/codex")
	w.Spawn("-n", "lab", "-p", "shell", "--", "nothing").Exits(127, "nothing is not installed")
	w.Spawn("-n", "lab", "-p", "shell", "--", w.Write("script", "#!/no/such/interpreter\n")).Exits(1, "cannot run", "script")
	w.Launch("lab", "-p", "standin")
	w.With("PATH=.:"+w.Path("empty")).Spawn("-n", "other").Exits(127, "--provider shell")
}

func TestEveryQuickExitKeepsItsCodeAndClosesItsPane(t *testing.T) {
	w := world(t)
	w.Tmux("new-session", "-d", "-s", "keep")
	for i := range 25 {
		name := fmt.Sprint("quick", i)
		w.Spawn("-n", name, "-p", "shell", "--", "sh", "-c", "exit 9").Exits(1, "exited with code 9")
		// With nobody watching, the pane's own hook must do the same.
		w.Spawn("--no-wait", "-n", name+"-alone", "-p", "shell", "--", "sh", "-c", "sleep 0.02; exit 8").OK()
		testbed.Eventually(t, "the pane to close", func() bool { return len(w.Sessions()) == 1 })
		testbed.Equal(t, "exit code", *w.Status(name + "-alone").ExitCode, 8)
	}
	w.Spawn("-n", "clean", "-p", "shell", "--", "sh", "-c", "exit 0").OK("exited with code 0")
	w.Kill(w.Launch("killed", "-p", "standin").PID)
	testbed.Equal(t, "code for SIGKILL", *w.AwaitState("killed", membrane.Exited).ExitCode, 137)
}

func TestSomeoneElsesSessionIsLeftAlone(t *testing.T) {
	w := world(t)
	pid := w.Tmux("new-session", "-d", "-s", "lab", "-P", "-F", "#{pane_pid}")
	w.Spawn("-n", "lab", "-p", "standin").Exits(1, "not spawn's")
	w.With("SPAWN_STATE_DIR="+w.Path("theirs")).Launch("theirs", "-p", "standin")
	w.Spawn("-n", "theirs", "-p", "standin").Exits(1, "not spawn's")
	testbed.Equal(t, "its pane", w.Tmux("list-panes", "-s", "-t", "=lab:", "-F", "#{pane_pid}"), pid)
	testbed.Equal(t, "records", len(w.List()), 0)
}

func TestTwentyLaunchesOfOneNameStartOneAgent(t *testing.T) {
	w := world(t)
	for _, r := range together(w, 20, func(int) []string { return []string{"-n", "lab", "-p", "standin"} }) {
		r.OK()
	}
	w.Report(w.Status("lab").PID)
	testbed.Equal(t, "agents started", started(w), 1)
}

func TestTwentyNamesOnAColdServerStartTwenty(t *testing.T) {
	w := world(t)
	for _, r := range together(w, 20, func(i int) []string { return []string{"-n", fmt.Sprint("lab", i), "-p", "standin"} }) {
		r.OK()
	}
	testbed.Equal(t, "sessions", len(w.Sessions()), 20)
	testbed.Eventually(t, "20 agents", func() bool { return started(w) == 20 })
}

func TestKilledLauncherBlocksNothing(t *testing.T) {
	w := world(t)
	began := time.Now()
	w.Spawn("--no-wait", "-n", "timing", "-p", "standin").OK()
	whole := time.Since(began)
	const points = 40
	for i := range points {
		name := fmt.Sprint("lab", i)
		launcher := w.Command("spawn", "--no-wait", "-n", name, "-p", "standin")
		testbed.Must(t, launcher.Start())
		time.Sleep(whole * time.Duration(i) / points) // the point at which it dies
		_ = errors.Join(launcher.Process.Kill(), launcher.Wait())
		w.Spawn("-n", name, "-p", "standin").OK()
		w.Report(w.AwaitState(name, membrane.Idle).PID)
	}
	testbed.Eventually(t, "one agent a name", func() bool { return started(w) == points+1 })
}

func TestLaunchRacingAnExitingServer(t *testing.T) {
	w := world(t)
	for i := range 30 {
		w.Spawn("--no-wait", "-n", fmt.Sprint("lab", i), "-p", "standin").OK()
		w.Tmux("kill-server")
	}
}

func TestHostileTmuxConfig(t *testing.T) {
	w := world(t).With("LANG")
	w.Write(filepath.Join(w.Home, ".tmux.conf"), `set -g destroy-unattached on
set -s exit-unattached on
set -g base-index 1
set -g pane-base-index 1
set -g default-command "exit 1"
set -g remain-on-exit off
set -gq allow-set-title off
set -g synchronize-panes on
set-environment -g FROM_CONF stale
set-hook -g after-new-session 'split-window "sleep 600"'
set-hook -g pane-died respawn-pane
set -g no-such-option on
`)
	w.Spawn("-n", "lab", "-p", "codex").OK("exit-unattached")
	status := w.AwaitState("lab", membrane.Idle)
	testbed.Equal(t, "a variable from the config", w.Report(status.PID).Env["FROM_CONF"], "")
	w.Spawn("send", "lab", "naïve ☃").OK("submitted")
	testbed.Equal(t, "prompts", w.Prompts(status.PID), []string{"naïve ☃"})
	w.Spawn("send", "lab", "exit 5", "--timeout", "1m")
	testbed.Equal(t, "exit code", *w.AwaitState("lab", membrane.Exited).ExitCode, 5)
}

func TestMissingSocketFolderIsAnError(t *testing.T) {
	w := world(t)
	w.With("TMUX="+w.Path("gone", "socket")+",1,0").Spawn("-d", "-n", "lab", "-p", "standin").Exits(1, "gone")
	testbed.Equal(t, "records", len(w.List()), 0)
}

func TestExitCodeIsKeptWhenSpawnsBinaryHasGone(t *testing.T) {
	w := world(t)
	temporary := w.Write(w.Path("go-run", "spawn"), w.Read(w.Path("bin", "spawn")))
	w.Run(temporary, "-n", "lab", "-p", "standin").OK()
	testbed.Must(t, os.Remove(temporary))
	w.Tmux("send-keys", "-t", "=lab:", "exit 3", "Enter")
	awaitNoSessions(w)
	testbed.Equal(t, "status", w.Status("lab").Summary(), "exited with code 3")
}
