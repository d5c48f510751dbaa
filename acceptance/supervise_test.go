//go:build unix

package acceptance

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/tmuxlaunch"
)

func TestStatesAndWait(t *testing.T) {
	w := world(t)
	w.Launch("lab", "-p", "standin")
	w.Spawn("wait", "lab").OK("idle")
	w.Spawn("wait", "lab", "--for", "working", "--timeout", "100ms").Exits(124, "lab is idle")
	w.Spawn("send", "lab", "run while ! ls go; do sleep 0.01; done").OK("submitted")
	w.Spawn("wait", "lab", "--timeout", "0.1").Exits(124, "lab is working")
	w.Spawn("send", "lab", "too early", "--timeout", "100ms").Exits(124, "nothing was typed")
	w.Write("go", "")
	w.Spawn("send", "lab", "ask Delete it all?").OK()
	w.Spawn("wait", "lab").Exits(3, "Delete it all?")
	w.Spawn("ls").OK("BLOCKED", "Delete it all?")
	w.Spawn("answer", "lab", "no").OK("Delete it all?")
	w.Spawn("wait", "lab").OK()
	w.Tmux("send-keys", "-t", "=lab:", "show something new", "Enter")
	w.AwaitState("lab", membrane.Unknown)
	w.Spawn("send", "lab", "hello").Exits(1, "--force")
	w.Spawn("send", "lab", "hello", "--force").OK("typed")
	w.AwaitState("lab", membrane.Idle)
	w.Tmux("send-keys", "-t", "=lab:", "exit 3", "Enter")
	w.Spawn("wait", "lab", "--for", "blocked").Exits(4, "exited with code 3")
	w.Spawn("wait", "lab", "--for", "exited").OK()
	w.Spawn("send", "lab", "hello").Exits(4)
	w.Spawn("wait", "nobody").Exits(4)
}

func TestLaunchReturnsOnReadiness(t *testing.T) {
	w := world(t)
	w.With("STANDIN_FIRST=ask Trust this folder?").Spawn("-n", "asks", "-p", "standin").Exits(3, "Trust this folder?")
	testbed.Equal(t, "it stays up", w.Status("asks").State, membrane.Blocked)
	w.With("STANDIN_FIRST=show loading").Spawn("-n", "slow", "-p", "standin").OK("starting", "spawn wait slow")
}

func TestNothingIsTypedAtADialogOrOverADraft(t *testing.T) {
	w := world(t)
	pid := w.Launch("lab", "-p", "standin").PID
	w.Spawn("send", "lab", "ask Proceed?").OK()
	w.Spawn("send", "lab", "yes please", "--force").Exits(3, "Proceed?")
	testbed.Equal(t, "keys at the dialog", w.Answers(pid), "")
	w.Spawn("answer", "lab", "no").OK()

	w.AwaitState("lab", membrane.Idle)
	w.Tmux("send-keys", "-t", "=lab:", "half a thought")
	testbed.Eventually(t, "the draft", func() bool { return strings.Contains(w.Spawn("read", "lab").Stdout, "half a thought") })
	w.Spawn("send", "lab", "hello", "--force").Exits(1, "half a thought")
	w.Spawn("read", "lab").OK("ready> half a thought")
	testbed.Equal(t, "prompts", w.Prompts(pid), []string{"ask Proceed?"})
}

func TestDialogThatOpensUnderThePasteGetsNoEnter(t *testing.T) {
	w := world(t)
	w.Provide("stty", "dd")
	w.Write(w.Path("bin", "sudden"), "#!/bin/sh\nstty raw -echo; printf 'ready>'; dd bs=1 count=1 >/dev/null 2>&1\nprintf '\\r\\n[dialog] Proceed?'; cat >keys\n")
	w.Write(w.Config("membranes", "sudden.yaml"), strings.Replace(testbed.Manifest, "binary: standin", "binary: sudden", 1))
	w.Launch("lab", "-p", "sudden")
	w.Spawn("send", "lab", "hello").Exits(3, "Enter was not pressed")
	w.Tmux("send-keys", "-t", "=lab:", "C-j")
	testbed.Equal(t, "keys after the first", w.Await("keys"), "ello\n")
}

func TestTextStaysText(t *testing.T) {
	w := world(t)
	pid := w.Launch("lab", "-p", "standin").PID
	large := strings.Repeat("é line\n", 1<<20/8-1) + "end"
	var want []string
	for _, c := range [][2]string{
		{"!rm -rf", " !rm -rf"}, {"see @file", "see @file "}, {`path\`, `path\ `}, {"a\x1b[201~\x03b\r\nc\n", "a␛[201~␃b\nc"},
		{"#(x) $(y); ", " #(x) $(y); "}, {large, large},
	} {
		w.Feeding(c[0]).Spawn("send", "lab", "-").OK()
		want = append(want, c[1])
	}
	w.Spawn("send", "lab", " /clear").Exits(2, "--command")
	w.Spawn("send", "lab", "/clear", "--command").OK()
	w.Spawn("send", "lab", "--", "--wait").OK()
	w.Spawn("send", "lab", " \n").Exits(2, "no text")
	w.Spawn("send", "lab", "\xff").Exits(2, "UTF-8")
	w.Feeding(large+large).Spawn("send", "lab", "-").Exits(2, "1 MB")
	w.Spawn("wait", "lab").OK()
	testbed.Equal(t, "prompts", w.Prompts(pid), append(want, "/clear", " --wait"))
}

func TestConcurrentSendsDoNotInterleave(t *testing.T) {
	w := world(t)
	pid := w.Launch("lab", "-p", "standin").PID
	text := func(i int) string { return strings.Repeat(strconv.Itoa(i), 5000) }
	var want []string
	for i, r := range together(w, 6, func(i int) []string { return []string{"send", "lab", text(i)} }) {
		r.OK()
		want = append(want, text(i))
	}
	w.Spawn("wait", "lab").OK()
	testbed.Equal(t, "prompts", slices.Sorted(slices.Values(w.Prompts(pid))), want)
}

func TestShellTakesTextAsTyped(t *testing.T) {
	w := world(t)
	w.Spawn("-n", "demo", "-p", "shell").OK("demo is running")
	w.Spawn("send", "demo", "/bin/sh -c 'echo $((6*7))' >answer").OK("typed")
	testbed.Equal(t, "answer", w.Await("answer"), "42\n")
	w.Spawn("send", "demo", "x", "--wait").Exits(2, "no state rules")
	w.Spawn("wait", "demo", "--timeout", "50ms").Exits(124, "never idle")
	w.Spawn("read", "demo", "--reply").Exits(2, "transcripts")
	w.Spawn("send", "demo", `i=0; while [ $i -lt 200 ]; do i=$((i+1)); echo line $i; done; sleep 0.1; exit 4`).OK()
	w.Spawn("wait", "demo", "--for", "exited").OK()
	w.Spawn("read", "demo").OK("line 1\n", "line 200")
}

func TestEveryCommandReachesItsOwnPane(t *testing.T) {
	w := world(t)
	two := w.Launch("quest-two", "-p", "standin").PID
	w.Spawn("send", "quest", "hello").Exits(4)
	one := w.Launch("quest", "-p", "standin").PID
	pane := w.Tmux("display-message", "-p", "-t", "=quest:", "#{pane_id}")
	split := w.Number(w.Tmux("split-window", "-t", pane, "-P", "-F", "#{pane_pid}", "env", "STANDIN_DIR="+w.Path("reports"), "standin"))
	w.Report(split)
	for _, disturb := range [][]string{
		{"rename-window", "-t", "=quest-two:", "quest"},
		{"copy-mode", "-t", pane},
		{"set-option", "-w", "-t", pane, "synchronize-panes", "on"},
		{"rename-session", "-t", "=quest", "renamed"},
	} {
		w.Tmux(disturb...)
		w.Spawn("send", "quest", disturb[0]).OK("submitted")
		w.Spawn("wait", "quest").OK()
	}
	testbed.Equal(t, "its prompts", w.Prompts(one), []string{"rename-window", "copy-mode", "set-option", "rename-session"})
	testbed.Equal(t, "the user's option", w.Tmux("display-message", "-p", "-t", pane, "#{pane_synchronized}"), "1")
	w.Tmux("select-pane", "-d", "-t", pane)
	w.Spawn("send", "quest", "dropped").Exits(1, "turned off")

	w.Tmux("rename-session", "-t", "=renamed", "quest")
	w.Spawn("restart", "quest").OK("idle")
	w.Spawn("stop", "quest").OK()
	testbed.Equal(t, "others alive", testbed.Alive(two) && testbed.Alive(split), true)
	testbed.Equal(t, "others' prompts", len(w.Prompts(two))+len(w.Prompts(split)), 0)
}

func TestDeadPaneIsNeverPastedInto(t *testing.T) {
	w := world(t)
	w.Tmux("new-session", "-d", "-s", "keep")
	pid := w.Launch("lab", "-p", "standin").PID
	r, err := record.Store{Dir: w.State()}.Load("lab")
	testbed.Must(t, err)
	w.Tmux("set-hook", "-p", "-t", r.Run.Pane.ID, "pane-died", "")
	w.Kill(pid)
	testbed.Eventually(t, "the dead pane", func() bool { return w.Tmux("display-message", "-p", "-t", r.Run.Pane.ID, "#{pane_dead}") == "1" })
	testbed.Equal(t, "a paste that comes too late", errors.Is(tmuxlaunch.Client{Env: w.Environ()}.Paste(t.Context(), *r.Run.Pane, "x"), tmuxlaunch.ErrPaneGone), true)
	w.Spawn("send", "lab", "hello").Exits(4)
	testbed.Equal(t, "sessions", w.Sessions(), []string{"keep"})
}

func TestNewServerThatReusesPaneIdAndPidIsNotTheAgent(t *testing.T) {
	w := world(t)
	old := w.Launch("lab", "-p", "standin").PID
	server := w.Tmux("display-message", "-p", "#{pid}")
	w.KillServer()
	testbed.Eventually(t, "the hang-up", func() bool { return !testbed.Alive(old) })
	stranger := w.Tmux("new-session", "-d", "-s", "lab", "-P", "-F", "#{pane_pid}", "env", "standin")
	w.Report(w.Number(stranger))
	// As if the system had handed out the same pids again.
	file := filepath.Join(w.State(), "agents", "lab", "record.json")
	w.Write(file, strings.NewReplacer(fmt.Sprintf(`"pid":%d`, old), `"pid":`+stranger, `"pid":`+server, `"pid":`+w.Tmux("display-message", "-p", "#{pid}")).Replace(w.Read(file)))

	testbed.Equal(t, "state", w.Status("lab").State, membrane.Lost)
	for _, command := range [][]string{{"send", "lab", "hi"}, {"read", "lab"}, {"attach", "lab"}, {"answer", "lab", "no"}} {
		w.Spawn(command...).Exits(4)
	}
	w.Spawn("restore").OK("lab is idle")
	w.Spawn("stop", "lab").OK()
	testbed.Equal(t, "the stranger lives", testbed.Alive(w.Number(stranger)), true)
	testbed.Equal(t, "its prompts", len(w.Prompts(w.Number(stranger))), 0)
}

func TestDamagedRecordIsReportedByName(t *testing.T) {
	w := world(t)
	for name, content := range map[string]string{"cut": `{"version":1,"na`, "empty": "", "hollow": "{}", "future": `{"version":99}`} {
		w.Write(filepath.Join(w.State(), "agents", name, "record.json"), content)
	}
	w.Launch("lab", "-p", "standin")
	w.Spawn("ls").OK("record of cut", "record of empty", "record of hollow", "newer spawn", "idle")
	w.Spawn("-n", "cut", "-p", "standin").Exits(1, "spawn rm cut")
	w.Spawn("doctor").Exits(1, "record cut")
	w.Spawn("rm", "cut").OK()
	w.Launch("cut", "-p", "standin")
}

func TestTerminalEscapesInAnAgentsTextAreNotPrinted(t *testing.T) {
	w := world(t).In("evil\x1b]0;x\a\u009b31m")
	w.Launch("lab", "-p", "standin")
	testbed.Omits(t, w.Spawn("ls").OK().Stdout+w.Spawn("ls", "--json").OK().Stdout, "\x1b", "\a", "\u009b")
	testbed.Equal(t, "the folder in JSON", w.Status("lab").Dir, w.Dir)
	w.Spawn("send", "lab", "ask Go?").OK()
	testbed.Contains(t, w.Person("ls").OK().Stdout, "\x1b[1;33mlab")
	testbed.Omits(t, w.With("NO_COLOR=1").Person("ls").OK().Stdout, "\x1b")
}

func TestWatchStreamsEachChange(t *testing.T) {
	w := world(t)
	w.Launch("lab", "-p", "standin")
	watch := w.Command("spawn", "ls", "--watch", "--json")
	out, err := watch.StdoutPipe()
	testbed.Must(t, errors.Join(err, watch.Start()))
	defer func() { _ = errors.Join(watch.Process.Kill(), watch.Wait()) }()
	lines := bufio.NewScanner(out)
	expect := func(state membrane.State) {
		t.Helper()
		var status agent.Status
		lines.Scan()
		testbed.Must(t, json.Unmarshal(lines.Bytes(), &status))
		testbed.Equal(t, "next line", status.State, state)
	}
	expect(membrane.Idle)
	w.Spawn("send", "lab", "ask Go?").OK()
	expect(membrane.Blocked)
	w.Spawn("stop", "lab").OK()
	expect(membrane.Stopped)
}

func TestListNoticesAChangeAfterAQuietSpell(t *testing.T) {
	w := world(t)
	w.Launch("lab", "-p", "standin")
	rested := func() {
		t.Helper()
		testbed.Eventually(t, "a list to note that it is quiet", func() bool {
			return w.List()[0].State == membrane.Idle && strings.Contains(w.Read(filepath.Join(w.State(), "idle.json")), "quiet")
		})
	}
	rested()
	w.Write(w.Config("membranes", "standin.yaml"), strings.Replace(testbed.Manifest, "state: idle", "state: working", 1))
	testbed.Equal(t, "under other rules", w.List()[0].State, membrane.Working)
	w.Write(w.Config("membranes", "standin.yaml"), testbed.Manifest)
	rested()
	w.Spawn("send", "lab", "ask Go?").OK()
	testbed.Equal(t, "after output", w.List()[0].State, membrane.Blocked)
}

func TestTimeoutAfterThePasteSaysWhereTheTextIs(t *testing.T) {
	w := world(t)
	w.Provide("stty")
	w.Write(w.Path("bin", "deaf"), "#!/bin/sh\nstty -echo; printf 'ready>'; sleep 600\n")
	w.Write(w.Config("membranes", "deaf.yaml"), strings.Replace(testbed.Manifest, "binary: standin", "binary: deaf", 1))
	w.Launch("lab", "-p", "deaf")
	w.Spawn("send", "lab", "hello", "--timeout", "1s").Exits(124, "Enter was not pressed")
}
