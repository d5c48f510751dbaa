//go:build e2e && linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/internal/testbed/mockmodel"
	"github.com/spawn/spawn/membrane"
)

// install puts a copy of spawn in a version's folder, behind the link on PATH, and returns the folder.
func (l lab) install(version string) string {
	l.TB.Helper()
	link, binary := l.Path("bin", "spawn"), l.Path(version, "spawn")
	data, err := os.ReadFile(link)
	testbed.Must(l.TB, err)
	testbed.Must(l.TB, os.Chmod(l.Write(binary, string(data)), 0o700))
	testbed.Must(l.TB, os.Remove(link))
	l.Link("spawn", binary)
	return filepath.Dir(binary)
}

// enter submits text as a person would, with no spawn command, until the screen shows that it was taken.
func (l lab) enter(session, text string, taken func(screen string) bool) {
	l.TB.Helper()
	l.Tmux("set-buffer", text, ";", "paste-buffer", "-p", "-t", "="+session+":")
	l.awaitScreen(session, text, func(screen string) bool { return strings.Contains(screen, text) })
	var pressed time.Time
	l.awaitScreen(session, text+" to be taken", func(screen string) bool {
		if !taken(screen) && time.Since(pressed) > time.Second { // a CLI that is not ready drops the key
			l.keys(session, "Enter")
			pressed = time.Now()
		}
		return taken(screen)
	})
}

func (l lab) say(session, prompt string) {
	l.TB.Helper()
	l.enter(session, prompt, func(screen string) bool { return strings.Contains(screen, mockmodel.Reply(prompt)) })
	testbed.Eventually(l.TB, "the turn's end", func() bool { // codex refuses /new until then
		return !strings.Contains(l.Tmux("display-message", "-p", "-t", "="+session+":", "#{pane_title}"), "Working")
	})
	// The reply is on the screen before it is on disk.
	testbed.Eventually(l.TB, "the transcript", func() bool {
		return l.Run(testbed.Need(l.TB, "grep"), "-rqF", "--include=*.jsonl", mockmodel.Reply(prompt), l.Home).Code == 0
	})
}

// clearAfter has lab leave the conversation whose last prompt this was.
func (l lab) clearAfter(prompt string) {
	l.TB.Helper()
	command := map[string]string{"claude": "/clear", "codex": "/new", "grok": "/new"}[l.provider]
	l.enter("lab", command, func(screen string) bool { return !strings.Contains(screen, mockmodel.Reply(prompt)) })
}

// byHand runs the CLI in the project's folder, outside spawn.
func (l lab) byHand(args ...string) {
	l.TB.Helper()
	own := map[string][]string{"claude": {"--name", "lab", "--permission-mode", "manual"}, "codex": {"--no-daemon"}}[l.provider]
	l.Tmux(slices.Concat([]string{"new-session", "-d", "-s", "hand", "-x", "120", "-c", l.Dir, "--", testbed.Need(l.TB, "env")}, l.Environ(), []string{l.provider}, args, own)...)
	ready := map[string]string{"claude": "manual mode on", "codex": "mock default", "grok": "─╯"}[l.provider]
	l.awaitScreen("hand", "its box", func(screen string) bool { return strings.Contains(screen, ready) })
}

func TestHooksOutlastAnUpgradeThatMovesTheBinary(t *testing.T) {
	t.Parallel()
	l := newLab(testbed.New(t), "claude")
	old := l.install("v1")
	l.start("lab")
	l.ask("lab", "before")
	l.install("v2")
	testbed.Must(t, os.RemoveAll(old))
	l.clearAfter("before")
	l.say("lab", "after")
	l.KillServer()
	testbed.Omits(t, l.Spawn("restore").OK().Stderr, "own files") // the hook had told it
	testbed.Equal(t, "prompts", l.ask("lab", "restored"), []string{"after", "restored"})
}

func TestChangeThatNoHookReportedIsFoundInTheStore(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		for _, name := range []string{"lab", "steady"} {
			l.start(name)
			l.ask(name, "before, to "+name)
		}
		link := l.Path("bin", "spawn")
		testbed.Must(t, os.Rename(link, link+".away"))
		l.clearAfter("before, to lab")
		l.say("lab", "between")
		l.clearAfter("between")
		l.say("lab", "after")
		l.byHand()
		l.say("hand", "a person's own")
		l.KillServer()
		testbed.Must(t, os.Rename(link+".away", link))

		l.Spawn("restore").OK()
		testbed.Equal(t, "lab's prompts", l.ask("lab", "restored"), []string{"after", "restored"})
		testbed.Equal(t, "steady's prompts", l.ask("steady", "restored"), []string{"before, to steady", "restored"})
	})
}

func TestClaudePluginFollowsAClearWithHooksDisabled(t *testing.T) {
	t.Parallel()
	l := newLab(testbed.New(t), "claude")
	l.Plugin("claude")
	l.Write(filepath.Join(l.Home, ".claude", "settings.json"), `{"disableAllHooks":true}`)
	l.start("lab")
	l.ask("lab", "before")
	l.clearAfter("before")
	l.say("lab", "after")
	l.KillServer()
	l.Spawn("restore").OK("own files")
	testbed.Equal(t, "prompts", l.ask("lab", "restored"), []string{"after", "restored"})
}

func TestCodexThreadOfUnknownOwnerIsRefusedOnlyAfterAHookFailed(t *testing.T) {
	t.Parallel()
	l := newLab(testbed.New(t), "codex")
	crash := func() {
		l.KillServer()
		testbed.Must(t, os.RemoveAll(filepath.Join(l.Home, ".codex", "shell_snapshots")))
	}
	l.start("lab")
	l.ask("lab", "before")
	l.byHand()
	l.say("hand", "a person's own")
	crash()
	l.Spawn("restore").OK()
	testbed.Equal(t, "prompts", l.ask("lab", "restored"), []string{"before", "restored"})

	known, link := l.Status("lab").Conversation, l.Path("bin", "spawn")
	testbed.Must(t, os.Rename(link, link+".away"))
	l.clearAfter("restored")
	l.say("lab", "after")
	crash()
	testbed.Must(t, os.Rename(link+".away", link))
	l.Spawn("restore").Exits(2, "may have moved", known, "session_id")
}

func TestSessionIDThatIsMistypedOrOpenIsRefused(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		l.start("first")
		l.ask("first", "one")
		id := l.Status("first").Conversation
		l.Spawn("stop", "first").OK()
		l.Spawn("rm", "first").OK()
		pin := func(id string) {
			l.Write(l.Config("cells", "lab.yaml"), "auth: inherit\nmode: ask\nprovider: "+l.provider+"\nsession_id: "+id+"\n")
		}
		pin(id[:24] + "000000000000")
		l.Spawn("lab").Exits(2, "has no conversation")

		pin(id)
		l.byHand(map[string]string{"claude": "--resume", "codex": "resume", "grok": "--resume"}[l.provider], id)
		l.say("hand", "two")
		l.Spawn("lab").Exits(2, "is open in another "+l.provider)
		l.Tmux("kill-session", "-t", "=hand")
		testbed.Eventually(t, "the conversation to be free", func() bool { return l.Spawn("lab").Code == 0 })
		l.AwaitState("lab", membrane.Idle)
		l.Spawn("restart", "lab").OK()
		testbed.Equal(t, "prompts", l.ask("lab", "three"), []string{"one", "two", "three"})
	})
}

func TestRestartInARenamedFolder(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		l.start("lab")
		l.ask("lab", "one")
		l.Spawn("stop", "lab").OK()
		renamed := l.Dir + "-renamed"
		testbed.Must(t, os.Rename(l.Dir, renamed))
		for path := range setups[l.provider].files { // the folder's trust
			path = filepath.Join(l.Home, path)
			l.Write(path, strings.ReplaceAll(l.Read(path), l.Dir+`"`, renamed+`"`))
		}
		l.World = l.In(renamed)
		result := l.Spawn("restart", "lab", "--cwd", renamed)
		if l.provider == "grok" {
			result.Exits(2, "only in the folder where it began")
			return
		}
		result.OK()
		l.ask("lab", "two")
		l.Spawn("restart", "lab").OK()
		testbed.Equal(t, "prompts", l.ask("lab", "three"), []string{"one", "two", "three"})
	})
}

func TestGeminiRestartsAfterAFailedTurn(t *testing.T) {
	l := newLab(testbed.New(t), "gemini")
	l.start("lab", "--model", "gemini-2.5-flash")
	failAndRestart := func() testbed.Result {
		l.Spawn("send", "lab", "mock:sleep=2s mock:fail").OK()
		l.AwaitState("lab", membrane.Working) // so that the record says that it has had a message
		l.AwaitState("lab", membrane.Idle)
		result := l.Spawn("restart", "lab").OK()
		l.AwaitState("lab", membrane.Idle)
		return result
	}
	testbed.Contains(t, failAndRestart().Stderr, "kept no message")
	l.Spawn("send", "lab", "one").OK()
	l.awaitScreen("lab", "the reply", func(screen string) bool { return strings.Contains(screen, mockmodel.Reply("one")) })
	l.AwaitState("lab", membrane.Idle)
	id := l.Status("lab").Conversation
	testbed.Omits(t, failAndRestart().Stderr, "kept no message")
	testbed.Equal(t, "conversation", l.Status("lab").Conversation, id)
	l.awaitScreen("lab", "the earlier reply", func(screen string) bool { return strings.Contains(screen, mockmodel.Reply("one")) })
}

func TestClaudeWithNoLoginIsBlocked(t *testing.T) {
	t.Parallel()
	l := newLab(testbed.New(t), "claude")
	delete(l.Env, "ANTHROPIC_API_KEY")
	l.Spawn("-n", "lab", "-p", "claude", "--mode", "ask", "--prompt", "hello", "--no-wait").OK()
	testbed.Contains(t, l.AwaitState("lab", membrane.Blocked).Detail, "Not logged in")
	l.Spawn("wait", "lab").Exits(3, "/login")

	delete(l.Env, "ANTHROPIC_BASE_URL")
	delete(l.Env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC") // it hides the notice at start
	l.Spawn("-n", "unprompted", "-p", "claude", "--no-wait").OK()
	testbed.Contains(t, l.AwaitState("unprompted", membrane.Blocked).Detail, "Not logged in")
}

func TestUnitOutlastsAnUpgradeThatMovesTheBinary(t *testing.T) {
	managed(t, func(w *testbed.World) {
		old := lab{World: w}.install("v1")
		pid := install(w, "lab", "provider: claude").PID
		lab{World: w}.install("v2")
		testbed.Must(t, os.RemoveAll(old))
		ctl(w, "restart", "spawn@lab").OK()
		testbed.Eventually(t, "a new run", func() bool {
			status := w.Status("lab")
			return status.PID != pid && status.State == membrane.Idle
		})
	})
}
