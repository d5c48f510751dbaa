//go:build e2e && linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/internal/testbed/mockmodel"
	"github.com/spawn/spawn/membrane"
)

// oneCLI runs a test for a single provider, with the agent lab started.
func oneCLI(t *testing.T, provider string) lab {
	t.Helper()
	t.Parallel()
	l := newLab(testbed.New(t), provider)
	l.start("lab")
	return l
}

// holdTurn starts a turn that lasts until the model is released, and waits until the model has it.
func (l lab) holdTurn(prompt string) {
	l.TB.Helper()
	l.Spawn("send", "lab", prompt).OK("submitted")
	l.awaitHeard(prompt)
}

func (l lab) awaitHeard(prompt string) {
	l.TB.Helper()
	testbed.Eventually(l.TB, "the model to have "+prompt, func() bool { return slices.Contains(l.heard(), prompt) })
}

// useSubscription logs claude in as a subscriber, to whom alone it tells when a limit resets.
func (l lab) useSubscription() {
	if l.provider == "claude" {
		delete(l.Env, "ANTHROPIC_API_KEY")
		l.Env["CLAUDE_CODE_OAUTH_TOKEN"] = key
	}
}

func TestAUsageLimitIsAnOutcomeWithItsResetTime(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		l.useSubscription()
		l.Spawn("-d", "-n", "lab", "-p", l.provider, "--mode", "ask", "--prompt", "mock:limit").OK()
		turn := l.Spawn("wait", "lab", "--json").Exits(1).Failure().Turn
		testbed.Equal(t, "outcome", turn.Outcome, fate.Limited)
		if l.provider == "grok" { // it gives no time
			return
		}
		if turn.ResetsAt == nil || time.Until(*turn.ResetsAt).Round(10*time.Minute) != time.Hour {
			t.Errorf("it resets at %v, and not in an hour", turn.ResetsAt)
		}
	})
}

func TestAnAgentIsToldToCarryOnWhenItsLimitResets(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"claude", "codex"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			l := newLab(testbed.New(t), provider)
			l.useSubscription()
			l.Write(l.Config("config.yaml"), "on_limit: continue\n")
			l.start("lab")
			l.Spawn("send", "lab", "mock:limit=3s").OK()
			l.Spawn("send", "lab", "next", "--queue").OK("queued")
			l.Spawn("wait", "lab").OK()
			testbed.Equal(t, "fates", l.Fates("lab"), []string{"1 limited", "3 done", "2 done"})
			testbed.Contains(t, l.heard()[len(l.heard())-2], "Carry on")
		})
	}
}

func TestATurnThatACrashCutsIsInterruptedAndTheQueueIsKept(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		l.start("lab")
		l.ask("lab", "before")
		for i, cut := range []func(){
			func() { l.Tmux("kill-server"); l.AwaitState("lab", membrane.Lost); l.Spawn("restore").OK() },
			func() { l.Spawn("restart", "lab").OK() },
		} {
			second := fmt.Sprint("second", i)
			l.holdTurn(fmt.Sprint("mock:hold ", i))
			l.Spawn("send", "lab", second).OK("queued")
			cut()
			testbed.Equal(t, "outcome", l.Spawn("wait", "lab", "--json").Exits(1, "--resume").Failure().Turn.Outcome, fate.Interrupted)
			l.Spawn("read", "lab", "--reply").Exits(1, "interrupted")
			l.Spawn("read", "lab", "--turns", "1").OK("[interrupted")
			l.Spawn("queue", "lab").OK(second)
			l.Spawn("queue", "lab", "--resume").OK()
			l.Spawn("wait", "lab").OK()
			l.Spawn("read", "lab", "--reply").OK(mockmodel.Reply(second))
		}
	})
}

func TestAnErrorSaysWhetherThePromptWasDelivered(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		l.start("lab")
		first := l.Spawn("send", "lab", needsPermission, "--wait", "--json").Exits(3).Failure()
		second := l.Spawn("send", "lab", "other", "--json").Exits(3).Failure()
		testbed.Equal(t, "delivered", [2]bool{*first.Delivered, *second.Delivered}, [2]bool{true, false})
		testbed.Equal(t, "the first's turn", first.Turn.Outcome, fate.Running)
		testbed.Contains(t, second.Question.Text, "tee -a ran")

		l.Spawn("send", "lab", "afterwards", "--queue").OK("queued")
		l.Person("answer", "lab", "yes").OK()
		l.Spawn("wait", "lab").OK()
		testbed.Equal(t, "events", l.Kinds("lab"), "launched prompted blocked queued answered done prompted done")
	})
}

func TestPromptsGoInOrderAndEachSenderGetsItsOwnReply(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		l.start("lab")
		want := []string{"mock:hold first"}
		l.holdTurn(want[0])
		var senders sync.WaitGroup
		replies := make([]testbed.Result, 14)
		for i := 1; i < len(replies); i++ {
			want = append(want, fmt.Sprint("task ", i))
			if i%2 == 0 {
				l.Spawn("send", "lab", want[i]).OK("queued")
				continue
			}
			senders.Go(func() { replies[i] = l.Spawn("send", "lab", fmt.Sprint("task ", i), "--wait") })
			testbed.Eventually(t, "its place in the queue", func() bool { return l.Status("lab").Queued == i })
		}
		l.model.Release()
		senders.Wait()
		l.Spawn("wait", "lab").OK()
		testbed.Equal(t, "prompts", l.heard(), want)
		var conversation []string
		for i, prompt := range want {
			if i%2 == 1 {
				testbed.Equal(t, "reply to "+prompt, replies[i].OK().Stdout, mockmodel.Reply(prompt)+"\n")
			}
			conversation = append(conversation, "> "+prompt, mockmodel.Reply(prompt))
		}
		testbed.Equal(t, "turns", l.Spawn("read", "lab", "--turns", "14").OK().Stdout, strings.Join(conversation, "\n\n")+"\n")
	})
}

func TestATurnLastsUntilItsSubAgentsWorkIsBack(t *testing.T) {
	for provider, call := range map[string]string{
		"claude":  `Agent {"description":"d","prompt":"mock:sleep=3s","subagent_type":"general-purpose"}`,
		"grok":    `spawn_subagent {"description":"d","prompt":"mock:sleep=3s","background":true}`,
		"copilot": `task {"name":"n","description":"d","prompt":"mock:sleep=3s","agent_type":"general-purpose","mode":"background"}`,
	} {
		t.Run(provider, func(t *testing.T) {
			l := oneCLI(t, provider)
			l.Spawn("send", "lab", "mock:tool="+call+" mock:woken=FINAL mock:say=INTERIM").OK()
			if l.Spawn("wait", "lab").Code == 3 {
				l.Person("answer", "lab", "yes").OK()
				l.Spawn("wait", "lab").OK()
			}
			testbed.Equal(t, "reply", l.Spawn("read", "lab", "--turn", "1").OK().Stdout, "FINAL\n")
			l.expectUsage(1)
		})
	}
}

func TestCodexWorksForAsLongAsItsSubAgentDoes(t *testing.T) {
	l := oneCLI(t, "codex")
	l.Spawn("send", "lab", `mock:tool=multi_agent_v1.spawn_agent {"message":"mock:hold"} mock:say=SPAWNED`).OK()
	l.awaitScreen("lab", "its own reply", func(screen string) bool { return strings.Contains(screen, "• SPAWNED") })
	l.Spawn("wait", "lab", "--timeout", "7s").Exits(124, "working")
	l.Spawn("send", "lab", "now", "--interrupt").Exits(1, "sub-agents")
	l.model.Release()
	l.Spawn("wait", "lab").OK()
	l.Spawn("read", "lab", "--reply").OK("SPAWNED")
	l.expectUsage(1)
}

func TestABackgroundShellDoesNotHoldATurnOpen(t *testing.T) {
	l := oneCLI(t, "claude")
	l.Spawn("send", "lab", `mock:tool=Bash {"command":"sleep 600","run_in_background":true} mock:say=STARTED`).OK()
	if l.Spawn("wait", "lab").Code == 3 {
		l.Person("answer", "lab", "yes").OK()
	}
	l.Spawn("wait", "lab").OK()
	l.Spawn("read", "lab", "--reply").OK("STARTED")
}

func TestAReplyThatWasRetriedIsPrintedOnce(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		l.start("lab")
		testbed.Equal(t, "reply", l.Spawn("send", "lab", "mock:cut=2 mock:say=Once only", "--wait").OK().Stdout, "Once only\n")
	})
}

func TestSteerJoinsTheRunningTurnWhereThatIsSafe(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		l.start("lab")
		l.holdTurn("mock:hold mock:run=ls")
		steer := l.Spawn("send", "lab", "and this too", "--steer")
		if l.provider != "claude" {
			steer.Exits(2, "cannot be steered")
			return
		}
		steer.OK("submitted")
		l.model.Release()
		l.Spawn("wait", "lab").OK()
		testbed.Contains(t, l.model.Requests()[1].Text, "and this too")
		testbed.Equal(t, "requests", len(l.model.Requests()), 2)
		testbed.Equal(t, "fates", l.Fates("lab"), []string{"1 done", "2 done"})
	})
}

func TestTheReplyIsFoundInATranscriptThatHasMoved(t *testing.T) {
	t.Parallel()
	l := newLab(testbed.New(t), "claude")
	l.Run("git", "init", "-q").OK()
	l.Run("git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-q", "--allow-empty", "-m", "first").OK()
	l.start("lab")
	l.ask("lab", "before")
	l.Spawn("send", "lab", `mock:tool=EnterWorktree {"name":"feat"} mock:say=MOVED`, "--wait").OK("MOVED")
	l.ask("lab", "after")
	l.Spawn("read", "lab", "--turn", "1").OK(mockmodel.Reply("before"))
}

func TestARewoundReplyIsNotTheLast(t *testing.T) {
	l := oneCLI(t, "codex")
	l.ask("lab", "kept")
	l.ask("lab", "discarded")
	for _, key := range []string{"Escape", "Escape", "Enter"} {
		was := l.screen("lab")
		l.keys("lab", key)
		l.awaitScreen("lab", "the key to work", func(screen string) bool { return screen != was })
	}
	l.awaitScreen("lab", "the rewind", func(screen string) bool { return !strings.Contains(screen, mockmodel.Reply("discarded")) })
	l.Spawn("read", "lab", "--reply").OK(mockmodel.Reply("kept"))
	l.keys("lab", "C-c")
	testbed.Equal(t, "prompts", l.ask("lab", "anew"), []string{"kept", "anew"})
	l.expectUsage(3)
}

func TestAPromptAtTheKeyboardIsATurnToo(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		l.start("lab")
		l.Tmux("set-buffer", "mock:fail", ";", "paste-buffer", "-p", "-t", "=lab:", ";", "send-keys", "-t", "=lab:", "Enter")
		l.awaitHeard("mock:fail")
		turn := l.Spawn("wait", "lab", "--json").Exits(1).Failure().Turn
		testbed.Equal(t, "the turn", fmt.Sprint(turn.ID, " ", turn.Outcome, " ", turn.By), "1 failed person")
	})
}

// expectUsage requires that the agent's tokens are all that the model has reported.
func (l lab) expectUsage(turns int) {
	l.TB.Helper()
	row := testbed.Decode[[]journal.Account](l.Spawn("usage", "lab", "--json").OK())[0]
	testbed.Equal(l.TB, "usage", mockmodel.Usage{Input: row.Usage.Input, Cached: row.Usage.Cached, Output: row.Usage.Output}, l.model.Usage())
	testbed.Equal(l.TB, "turns", row.Turns, turns)
}

func TestRunPrintsTheReplyAndLeavesNothing(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		run := func(args ...string) testbed.Result {
			return l.Spawn(append([]string{"run", "-p", l.provider, "--mode", "ask"}, args...)...)
		}
		testbed.Equal(t, "reply", run("--prompt", "hello").OK().Stdout, mockmodel.Reply("hello")+"\n")
		l.Stdin = strings.Repeat("a line of a long diff\n", 2000) + "mock:say=READ"
		run("--prompt", "-").OK("READ")
		l.Stdin = ""
		run("--prompt", "mock:fail").Exits(1, "mock failure")
		run("--prompt", "mock:hold", "--timeout", "3s").Exits(124)
		testbed.Equal(t, "what is left", len(l.List())+len(l.Sessions()), 0)

		name := run("--prompt", needsPermission, "--json").Exits(3).Failure().Name
		l.Person("answer", name, "yes").OK()
		l.Spawn("wait", name).OK()
	})
}
