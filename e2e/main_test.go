//go:build e2e && linux

package e2e

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/internal/testbed/mockmodel"
	"github.com/spawn/spawn/membrane"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// lab is a World whose real CLIs talk to a mock model.
type lab struct {
	*testbed.World
	model    *mockmodel.Model
	provider string
}

const key = "made-up-key-01234567"

// newLab sets the CLIs up so that they trust the project's folder, and open no dialog at start.
func newLab(w *testbed.World, provider string) lab {
	w.TB.Helper()
	pinned := filepath.Join(testbed.Root(), "e2e", "clis", "node_modules", ".bin", provider)
	if _, err := os.Stat(pinned); err != nil {
		testbed.Lacks(w.TB, "the pinned %s; run `task clis`", provider)
	}
	w.Link(provider, pinned)
	w.Provide("node", "bash", "tee", "git", "ps", "uname", "which")
	model := mockmodel.New()
	server := httptest.NewServer(model)
	w.TB.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	fill := strings.NewReplacer("<url>", server.URL, "<dir>", w.Dir, "<key>", key)
	for path, content := range setups[provider].files {
		w.Write(filepath.Join(w.Home, path), fill.Replace(content))
	}
	for name, value := range setups[provider].env {
		w.Env[name] = fill.Replace(value)
	}
	w.TB.Cleanup(func() {
		if w.TB.Failed() {
			w.TB.Log(w.Spawn("read", "lab", "--screen").Stdout)
		}
	})
	return lab{w, model, provider}
}

var setups = map[string]struct{ files, env map[string]string }{
	"claude": {
		files: map[string]string{".claude.json": `{"hasCompletedOnboarding":true,"projects":{"<dir>":{"hasTrustDialogAccepted":true}},"customApiKeyResponses":{"approved":["<key>"]}}`},
		env:   map[string]string{"ANTHROPIC_API_KEY": "<key>", "ANTHROPIC_BASE_URL": "<url>", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
	},
	"codex": {
		files: map[string]string{".codex/config.toml": `model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
[model_providers.mock]
name = "mock"
base_url = "<url>/v1"
env_key = "MOCK_LOGIN"
wire_api = "responses"
[projects."<dir>"]
trust_level = "trusted"
`},
		env: map[string]string{"MOCK_LOGIN": "<key>"},
	},
	"grok": {
		files: map[string]string{".grok/config.toml": `[cli]
auto_update = false
[models]
default = "mock"
[model.mock]
model = "mock"
base_url = "<url>/v1"
api_key = "<key>"
`},
		env: map[string]string{"GROK_TELEMETRY_ENABLED": "0"},
	},
	"gemini": {
		files: map[string]string{
			".gemini/settings.json":       `{"security":{"auth":{"selectedType":"gemini-api-key"}},"general":{"enableAutoUpdate":false},"privacy":{"usageStatisticsEnabled":false}}`,
			".gemini/trustedFolders.json": `{"<dir>":"TRUST_FOLDER"}`,
		},
		env: map[string]string{"GEMINI_API_KEY": "<key>", "GOOGLE_GEMINI_BASE_URL": "<url>"},
	},
	"copilot": {
		files: map[string]string{".copilot/config.json": `{"trustedFolders":["<dir>"]}`},
		env:   map[string]string{"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": "<url>/v1", "COPILOT_MODEL": "mock"},
	},
	"opencode": {
		files: map[string]string{".config/opencode/opencode.json": `{"autoupdate":false,"model":"mock/mock","permission":{"bash":"ask"},
"provider":{"mock":{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":"<url>/v1","apiKey":"<key>"},"models":{"mock":{}}}}}`},
	},
}

// eachCLI runs a test for claude, codex and grok.
func eachCLI(t *testing.T, test func(t *testing.T, l lab)) {
	t.Parallel()
	for _, provider := range []string{"claude", "codex", "grok"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			test(t, newLab(testbed.New(t), provider))
		})
	}
}

// start launches the CLI in the mode that asks, and waits until it is idle.
func (l lab) start(name string, args ...string) {
	l.TB.Helper()
	l.Launch(name, append([]string{"--provider", l.provider, "--mode", "ask"}, args...)...)
	l.AwaitState(name, membrane.Idle)
}

// ask sends a prompt, checks the reply, and returns the prompts that the model was given with it.
func (l lab) ask(name, prompt string) []string {
	l.TB.Helper()
	testbed.Equal(l.TB, "reply", l.Spawn("send", name, prompt, "--wait").OK().Stdout, mockmodel.Reply(prompt)+"\n")
	return l.heard()
}

// heard returns the prompts of the model's latest request, without guard spaces.
func (l lab) heard() (prompts []string) {
	if requests := l.model.Requests(); len(requests) > 0 {
		for _, prompt := range requests[len(requests)-1].Prompts {
			prompts = append(prompts, strings.TrimSpace(prompt))
		}
	}
	return prompts
}

// keys types as a person in the pane would.
func (l lab) keys(name string, keys ...string) {
	l.TB.Helper()
	l.Tmux(append([]string{"send-keys", "-t", "=" + name + ":"}, keys...)...)
}

func (l lab) screen(name string) string { return l.Tmux("capture-pane", "-p", "-t", "="+name+":") }

func (l lab) awaitScreen(name, what string, holds func(screen string) bool) {
	l.TB.Helper()
	testbed.Eventually(l.TB, what, func() bool { return holds(l.screen(name)) })
}

// needsPermission is a prompt whose command adds a line to the file ran.
const needsPermission = "mock:run=echo x | tee -a ran"
