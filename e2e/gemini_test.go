//go:build e2e && linux

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/internal/testbed/mockmodel"
	"github.com/spawn/spawn/membrane"
)

func startGemini(l lab) {
	l.TB.Helper()
	l.start("lab", "--model", clis["gemini"].model)
}

// addGeminiSettings takes the members of a JSON object.
func addGeminiSettings(l lab, members string) {
	path := filepath.Join(l.Home, ".gemini", "settings.json")
	l.Write(path, strings.Replace(l.Read(path), "{", "{"+members+",", 1))
}

func TestGeminiResumesInTheHomeThatItsVariableNames(t *testing.T) {
	l := newLab(testbed.New(t), "gemini")
	for _, file := range []string{"settings.json", "trustedFolders.json"} {
		l.Write(l.Path("moved", ".gemini", file), l.Read(filepath.Join(l.Home, ".gemini", file)))
	}
	l.Env["GEMINI_CLI_HOME"] = l.Path("moved")
	startGemini(l)
	l.ask("lab", "one")
	l.Spawn("restart", "lab").OK()
	testbed.Equal(t, "prompts", l.ask("lab", "two"), []string{"one", "two"})
	delete(l.Env, "GEMINI_CLI_HOME")
	l.Spawn("restart", "lab").OK()
	testbed.Equal(t, "prompts, from a shell without it", l.ask("lab", "three"), []string{"one", "two", "three"})
	testbed.Omits(t, l.Files(filepath.Join(l.Home, ".gemini")), "session-")
}

func TestGeminiIsFollowedThroughACompressionAndAResumeInItsPane(t *testing.T) {
	l := newLab(testbed.New(t), "gemini")
	startGemini(l)
	for _, prompt := range []string{"one " + strings.Repeat("long ", 4000) + "end", "two", "three"} {
		l.ask("lab", prompt)
	}
	l.Spawn("send", "lab", "/compress", "--command", "--wait").OK()
	l.awaitScreen("lab", "the compression", func(screen string) bool { return strings.Contains(screen, "compressed from") })
	l.ask("lab", `mock:tool=invoke_agent {"agent_name":"generalist","prompt":"mock:tool=complete_task {\"result\":{\"response\":\"x\"}}"}`)
	first := l.Status("lab").Conversation
	l.Spawn("send", "lab", "/clear", "--command", "--wait").OK()
	l.ask("lab", "elsewhere")

	l.Spawn("send", "lab", "/resume", "--command").OK()
	l.awaitScreen("lab", "the list", func(screen string) bool { return strings.Contains(screen, "#2") })
	l.expectState(membrane.Blocked)
	l.keys("lab", "Down")
	l.pressEnterUntil("the list to go", func() bool { return !strings.Contains(l.screen("lab"), "Chat Sessions") })
	testbed.Eventually(t, "the first conversation", func() bool { return l.Status("lab").Conversation == first })
	l.KillServer()
	l.Spawn("restore").OK()
	testbed.Omits(t, strings.Join(l.ask("lab", "back"), "|"), "elsewhere")
	testbed.Equal(t, "its id", l.Status("lab").Conversation, first)
	l.expectUsage(6)
}

func TestGeminiWaitsAtALimitAndThenSaysWhenItLifts(t *testing.T) {
	l := newLab(testbed.New(t), "gemini")
	startGemini(l)
	l.Spawn("send", "lab", "mock:limit", "--wait").Exits(3, "Usage limit reached")
	l.Spawn("answer", "lab", "no").OK()
	l.Spawn("wait", "lab").Exits(1, "usage limit that resets at")
}

func TestGeminiIsStartingUntilItsServersAreUpAndNeedsNoTitle(t *testing.T) {
	l := newLab(testbed.New(t), "gemini")
	l.Provide("sleep")
	addGeminiSettings(l, `"ui":{"dynamicWindowTitle":false},"mcpServers":{"slow":{"command":"sh","args":["-c","until test -e go; do sleep 0.1; done"]}}`)
	l.Spawn(l.launchArgs("lab", "--no-wait")...).OK()
	l.awaitScreen("lab", "its box", func(screen string) bool { return strings.Contains(screen, "Type your message") })
	l.expectState(membrane.Starting)
	l.Write("go", "")
	l.AwaitState("lab", membrane.Idle)
	l.ask("lab", "mock:sleep=1s one")
}

func TestGeminisToolCallsGetTheUsersNodeOptionsAndNotSpawns(t *testing.T) {
	l := newLab(testbed.New(t), "gemini")
	l.Provide("printenv")
	l.Env["NODE_OPTIONS"] = "--no-deprecation"
	l.Person(l.launchArgs("lab", "--mode", "no-ask", "-d")...).OK()
	id := l.Status("lab").Conversation
	l.ask("lab", `mock:run=printenv NODE_OPTIONS | tee ran`)
	testbed.Equal(t, "NODE_OPTIONS", l.Read("ran"), "--no-deprecation\n")
	testbed.Equal(t, "its id", l.Status("lab").Conversation, id)
}

// A wrapper that drops the variable stands for gemini's sandbox, which the script does not enter either.
func TestGeminiWithoutItsScriptStillGivesRepliesAndFailures(t *testing.T) {
	l := newLab(testbed.New(t), "gemini")
	pinned := filepath.Join(testbed.Root(), "e2e", "clis", "node_modules", ".bin", "gemini")
	wrapper := l.Write(l.Path("wrappers", "gemini"), "#!/bin/sh\nunset NODE_OPTIONS\nexec "+pinned+" \"$@\"\n")
	l.Env["PATH"] = filepath.Dir(wrapper) + ":" + l.Env["PATH"]
	startGemini(l)
	l.Spawn("send", "lab", "one", "--wait").OK(mockmodel.Reply("one"))
	l.Spawn("send", "lab", "mock:fail", "--wait").Exits(1, "mock failure")
	l.expectUsage(2)
}
