//go:build e2e && linux

package e2e

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/internal/testbed/mockmodel"
	"github.com/spawn/spawn/membrane"
)

func TestATrustDialogBlocksTheStartUntilItIsAnswered(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		untrusted := l.In("../untrusted")
		untrusted.Write("AGENTS.md", "x")
		untrusted.Write(".mcp.json", "{}")
		untrusted.Write(".grok/hooks/none.json", "{}")
		untrusted.Run("git", "init", "-q").OK()
		for _, answer := range []string{"no", "yes"} {
			untrusted.Spawn("--no-wait", "-n", "lab", "-p", l.provider, "--mode", "ask").OK()
			if state := l.Status("lab").State; state != membrane.Starting && state != membrane.Blocked {
				t.Fatalf("before its dialog it is %s", state)
			}
			l.Spawn("wait", "lab").Exits(3, "rust", "untrusted")
			l.Spawn("send", "lab", "hello").Exits(3)
			if l.Person("answer", "lab", answer).OK("rust"); answer == "no" {
				testbed.Omits(t, l.Status("lab").Detail, "rust")
				l.Spawn("stop", "lab") // codex stays, at its list of threads
			}
		}
		l.Spawn("wait", "lab").OK("idle")
	})
}

func TestADraftIsNeitherMergedNorLost(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		l.Env["NO_COLOR"] = "1"
		l.start("lab")
		l.ask("lab", "first")
		l.ask("lab", "past any suggestion in the box")
		l.keys("lab", "half a thought", "Home")
		l.awaitScreen("lab", "the draft", func(screen string) bool { return strings.Contains(screen, "half a thought") })
		l.Spawn("send", "lab", "hello").Exits(1, "half a thought")
		testbed.Contains(t, l.screen("lab"), "half a thought")
		testbed.Equal(t, "requests", len(l.model.Requests()), 2)
	})
}

func TestAHundredSendsArriveOnceEachAndIntact(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		shapes := []string{
			"short N", "N first line\n\n  second line\nthird", "N naïve ☃ 日本語 🙂", `N ends in \`, "N ends in @word", "!echo N | tee -a ran",
			"N mock:sleep=200ms", "N a\ttab", "# N $HOME `x` \"q\"", "N \x1b[201~ escapes",
		}
		texts := make([]string, 100)
		for i := range texts {
			texts[i] = shapes[i%len(shapes)]
			if i%33 == 5 {
				texts[i] = "N " + strings.Repeat("fifty kilobytes of text\n", 2100) + "end"
			}
			texts[i] = strings.Replace(texts[i], "N", fmt.Sprintf("send%03d", i), 1)
		}
		results := make([]testbed.Result, len(texts))
		l.Spawn("--no-wait", "-n", "lab", "-p", l.provider, "--mode", "ask").OK()
		for i := range 60 {
			results[i] = l.Feeding(texts[i]).Spawn("send", "lab", "-").OK()
		}
		var senders sync.WaitGroup
		for sender := range 4 {
			senders.Go(func() {
				for i := 60 + sender; i < len(texts); i += 4 {
					results[i] = l.Feeding(texts[i]).Spawn("send", "lab", "-")
				}
			})
		}
		senders.Wait()
		l.Spawn("wait", "lab").OK()

		spaced := strings.NewReplacer("\t", "    ", "\x1b", "␛")
		conversation := spaced.Replace(l.model.Requests()[len(l.model.Requests())-1].Text)
		for i, text := range texts {
			if said := strings.TrimSpace(results[i].OK().Stdout); said != "submitted" && said != "queued" {
				t.Errorf("send %d said %q", i, said)
			}
			if n := strings.Count(conversation, spaced.Replace(text)); n != 1 {
				t.Errorf("the model has %.40q %d times", text, n)
			}
		}
		testbed.Equal(t, "what a leading ! ran", l.Read("ran"), "")
	})
}

func TestConversationThatIsGoneIsRefusedAndAnEmptyOneStartsAgain(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		l.start("lab")
		l.Spawn("restart", "lab").OK()
		l.ask("lab", "one")
		l.Spawn("restart", "lab").OK()
		testbed.Equal(t, "prompts", l.ask("lab", "two"), []string{"one", "two"})
		l.Spawn("send", "lab", "/clear", "--command").OK()
		l.Spawn("wait", "lab").OK()
		testbed.Equal(t, "prompts after /clear", l.ask("lab", "three"), []string{"three"})
		l.Spawn("stop", "lab").OK()
		l.Spawn("read", "lab", "--reply").OK(mockmodel.Reply("three"))

		store := filepath.Join(l.Home, map[string]string{"claude": ".claude/projects", "codex": ".codex/sessions", "grok": ".grok/sessions"}[l.provider])
		testbed.Must(t, os.Rename(store, store+".away"))
		l.Spawn("restart", "lab").Exits(2, "--fresh")
		testbed.Must(t, os.Rename(store+".away", store))
		l.Spawn("rm", "lab").OK()
		testbed.Contains(t, l.Files(store), "three")
		testbed.Equal(t, "files in the project", l.Files(l.Dir), l.Dir+"\n")
	})
}

func TestCodexKeepsTheUsersOwnHook(t *testing.T) {
	t.Parallel()
	l := newLab(testbed.New(t), "codex")
	config, command := filepath.Join(l.Home, ".codex", "config.toml"), "echo >"+l.Path("hooked")
	hash := sha256.Sum256([]byte(`{"event_name":"user_prompt_submit","hooks":[{"async":false,"command":"` + command + `","timeout":600,"type":"command"}]}`))
	l.Write(config, l.Read(config)+fmt.Sprintf("[[hooks.UserPromptSubmit]]\nhooks = [{type = \"command\", command = %q}]\n[hooks.state.%q]\ntrusted_hash = \"sha256:%x\"\n",
		command, config+":user_prompt_submit:0:0", hash))
	l.start("lab")
	l.ask("lab", "hello")
	l.Await(l.Path("hooked"))
}

func TestClaudeThroughItsPlugin(t *testing.T) {
	t.Parallel()
	l := newLab(testbed.New(t), "claude")
	path := l.Plugin("claude")
	l.start("lab", "--prompt", "one")
	l.ask("lab", "two")
	l.KillServer()
	l.Spawn("restore").OK()
	testbed.Equal(t, "prompts", l.ask("lab", "three"), []string{"one", "two", "three"})
	l.Await(path + ".pids")
}

func TestNoAskIsInheritedUntilAPersonTakesItBack(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		if l.provider == "claude" {
			l.Env["IS_SANDBOX"] = "1" // it refuses the mode to root otherwise
			l.Write(filepath.Join(l.Home, ".claude", "settings.json"), `{"skipDangerousModePermissionPrompt":true}`)
		}
		l.Person("-d", "-n", "lab", "-p", l.provider, "--mode", "no-ask").OK()
		command := fmt.Sprintf("mock:run=env PATH=%s spawn -n child -p %s --mode no-ask --dry-run --json | tee ", l.Path("bin"), l.provider)
		l.Spawn("send", "lab", "mock:sandboxed "+command+"before", "--wait").OK()
		testbed.Contains(t, l.Await("before"), `"allowed":true`)

		shown := func(text string) func(string) bool {
			return func(screen string) bool { return strings.Contains(screen, text) }
		}
		switch l.provider {
		case "claude":
			for !strings.Contains(l.screen("lab"), "manual mode on") {
				was := l.screen("lab")
				l.keys("lab", "BTab")
				l.awaitScreen("lab", "the next mode", func(screen string) bool { return screen != was })
			}
		case "codex":
			l.Spawn("send", "lab", "/permissions", "--command").OK()
			l.awaitScreen("lab", "the menu", shown("Ask for approval"))
			l.keys("lab", "1")
		case "grok":
			l.keys("lab", "C-o")
		}
		l.AwaitState("lab", membrane.Idle)
		l.Spawn("send", "lab", command+"after", "--wait").Exits(3)
		l.Person("answer", "lab", "yes").OK()
		testbed.Contains(t, l.Await("after"), `"allowed":false`)
	})
}

func TestDoctorStartsTheRealCLI(t *testing.T) {
	for _, provider := range slices.Sorted(maps.Keys(setups)) {
		t.Run(provider, func(t *testing.T) {
			l := newLab(testbed.New(t), provider)
			l.Spawn("doctor", provider).OK("keeps every rule", "flags: accepted", "ok    state")
			testbed.Equal(t, "requests", len(l.model.Requests()), 0)
		})
	}
}

// These CLIs are slow to start, and so have the machine to themselves.
func TestAManifestsNoAskModeRunsAToolThatHasItsMarker(t *testing.T) {
	for provider, marker := range map[string]string{"gemini": "GEMINI_CLI=1", "copilot": "COPILOT_CLI=1", "opencode": "OPENCODE=1"} {
		t.Run(provider, func(t *testing.T) {
			l := newLab(testbed.New(t), provider)
			l.Person("-d", "-n", "lab", "-p", provider, "--model", clis[provider].model, "--mode", "no-ask").OK()
			l.Spawn("send", "lab", "mock:run=env | tee ran", "--wait").OK()
			testbed.Contains(t, l.Await("ran"), marker)
		})
	}
}
