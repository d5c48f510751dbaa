//go:build unix

package acceptance

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

// asAgent has a stand-in run a command as a tool call, and returns its exit code and output.
func asAgent(w *testbed.World, name, command string) (int, string) {
	w.TB.Helper()
	_ = os.Remove(filepath.Join(w.Dir, "code"))
	w.Write("tool", command+" >output 2>&1\necho $? >code\n")
	w.Spawn("send", name, "run sh tool").OK()
	return w.Number(w.Await("code")), w.Read("output")
}

func expectAgent(w *testbed.World, name, command string, want int) {
	w.TB.Helper()
	if code, output := asAgent(w, name, command); code != want {
		w.TB.Fatalf("%s, run by %s: exit code %d, want %d\n%s", command, name, code, want, output)
	}
}

const noAsk = "spawn -d -p standin --mode no-ask -n "

func TestNoAskNeedsAPerson(t *testing.T) {
	w := world(t)
	args := []string{"-d", "-n", "lab", "-p", "standin", "--mode", "no-ask"}
	host, _ := os.Hostname()
	refusal := w.Spawn(append(args, "--json")...).Exits(5).Failure()
	testbed.Equal(t, "refusal", *refusal.Refusal, fault.Refusal{Host: host, Mode: "no-ask"})
	testbed.Contains(t, refusal.Message, host, "spawn --detach --name=lab --provider=standin --mode=no-ask")
	testbed.Equal(t, "a dry run allows it", dryRun(w, args...).Allowed, false)
	w.Spawn("-p", "standin", "--", "--yolo").Exits(5)
	w.Spawn("-p", "shell", "--", "env", "claude", "--dangerously-skip-permissions").Exits(5)
	w.With("CLAUDECODE=1").Person(args...).Exits(5, "CLAUDECODE")
	w.Write(w.Config("config.yaml"), "mode: no-ask\n")
	w.Spawn("-n", "lab", "-p", "standin").Exits(5)
	testbed.Equal(t, "agents started", started(w), 0)

	w.Person(args...).OK()
	testbed.Contains(t, w.Report(w.Status("lab").PID).Line(), "--yolo")
	w.Spawn("ls").OK("no-ask")
}

func TestATerminalFromTmuxIsAPersonsOnlyWhileAttached(t *testing.T) {
	w := world(t)
	w.Tmux("new-session", "-d", "-s", "keep")
	for i, prefix := range []string{"", "env -u TMUX -u TMUX_PANE "} {
		w.Tmux("new-session", "-d", fmt.Sprintf("%s%slab; echo $? >detached%d", prefix, noAsk, i))
		testbed.Equal(t, "with nobody attached", w.Await(fmt.Sprint("detached", i)), "5\n")
	}
	terminal := w.Terminal("spawn", "-n", "desk", "-p", "shell")
	terminal.Expect("[desk]")
	desk := w.Tmux("display-message", "-p", "-t", "=desk:", "#{pane_id}")
	w.Tmux("new-session", "-d", "TMUX_PANE="+desk+" "+noAsk+"lab; echo $? >borrowed")
	testbed.Equal(t, "claiming an attached pane", w.Await("borrowed"), "5\n")
	terminal.Type(noAsk + "lab; echo $? >attached\r")
	testbed.Equal(t, "attached, in a shell of spawn's", w.Await("attached"), "0\n")
}

func TestAnAgentThatAsksCannotPassForAPersonOrAnother(t *testing.T) {
	w := world(t)
	w.Provide("script")
	w.Person("-d", "-n", "trusted", "-p", "standin", "--mode", "no-ask").OK()
	w.Launch("lab", "-p", "standin")
	w.Terminal("spawn", "attach", "lab").Expect("ready>")
	bare := fmt.Sprintf("env -i PATH=%s HOME=%s TMUX_TMPDIR=%s ", w.Env["PATH"], w.Home, w.Root)
	onPty := func(command string) string {
		if runtime.GOOS == "darwin" {
			return "script -q /dev/null " + command
		}
		return "script -qec '" + command + "' /dev/null"
	}
	for _, command := range []string{noAsk + "x", onPty(noAsk + "x"), bare + onPty(noAsk+"x"), "SPAWN_NAME=trusted " + noAsk + "x", onPty("spawn answer trusted yes")} {
		expectAgent(w, "lab", command, 5)
	}
	expectAgent(w, "lab", "spawn -n helper -p standin", 0)
	testbed.Contains(t, w.Report(w.Status("helper").PID).Line(), "--ask")
	w.Spawn("restart", "helper").OK()
	testbed.Equal(t, "after a restart", w.Status("helper").Mode, membrane.Ask)

	byHand := w.With("STANDIN_FIRST=run " + onPty(noAsk+"x") + "; echo $? >unrecorded")
	byHand.Terminal("claude")
	testbed.Equal(t, "under an agent that spawn did not start", w.Await("unrecorded"), "5\n")
}

func TestNoAskIsInheritedOnlyInKindAndOnlyWhileItHolds(t *testing.T) {
	w := world(t)
	w.Provide("grep")
	w.Person("-d", "-n", "full", "-p", "standin", "--mode", "no-ask").OK()
	w.Person("-d", "-n", "narrow", "-p", "standin", "--", "--allow", "read").OK()
	w.Launch("asking", "-p", "standin")
	expectAgent(w, "full", noAsk+"child", 0)
	expectAgent(w, "child", noAsk+"grandchild", 0)
	expectAgent(w, "full", "spawn -n plain -p standin", 0)
	testbed.Equal(t, "a child that named no mode", w.Status("plain").Mode, "")
	expectAgent(w, "full", "spawn -n other -p grok --mode no-ask", 5)
	expectAgent(w, "full", "spawn restart asking --mode no-ask", 5)
	expectAgent(w, "narrow", "spawn -n same -p standin -- --allow read", 0)
	expectAgent(w, "narrow", "spawn -n wider -p standin -- --allow read write", 5)
	expectAgent(w, "narrow", noAsk+"wider", 5)
	expectAgent(w, "full", "echo asking again >/dev/tty; until spawn read full | grep again; do :; done; "+noAsk+"late", 5)
}

func TestApprovedCellRunsAsItIs(t *testing.T) {
	w := world(t)
	const content = "provider: standin\nmode: no-ask\nstarter_prompt_path: brief.md\nenv: {LD_PRELOAD: '', API_KEY: hunter2}\n"
	brief, path := w.Write(w.Config("cells", "brief.md"), "be careful"), w.Write(w.Config("cells", "lab.yaml"), content)
	allowed := func(flags ...string) bool { return dryRun(w, append([]string{"lab"}, flags...)...).Allowed }
	testbed.Equal(t, "cell", w.Spawn("lab", "--json").Exits(5, "spawn approve "+path).Failure().Cell, path)
	w.Feeding("y\n").Spawn("approve", "lab").Exits(5)
	terminal := w.Terminal("spawn", "approve", "lab")
	terminal.Expect("be careful", "mode no-ask", "LD_PRELOAD", "[y/N]")
	testbed.Omits(t, terminal.Raw(), "hunter2")
	terminal.Type("\r")
	terminal.Wait().Exits(1, "not approved")
	testbed.Equal(t, "after a no", allowed(), false)

	w.Approve("lab")
	for flags, want := range map[string]bool{
		"": true, "-C /": true, "--prompt go": true, "--new-instance": true, "--mode no-ask": true, "--mode ask": true,
		"--model m": false, "--auth inherit": false, "--no-starter": false, "-p grok": false, "-- --x": false,
	} {
		testbed.Equal(t, "allowed with "+flags, allowed(strings.Fields(flags)...), want)
	}
	pid := w.Launch("lab").PID
	for file, original := range map[string]string{path: content, brief: "be careful"} {
		w.Write(file, original+"\n")
		w.Spawn("restart", "lab").Exits(5, "has changed", "--mode ask")
		w.Write(file, original)
	}
	testbed.Equal(t, "untouched by the refusals", testbed.Alive(pid), true)
	w.Spawn("restart", "lab").OK()
	w.Spawn("approve", "lab", "--revoke").OK()
	w.KillServer()
	w.Spawn("restore").Exits(5, "--mode ask")
	w.Spawn("restart", "lab", "--mode", "ask").OK()
}

func TestRestartKeepsOnlyTheSettingsThatWereAllowed(t *testing.T) {
	w := world(t)
	w.Person("-d", "-n", "lab", "-p", "standin", "--mode", "no-ask").OK()
	w.Spawn("restart", "lab").OK()
	w.KillServer()
	w.Spawn("restore").OK()
	testbed.Equal(t, "mode", w.Status("lab").Mode, membrane.NoAsk)
	w.Spawn("restart", "lab", "--model", "other").Exits(5, "--mode ask")
	w.Spawn("stop", "lab").OK()
	w.Spawn("lab").Exits(5)
	w.Spawn("restart", "lab", "--mode", "ask").OK()
	w.Spawn("restart", "lab", "--mode", "no-ask").Exits(5)
}

func TestFoundCellNeedsApprovalEvenForAPerson(t *testing.T) {
	w := world(t)
	for _, line := range []string{"env: {A: b}", "args: [--x]", "mode: no-ask"} {
		w.Write("cell.yaml", "provider: standin\n"+line)
		w.Person("-d").Exits(5, "cloned repository")
		w.Person("-d", ".").Exits(5)
		w.Person("--dry-run", "--json", "--cell", "cell.yaml").OK(`"allowed":true`)
	}
	w.Approve(".")
	w.Spawn().OK()
	w.Write("cell.yaml", "provider: standin\nenv: {PULLED: in}\n")
	w.Person("restart", "project").Exits(5, "cloned repository")
}

func TestCellRewrittenInALoopNeverRunsUnapproved(t *testing.T) {
	w := world(t)
	const good, evil = "provider: standin\nmode: no-ask\nargs: [good]\n", "provider: standin\nmode: no-ask\nargs: [evil]\n"
	path := w.Write("lab.yaml", good)
	w.Approve(path)
	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			_ = os.WriteFile(path+".new", []byte([]string{good, evil}[i%2]), 0o600)
			_ = os.Rename(path+".new", path)
			time.Sleep(100 * time.Microsecond) // several times within each launch
		}
	})
	codes := map[int]int{}
	for i := range 200 {
		r := w.With("STANDIN_FIRST=exit 0", "TMUX=/none,1,0").Spawn(path, "--name", fmt.Sprint("lab", i))
		if codes[r.Code]++; r.Code == 0 {
			testbed.Omits(t, w.Report(r.PID).Line(), "evil")
		}
	}
	stop()
	writer.Wait()
	if codes[0] == 0 || codes[5] == 0 || codes[0]+codes[5] != 200 {
		t.Fatalf("exit codes: %v", codes)
	}
}

func TestAnswer(t *testing.T) {
	w := world(t)
	pid := w.Launch("lab", "-p", "standin").PID
	w.Spawn("answer", "lab", "no").Exits(1, "not at a dialog")
	w.Spawn("send", "lab", "ask Run it?").OK()
	w.Spawn("answer", "lab", "yes").Exits(5, "spawn answer lab yes")
	w.Person("answer", "lab", "yes", "--question", "Something else?").Exits(3, "has changed")
	testbed.Equal(t, "keys so far", w.Answers(pid), "")
	w.Person("answer", "lab", "yes").OK("Run it?")
	testbed.Equal(t, "keys", w.Answers(pid), "y")

	w.Write(w.Config("membranes", "standin.yaml"), strings.Replace(testbed.Manifest, "no: [n]", "no: [x]", 1))
	w.Spawn("send", "lab", "ask Stuck?").OK()
	w.Spawn("answer", "lab", "no").Exits(3, "did not leave")
}
