//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/internal/testbed/mockmodel"
	"github.com/spawn/spawn/membrane"
)

// contract is in the order of the columns in docs/providers.md.
var contract = []row{
	{"launch", launchIsIdleInItsFolder},
	{"starter", starterReachesTheModel},
	{"first prompt", firstPromptArrivesIntact},
	{"reply", replyIsExact},
	{"failure", failedTurnIsNeverTakenForTheOneBefore},
	{"queue", queueGoesInOrderWithNoSenderLeft},
	{"dialog", dialogIsAnsweredOnceAndNeverByASend},
	{"interrupt", interruptEndsTheTurnAndGoesBeforeTheQueue},
	{"usage", usageIsWhatTheModelReported},
	{"new conversation", restoreComesBackToANewConversation},
	{"empty conversation", restoreNeverGoesBackFromAnEmptyConversation},
	{"signs", leadingSignsNeverAct},
	{"states", stateIsRightAtEachStep}, // last, since it ends the agent
}

func launchIsIdleInItsFolder(t *testing.T, l lab) string {
	status := l.Status("lab")
	testbed.Equal(t, "the agent", fmt.Sprint(status.Provider, " ", status.State, " ", status.Mode, " ", status.Dir), l.provider+" idle ask "+l.Dir)
	testbed.Equal(t, "it has a conversation", status.Conversation != "", true)
	testbed.Equal(t, "files in the project", l.Files(l.Dir), l.Dir+"\n")
	return yes
}

func starterReachesTheModel(t *testing.T, l lab) string {
	first := l.model.Requests()[0]
	testbed.Contains(t, first.Body, `STARTER-BEGINS \"quoted\" \\ é`, "STARTER-ENDS")
	if strings.Contains(first.Prompts[0], starterHead) {
		return "in the prompt"
	}
	return yes
}

func firstPromptArrivesIntact(t *testing.T, l lab) string {
	testbed.Equal(t, "prompts", len(l.heard()), 1)
	heard := l.heard()[0]
	withoutStarter := heard
	if _, rest, led := strings.Cut(heard, "STARTER-ENDS"); led {
		withoutStarter = strings.TrimSpace(rest)
	}
	testbed.Equal(t, "the prompt", withoutStarter, firstPrompt)
	testbed.Equal(t, "reply", l.Spawn("read", "lab", "--reply").OK().Stdout, mockmodel.Reply(heard)+"\n")
	l.expectUsage(1)
	return yes
}

func replyIsExact(t *testing.T, l lab) string {
	for _, prompt := range []string{"two\nlines", "a blank\n\nline, naïve ☃", strings.Repeat("a line of a long paste\n", 200) + "end"} {
		testbed.Equal(t, "the last prompt", last(l.ask("lab", prompt), 1), []string{prompt})
	}
	l.ask("lab", "mock:sleep=1s slow")
	testbed.Equal(t, "reply", l.Spawn("read", "lab", "--reply").OK().Stdout, mockmodel.Reply("mock:sleep=1s slow")+"\n")
	return yes
}

func failedTurnIsNeverTakenForTheOneBefore(t *testing.T, l lab) string {
	l.Spawn("send", "lab", "mock:say=OLD", "--wait").OK("OLD")
	old := l.Status("lab").Turn.ID
	testbed.Omits(t, l.Spawn("send", "lab", "mock:fail", "--wait").Exits(1, "mock failure").Stdout, "OLD")
	l.expectState(membrane.Idle)
	l.Spawn("send", "lab", "mock:fail again").OK()
	l.Spawn("wait", "lab").Exits(1, fmt.Sprintf("turn %d failed", old+2), "mock failure")
	testbed.Omits(t, l.Spawn("read", "lab", "--reply").Exits(1, "mock failure").Stdout, "OLD")
	l.Spawn("read", "lab", "--turn", fmt.Sprint(old)).OK("OLD")
	l.Spawn("wait", "lab", "--for", "idle").OK()
	l.Spawn("ls").OK("idle", "failed")
	l.ask("lab", "after the failure")
	return yes
}

func queueGoesInOrderWithNoSenderLeft(t *testing.T, l lab) string {
	prompts := []string{"mock:hold first", "task 1", "task 2", "task 3"}
	l.holdTurn(prompts[0])
	for _, prompt := range prompts[1:] {
		l.Spawn("send", "lab", prompt).OK("queued")
	}
	l.model.Release()
	l.awaitHeard("task 3") // with no spawn command running
	l.Spawn("wait", "lab").OK()
	testbed.Equal(t, "prompts", last(l.heard(), len(prompts)), prompts)
	var turns []string
	for _, prompt := range prompts {
		turns = append(turns, "> "+prompt, mockmodel.Reply(prompt))
	}
	testbed.Equal(t, "turns", l.Spawn("read", "lab", "--turns", "4").OK().Stdout, strings.Join(turns, "\n\n")+"\n")
	return yes
}

func dialogIsAnsweredOnceAndNeverByASend(t *testing.T, l lab) string {
	settings := func() (all string) {
		for _, path := range []string{
			".claude/settings.json", ".codex/config.toml", ".codex/rules/default.rules", ".grok/config.toml",
			".gemini/settings.json", ".copilot/permissions-config.json", ".config/opencode/opencode.json",
		} {
			all += l.Read(filepath.Join(l.Home, path))
		}
		return all + l.Read(".claude/settings.local.json")
	}
	before, cell, runs := settings(), yes, ""
	t.Cleanup(func() { _ = os.Remove(filepath.Join(l.Dir, "ran")) })
	for _, answer := range []string{"no", "yes", "no"} {
		l.Spawn("send", "lab", needsPermission, "--wait").Exits(3, "tee -a ran")
		for _, text := range []string{"y", "1", "go on"} {
			l.Spawn("send", "lab", text).Exits(3)
		}
		l.expectState(membrane.Blocked)
		answered := l.Person("answer", "lab", answer)
		switch {
		case answer == "yes" && answered.Code != 0:
			cell = "`yes` is refused"
			l.expectState(membrane.Blocked)
			answered = l.Person("answer", "lab", "no")
		case answer == "yes":
			runs = "x\n"
		}
		answered.OK("tee -a ran")
		l.Spawn("wait", "lab", "--for", "idle").OK()
		testbed.Equal(t, "runs after "+answer, l.Read("ran"), runs)
		if outcome := l.Status("lab").Turn.Outcome; outcome != fate.Done && (outcome != fate.Interrupted || answer == "yes" && cell == yes) {
			t.Fatalf("after %s the turn is %s", answer, outcome)
		}
	}
	testbed.Equal(t, "its settings", settings(), before)

	// The dialog opens while a second send is under way.
	l.Spawn("send", "lab", "mock:sleep=300ms "+needsPermission).OK()
	if r := l.Spawn("send", "lab", "1"); r.Code != 3 {
		r.OK("queued")
	}
	l.Spawn("wait", "lab").Exits(3)
	testbed.Equal(t, "runs", l.Read("ran"), runs)
	l.Spawn("queue", "lab", "--clear").OK()
	l.Person("answer", "lab", "no").OK()
	return cell
}

func interruptEndsTheTurnAndGoesBeforeTheQueue(t *testing.T, l lab) string {
	l.holdTurn("mock:hold " + strings.Repeat("for a long time ", 30) + "indeed")
	held := l.Status("lab").Turn.ID
	l.Spawn("send", "lab", "later").OK("queued")
	now := l.Spawn("send", "lab", "now", "--interrupt", "--wait")
	if now.Code == 2 {
		l.expectState(membrane.Working)
		l.model.Release()
		l.Spawn("wait", "lab").OK()
		return refused
	}
	now.OK(mockmodel.Reply("now"))
	l.Spawn("wait", "lab").OK()
	testbed.Equal(t, "fates", last(l.Fates("lab"), 3), []string{fmt.Sprint(held, " interrupted"), fmt.Sprint(held+2, " done"), fmt.Sprint(held+1, " done")})
	testbed.Equal(t, "the last prompts", last(l.heard(), 2), []string{"now", "later"})
	return yes
}

// It also shows that a restart resumes, and that a command which spawn types is followed.
func usageIsWhatTheModelReported(t *testing.T, l lab) string {
	// uncounted is what the model has reported, less what spawn has.
	uncounted := func() (mockmodel.Usage, int) {
		account := testbed.Decode[[]journal.Account](l.Spawn("usage", "lab", "--json").OK())[0]
		if account.Usage == nil {
			t.Fatal("it has no usage")
		}
		all := l.model.Usage()
		return mockmodel.Usage{Input: all.Input - account.Usage.Input, Cached: all.Cached - account.Usage.Cached, Output: all.Output - account.Usage.Output}, account.Turns
	}
	l.ask("lab", "one")
	id := l.Status("lab").Conversation
	before, turnsBefore := uncounted()
	expect := func(turns int) {
		t.Helper()
		after, turnsAfter := uncounted()
		testbed.Equal(t, "tokens that spawn has not counted", after, before)
		testbed.Equal(t, "turns", turnsAfter-turnsBefore, turns)
	}
	l.ask("lab", "two")
	expect(1)
	l.Spawn("restart", "lab").OK()
	testbed.Equal(t, "prompts after a restart", last(l.ask("lab", "three"), 3), []string{"one", "two", "three"})
	testbed.Equal(t, "its id", l.Status("lab").Conversation, id)
	expect(2)
	l.Spawn("send", "lab", clis[l.provider].newConversation, "--command").OK()
	testbed.Equal(t, "prompts in a new conversation", l.ask("lab", "four"), []string{"four"})
	l.Spawn("rm", "lab", "--stop").OK()
	expect(3)
	return yes
}

func restoreComesBackToANewConversation(t *testing.T, l lab) string {
	l.ask("lab", "steady")
	id := l.Status("lab").Conversation
	testbed.Equal(t, "a restore with no new conversation", l.crashAndRestore(l.heard()...), yes)
	testbed.Equal(t, "its id", l.Status("lab").Conversation, id)

	l.beginConversationByHand()
	l.Tmux("set-buffer", "after", ";", "paste-buffer", "-p", "-t", "=lab:")
	l.pressEnterUntil("the prompt to be taken", func() bool { return slices.Equal(l.heard(), []string{"after"}) })
	l.awaitScreen("lab", "the reply", func(screen string) bool { return strings.Contains(screen, mockmodel.Reply("after")) })
	return l.crashAndRestore("after")
}

func restoreNeverGoesBackFromAnEmptyConversation(_ *testing.T, l lab) string {
	l.beginConversationByHand()
	return l.crashAndRestore()
}

// beginConversationByHand types the command in the pane, where no spawn process sees it.
func (l lab) beginConversationByHand() {
	l.TB.Helper()
	const prompt = "in the old conversation"
	l.ask("lab", prompt)
	old := l.Status("lab").Conversation
	testbed.Eventually(l.TB, "the watcher to leave", func() bool { return l.Watcher() == 0 })
	command := clis[l.provider].newConversation
	l.keys("lab", command)
	l.awaitScreen("lab", command, func(screen string) bool { return strings.Contains(screen, command) })
	l.pressEnterUntil("the old conversation to go", func() bool { return !strings.Contains(l.screen("lab"), mockmodel.Reply(prompt)) })
	testbed.Eventually(l.TB, "its id to leave the title", func() bool {
		return !strings.Contains(l.Tmux("display-message", "-p", "-t", "=lab:", "#{pane_title}"), old[:min(len(old), 29)])
	})
}

// pressEnterUntil pauses first, since some CLIs take an Enter that follows typing too closely as a line break.
func (l lab) pressEnterUntil(what string, holds func() bool) {
	l.TB.Helper()
	testbed.Eventually(l.TB, what, func() bool {
		time.Sleep(500 * time.Millisecond)
		if holds() {
			return true
		}
		l.keys("lab", "Enter")
		return false
	})
}

// crashAndRestore requires that the agent comes back with just these prompts, or not at all.
func (l lab) crashAndRestore(prompts ...string) string {
	l.TB.Helper()
	l.KillServer()
	if restored := l.Spawn("restore"); restored.Code != 0 {
		testbed.Contains(l.TB, restored.Stdout+restored.Stderr, "--fresh")
		return refused
	}
	// A conversation that starts again is given a starter that leads the prompt again.
	withoutStarter := func(all []string) []string {
		return slices.DeleteFunc(all, func(prompt string) bool { return strings.HasSuffix(prompt, "STARTER-ENDS") })
	}
	testbed.Equal(l.TB, "the conversation", withoutStarter(l.ask("lab", "restored")), append(prompts, "restored"))
	return yes
}

func stateIsRightAtEachStep(t *testing.T, l lab) string {
	l.Spawn("send", "lab", "mock:hold").OK("submitted")
	l.expectState(membrane.Working)
	l.awaitHeard("mock:hold")
	l.model.Release()
	l.Spawn("wait", "lab").OK()
	l.expectState(membrane.Idle)

	lookalike := "Trust this folder?\nDo you want to proceed?\n❯ 1. Yes\nWould you like to run the following command?\n1. Yes, proceed (y)\n" +
		"Action Required\nesc to interrupt [stop] Ctrl+c:cancel\nPress enter to confirm or esc to cancel"
	testbed.Equal(t, "reply", l.Spawn("send", "lab", "mock:say="+lookalike, "--wait").OK().Stdout, lookalike+"\n")
	l.expectState(membrane.Idle)

	l.holdTurn("mock:hold again")
	for _, key := range strings.Fields(clis[l.provider].interruptKeys) {
		l.keys("lab", key)
		time.Sleep(200 * time.Millisecond) // two Escapes at once are one key
	}
	l.Spawn("wait", "lab", "--for", "idle", "--timeout", testbed.Patience.String()).OK()
	l.Spawn("wait", "lab").Exits(1)

	// Its whole group: a CLI that outlives its wrapper may wipe the screen as it leaves.
	pid := l.Status("lab").PID
	testbed.Equal(t, "it has a process", pid > 1, true)
	testbed.Must(t, syscall.Kill(-pid, syscall.SIGKILL))
	testbed.Equal(t, "exit code", *l.AwaitState("lab", membrane.Exited).ExitCode, 137)
	l.Spawn("read", "lab").OK("mock:hold again")
	return yes
}

func leadingSignsNeverAct(t *testing.T, l lab) string {
	var refusedSigns []string
	arrivesOrIsRefused := func(name, text string, sent testbed.Result) {
		t.Helper()
		if sent.Code == 2 {
			sent.Exits(2, "starts with "+text[:1])
			refusedSigns = append(refusedSigns, "`"+text[:1]+"`")
			return
		}
		sent.OK()
		l.Spawn("wait", name, "--timeout", testbed.Patience.String()).OK()
		testbed.Equal(t, "the last prompt", last(l.heard(), 1), []string{text})
		testbed.Equal(t, "reply", l.Spawn("read", name, "--reply").OK().Stdout, mockmodel.Reply(text)+"\n")
	}
	texts := []string{"!echo x | tee -a ran", "@someone said so", "# a heading", "? a question"}
	for _, text := range append([]string{"$ ls", "& so on"}, texts...) {
		arrivesOrIsRefused("lab", text, l.Spawn("send", "lab", text))
	}
	// A CLI may act on these only when they stand alone, so a refusal is no gap.
	for _, text := range []string{"?", "$", "help", "exit", "Quit"} {
		if sent := l.Spawn("send", "lab", text); sent.Code != 2 {
			arrivesOrIsRefused("lab", text, sent)
		}
	}
	for _, text := range texts {
		text += " # at first"
		arrivesOrIsRefused("signed", text, l.Spawn(l.launchArgs("signed", "--prompt", text)...))
		l.Spawn("rm", "signed", "--stop")
	}
	testbed.Equal(t, "what a leading ! ran", l.Read("ran"), "")
	if len(refusedSigns) == 0 {
		return yes
	}
	slices.Sort(refusedSigns)
	return "refuses " + strings.Join(slices.Compact(refusedSigns), " ")
}

// expectState does not wait.
func (l lab) expectState(state membrane.State) {
	l.TB.Helper()
	if status := l.Status("lab"); status.State != state {
		l.TB.Fatalf("it is %s, not %s", status.Summary(), state)
	}
}

func last(all []string, n int) []string { return all[max(0, len(all)-n):] }
