//go:build e2e && linux

package e2e

import (
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/internal/testbed/mockmodel"
	"github.com/spawn/spawn/membrane"
)

func TestOpencodeTurnsThatTheContractLacks(t *testing.T) {
	t.Parallel()
	l := newLab(testbed.New(t), "opencode")
	l.start("lab")
	l.Spawn("send", "lab", "exit").Exits(2, "would act")
	l.Spawn("send", "lab", "mock:cut=1 broken off", "--wait").OK(mockmodel.Reply("mock:cut=1 broken off"))
	id := l.Status("lab").Conversation

	const delegation = `mock:tool=task {"description":"d","subagent_type":"general","prompt":"` + needsPermission + `"}`
	l.Spawn("send", "lab", delegation, "--wait").Exits(3, "tee -a ran")
	l.keys("lab", "Right") // a person has left "Allow always" selected
	l.Person("answer", "lab", "yes").OK()
	l.Spawn("wait", "lab").OK()
	l.Spawn("read", "lab", "--reply").OK(mockmodel.Reply(delegation))
	testbed.Equal(t, "its conversation after a sub-agent's", l.Status("lab").Conversation, id)
	l.Spawn("send", "lab", needsPermission, "--wait").Exits(3)
	l.Person("answer", "lab", "no").OK()
	testbed.Equal(t, "runs", l.Read("ran"), "x\n")

	l.Spawn("wait", "lab", "--for", "idle").OK()
	l.Spawn("send", "lab", `mock:tool=question {"questions":[{"question":"Which one?","header":"h","options":[{"label":"a","description":"a"}]}]}`, "--wait").Exits(3, "Which one?")
	l.keys("lab", "Enter")
	l.Spawn("wait", "lab", "--through-dialogs").OK()

	l.Spawn("send", "lab", "mock:limit", "--wait").Exits(1, "usage limit that resets")
	l.expectState(membrane.Working) // it waits to try again
	l.Spawn("send", "lab", "never mind", "--interrupt", "--wait").OK(mockmodel.Reply("never mind"))

	l.Spawn("send", "lab", "/fork", "--command").OK()
	l.AwaitState("lab", membrane.Blocked)
	l.pressEnterUntil("the fork", func() bool { return l.Status("lab").Conversation != id })
	l.ask("lab", "in the fork")
	l.expectUsage(7)
}

func TestOpencodeComesBackToTheConversationOnItsScreen(t *testing.T) {
	t.Parallel()
	l := newLab(testbed.New(t), "opencode")
	l.start("lab")
	l.ask("lab", "first")
	id := l.Status("lab").Conversation
	l.Spawn("restart", "lab", "--prompt", "--again").OK()
	l.Spawn("wait", "lab").OK()
	testbed.Equal(t, "prompts", l.heard(), []string{"first", "--again"})
	l.Spawn("send", "lab", "/new", "--command", "--wait").OK()
	testbed.Equal(t, "prompts after /new", l.ask("lab", "second"), []string{"second"})

	l.Spawn("send", "lab", "/sessions", "--command").OK()
	l.AwaitState("lab", membrane.Blocked)
	l.awaitScreen("lab", "both conversations", func(screen string) bool { return strings.Count(screen, "Mock title") >= 2 })
	l.keys("lab", "Down")
	l.pressEnterUntil("the switch", func() bool { return l.Status("lab").Conversation == id })
	testbed.Equal(t, "after a crash", l.crashAndRestore("first", "--again"), yes)

	// Another name has no copy of it.
	l.Spawn("rm", "lab", "--stop").OK()
	l.Write(l.Config("cells", "heir.yaml"), "provider: opencode\ncwd: "+l.Dir+"\nsession_id: "+id+"\n")
	l.Spawn("-d", "heir").OK()
	testbed.Equal(t, "prompts", l.ask("heir", "inherited"), []string{"first", "--again", "restored", "inherited"})
	l.Spawn("read", "heir", "--turns", "9").OK("> first", mockmodel.Reply("restored"))
	testbed.Equal(t, "fates", l.Fates("heir"), []string{"1 done"})

	l.Spawn("stop", "heir").OK()
	l.Run("opencode", "session", "delete", id).OK()
	l.Spawn("restart", "heir").Exits(2, "Session not found", "--fresh")
}

func TestOpencodeInsideOpencodeDoesNotReportAsTheAgent(t *testing.T) {
	t.Parallel()
	l := newLab(testbed.New(t), "opencode")
	l.start("lab")
	l.ask("lab", "outer")
	id := l.Status("lab").Conversation
	config := l.Run("sh", "-c", `echo "$0"/*/lab/files/opencode/tui.json`, l.State()).OK().Stdout
	inner := l.With("OPENCODE_TUI_CONFIG="+strings.TrimSpace(config)).Terminal("opencode", "--prompt=inner")
	testbed.Contains(t, l.Read(strings.TrimSpace(config)), "spawn.js")
	inner.Expect(mockmodel.Reply("inner")[len("reply "):])
	testbed.Equal(t, "its conversation", l.Status("lab").Conversation, id)
	testbed.Equal(t, "fates", l.Fates("lab"), []string{"1 done"})
}
