//go:build unix

package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

func TestNamedLaunchMakesOneSessionWhosePaneIsTheAgent(t *testing.T) {
	eachProvider(t, func(t *testing.T, w *testbed.World, args ...string) {
		status := w.Launch("lab", args...)
		testbed.Equal(t, "sessions", w.Sessions(), []string{"lab"})
		testbed.Equal(t, "the pane's process", w.Number(w.Tmux("display-message", "-p", "-t", "=lab:", "#{pane_pid}")), status.PID)
		testbed.Equal(t, "SPAWN_NAME", w.Report(status.PID).Env["SPAWN_NAME"], "lab")
		w.Spawn("--name", "lab").OK("already running")
		testbed.Equal(t, "agents started", started(w), 1)
	})
}

func TestUnnamedLaunchBecomesTheAgent(t *testing.T) {
	eachProvider(t, func(t *testing.T, w *testbed.World, args ...string) {
		r := w.With("STANDIN_FIRST=exit 42").Spawn(args...).Exits(42)
		testbed.Equal(t, "folder", w.Report(r.PID).Dir, w.Dir)
		testbed.Equal(t, "sessions", len(w.Sessions()), 0)
		testbed.Equal(t, "records", len(w.List()), 0)
	})
}

func TestInsideTmuxThereIsNoSecondSession(t *testing.T) {
	eachProvider(t, func(t *testing.T, w *testbed.World, args ...string) {
		w.Tmux("new-session", "-d", "-s", "lab", "exec spawn --name lab "+strings.Join(args, " "))
		pane := w.Number(w.Tmux("display-message", "-p", "-t", "=lab:", "#{pane_pid}"))
		w.Report(pane)
		testbed.Equal(t, "pid on record", w.Status("lab").PID, pane)
		testbed.Equal(t, "sessions", w.Sessions(), []string{"lab"})
		w.Spawn("send", "lab", "hello").OK()
		testbed.Eventually(t, "the prompt", func() bool { return len(w.Prompts(pane)) == 1 })
		w.Spawn("--name", "lab").OK("already running")
	})
}

func TestTerminalAttachesAndDetachingLeavesTheAgent(t *testing.T) {
	eachProvider(t, func(t *testing.T, w *testbed.World, args ...string) {
		terminal := w.Terminal("spawn", append([]string{"--name", "lab"}, args...)...)
		terminal.Expect("[lab]")
		terminal.Detach(w)
		terminal.Wait().OK("detached")
		testbed.Equal(t, "alive", testbed.Alive(w.Status("lab").PID), true)
	})
}

func TestAttachedUserIsBackAtTheirShellWithTheOutputOfAFailure(t *testing.T) {
	w := world(t)
	w.Write(filepath.Join(w.Home, ".tmux.conf"), "set -g detach-on-destroy off\n")
	w.Tmux("new-session", "-d", "-s", "other")
	for code, want := range map[string]int{"0": 0, "9": 1} {
		terminal := w.Terminal("spawn", "--name", "lab", "-p", "standin")
		terminal.Expect("ready>")
		terminal.Type("exit " + code + "\r")
		if r := terminal.Wait().Exits(want); want != 0 {
			r.Exits(want, "exited with code 9", "standin leaves with 9")
		}
	}
}

func TestLoopBreakerMentionsDetachAndStopSparesThePane(t *testing.T) {
	w := world(t)
	w.Tmux("new-session", "-d", "-s", "mine", "spawn --name lab -p standin 2>note; echo back >after; exec sh")
	testbed.Contains(t, w.Await("note"), "--detach")
	w.AwaitState("lab", membrane.Idle)
	w.Spawn("stop", "lab").OK("stopped")
	w.Await("after")
	testbed.Equal(t, "sessions", w.Sessions(), []string{"mine"})
}

func TestDetachFromInsideTmuxMakesASessionAndAttachSwitches(t *testing.T) {
	w := world(t)
	terminal := w.Terminal("tmux", "new-session", "-s", "mine", "spawn -d --name lab -p standin && spawn attach lab; exec sh")
	terminal.Expect("[lab]", "ready>")
	testbed.Equal(t, "sessions", w.Sessions(), []string{"lab", "mine"})

	w.Launch("other", "-p", "standin")
	w.Tmux("new-session", "-d", "spawn other; a=$?; spawn attach other; echo $a $? >codes")
	testbed.Equal(t, "exit codes in a session that nobody watches", w.Await("codes"), "0 2\n")
	testbed.Equal(t, "the person's session", w.Tmux("list-clients", "-F", "#{session_name}"), "lab")
}

func TestWithoutTmuxANamedAgentRunsInPlaceOnRecord(t *testing.T) {
	w := world(t)
	testbed.Must(t, os.Remove(w.Path("bin", "tmux")))
	w.Spawn("-d", "--name", "lab", "-p", "standin").Exits(1, "tmux is not installed")
	terminal := w.Terminal("spawn", "--name", "lab", "-p", "standin")
	terminal.Expect("ready>")
	testbed.Contains(t, terminal.Raw(), "tmux is not installed")
	w.Spawn("--name", "lab").OK("already running")
	w.Spawn("send", "lab", "hello").Exits(1, "outside tmux")
	terminal.Type("exit 6\r")
	terminal.Wait().Exits(6)
	testbed.Equal(t, "state", w.Status("lab").State, membrane.Exited)
}

func TestFlagsStandAnywhereAndNothingAfterTheDashesIsSpawns(t *testing.T) {
	w := world(t)
	w.Write(w.Config("cells", "lab.yaml"), "provider: standin\n")
	w.Write("a-file", "")
	before := w.Files(w.Home)
	w.Spawn("lab", "--dry-run").OK("route", "tmux")
	testbed.Equal(t, "files after a dry run", w.Files(w.Home), before)
	testbed.Equal(t, "agents started", started(w), 0)
	w.Spawn("-p", "shell", "--", "ls").OK("a-file")
	w.Spawn("--json", "ls").OK("[]")
	w.Spawn("--version").OK("spawn version")
	w.Spawn("help", "send").OK("spawn send NAME")
}

func TestBadUsageIsExit2WithTheNextStep(t *testing.T) {
	w := world(t)
	w.Write(w.Config("cells", "reviewer.yaml"), "provider: standin\n")
	for _, c := range []struct{ args, says string }{
		{"", "USAGE"},
		{"reveiwer", "did you mean reviewer?"},
		{"stpo lab", "did you mean stop?"},
		{"claude", "did you mean --provider claude?"},
		{"--name a.b", "not a name"},
		{"--name=", "empty value"},
		{"--name", "needs a value"},
		{"--name " + strings.Repeat("x", 65), "not a name"},
		{"--name lab -C nowhere", "does not exist"},
		{"--name lab -p clade", "did you mean claude?"},
		{"--name lab --modle x", "did you mean --model?"},
		{"--name lab --mode maybe", "neither ask nor no-ask"},
		{"--name lab --model=--yolo", "as a flag"},
		{"--name lab -p shell --model x", "takes no model"},
		{"--name lab -p shell --prompt x", "takes no first prompt"},
		{"--name lab -p claude -- --continue", "--fresh"},
		{"-p standin --detach", "needs a name"},
		{"--cell missing.yaml", "no such file"},
		{"send lab", "usage: spawn send"},
		{"wait lab --timeout soon", "length of time"},
		{"wait lab --for done", "not a state"},
		{"ls --name x", "no flag --name"},
		{"service", "usage: spawn service"},
	} {
		w.Spawn(strings.Fields(c.args)...).Exits(2, c.says)
	}
	testbed.Equal(t, "reason", w.Spawn("--nope", "--json").Exits(2).Failure().Reason, fault.Usage)
	w.With("SPAWN_STATE_DIR=state").Spawn("-n", "lab").Exits(2, "make it absolute")
	w.With("HOME=").Spawn("-n", "lab").Exits(2, "set HOME")
	testbed.Equal(t, "records", len(w.List()), 0)
}

func TestCompletionInEachShell(t *testing.T) {
	w := world(t)
	w.Launch("quest", "-p", "standin")
	for words, want := range map[string]string{
		"se": "send\nservice\n", "send q": "quest\n", "--provider co": "codex\ncopilot\n", "answer quest ": "no\nyes\n", "wait quest --f": "--for\n",
	} {
		testbed.Equal(t, words, w.Spawn(append([]string{"_complete"}, strings.Split(words, " ")...)...).OK().Stdout, want)
	}
	for name, script := range map[string]string{
		"bash": `source <(spawn completion bash); COMP_WORDS=(spawn stop qu); COMP_CWORD=2; _spawn; echo "${COMPREPLY[@]}"`,
		"zsh":  `compdef() { :; }; compadd() { print -l ${(P)2}; }; source <(spawn completion zsh); words=(spawn stop qu); CURRENT=3; _spawn`,
		"fish": `spawn completion fish | source; complete -C 'spawn stop qu'`,
	} {
		t.Run(name, func(t *testing.T) {
			testbed.Contains(t, w.Run(testbed.Need(t, name), "-c", script).Stdout, "quest")
		})
	}
}
