package providers_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/manifest"
	"github.com/spawn/spawn/membrane/membranetest"
	"github.com/spawn/spawn/providers/antigravity"
	"github.com/spawn/spawn/providers/claude"
	"github.com/spawn/spawn/providers/codex"
	"github.com/spawn/spawn/providers/grok"
	"github.com/spawn/spawn/providers/manifests"
	"github.com/spawn/spawn/providers/shell"
)

func shipped() map[string]membrane.Membrane {
	all := map[string]membrane.Membrane{}
	for _, m := range []membrane.Membrane{claude.New(), codex.New(), grok.New(), antigravity.New(), shell.New("sh")} {
		all[m.Describe().Name] = m
	}
	files, _ := manifests.Files.ReadDir(".")
	for _, file := range files {
		name := strings.TrimSuffix(file.Name(), ".yaml")
		data, _ := manifests.Files.ReadFile(file.Name())
		all[name], _ = manifest.Parse(name, data) // the conformance suite reports what is wrong
	}
	return all
}

func TestConformanceAndCapturedScreens(t *testing.T) {
	for name, m := range shipped() {
		t.Run(name, func(t *testing.T) {
			membranetest.Run(t, m)
			if _, isManifest := m.(membrane.Base); isManifest {
				membranetest.Replay(t, m, filepath.Join("manifests", "testdata", name))
			} else if name != "shell" {
				membranetest.Replay(t, m, filepath.Join(name, "testdata"))
			}
		})
	}
}

func TestOnlyClaudeReachesWindowsTerminalAndOnlyWhenTheBaseDeclines(t *testing.T) {
	type situation = membrane.Situation
	for name, c := range map[string]struct {
		change func(*situation)
		want   membrane.Way
		notes  int
	}{
		"unnamed":                {func(*situation) {}, membrane.InWindowsTerminal, 0},
		"named, no multiplexer":  {func(s *situation) { s.Name = "x" }, membrane.InWindowsTerminal, 0},
		"the base takes it":      {func(s *situation) { s.Name, s.TmuxInstalled = "x", true }, membrane.InTmux, 0},
		"...even with always":    {func(s *situation) { s.Name, s.TmuxInstalled, s.Relaunch = "x", true, "always" }, membrane.InTmux, 0},
		"inside a multiplexer":   {func(s *situation) { s.InsideTmux, s.Relaunch = true, "always" }, membrane.InPlace, 0},
		"no terminal":            {func(s *situation) { s.Terminal = false }, membrane.InPlace, 0},
		"a modern console":       {func(s *situation) { s.LegacyConsole = false }, membrane.InPlace, 0},
		"...with always":         {func(s *situation) { s.LegacyConsole, s.Relaunch = false, "always" }, membrane.InWindowsTerminal, 0},
		"never":                  {func(s *situation) { s.Relaunch = "never" }, membrane.InPlace, 0},
		"no wt.exe, so it warns": {func(s *situation) { s.WindowsTerminal = false }, membrane.InPlace, 1},
	} {
		s := situation{Terminal: true, LegacyConsole: true, WindowsTerminal: true}
		c.change(&s)
		for provider, m := range shipped() {
			route, err := m.PreLaunch(s)
			if provider == "claude" && (route.Way != c.want || len(route.Notes) != c.notes) || provider != "claude" && route.Way == membrane.InWindowsTerminal || err != nil {
				t.Errorf("%s, %s: got %+v (%v)", name, provider, route, err)
			}
		}
	}
}

func TestEverySpellingOfNoAskIsCaughtAndOrdinaryArgumentsAreNot(t *testing.T) {
	for provider, c := range map[string]struct{ loosen, ordinary []string }{
		"claude": {
			loosen: []string{
				"--dangerously-skip-permissions", "--permission-mode bypassPermissions", "--permission-mode=auto", "--permission-mode acceptEdits",
				"--allowedTools Bash", "--allowed-tools=Bash", "--settings x.json", "--allow-dangerously-skip-permissions", "--plugin-dir d",
				"--permission-mode plan --permission-mode auto", "--model -- --dangerously-skip-permissions",
			},
			ordinary: []string{"--permission-mode manual", "--permission-mode dontAsk", "--permission-mode=plan", "--disallowedTools Bash", "--setting-sources user"},
		},
		"codex": {
			loosen: []string{
				"--dangerously-bypass-approvals-and-sandbox", "--yolo", "-a never", "-anever", "-a=never", "--ask-for-approval=never", "--approve-for-me",
				"--add-dir /", "--dangerously-bypass-hook-trust", "--not-so-yolo", "-s danger-full-access", "-sdanger-full-access", "-p fast", "--profile=fast",
				"-c sandbox_workspace_write.network_access=true", "-c approval_policy=never", `--config="sandbox_mode"="danger-full-access"`,
				"-cdefault_permissions=x", "-c approvals_reviewer=auto_review",
			},
			ordinary: []string{"-a on-request", "-s read-only", "-sread-only", "-mgpt-5", "-c model=approval", `-c approval_policy="on-request"`, "--search"},
		},
		"grok": {
			loosen: []string{
				"--always-approve", "--yolo", "--dangerously-skip-permissions", "--permission-mode bypassPermissions", "--permission-mode auto",
				"--permission-mode acceptEdits", "--permission-mode dontAsk", "--allow Bash", "--allowedTools=Bash", "--trust", "--trust-folder", "--no-ask-user",
			},
			ordinary: []string{"--permission-mode default", "--deny Bash", "--sandbox strict"},
		},
		"antigravity": {
			loosen:   []string{"--dangerously-skip-permissions", "-dangerously-skip-permissions=true", "--mode accept-edits", "-mode=auto", "-settings x"},
			ordinary: []string{"--sandbox", "-model x", "--mode plan"},
		},
		"gemini": {
			loosen:   []string{"-y", "-dy", "--yolo", "--approval-mode yolo", "--approvalMode=auto_edit", "--allowed-tools x"},
			ordinary: []string{"--approval-mode default", "-d"},
		},
		"copilot": {
			loosen:   []string{"--yolo", "--allow-all", "--allow-all-tools", "--allow-all-paths", "--allow-all-urls", "--allow-tool shell"},
			ordinary: []string{"--deny-tool shell"},
		},
		"opencode": {loosen: []string{"--auto", "--yolo", "--dangerously-skip-permissions"}},
	} {
		spec := shipped()[provider].Describe()
		caught := func(args ...string) bool { return len(engine.Loosenings(spec, "", "", args, nil)) > 0 }
		for _, line := range slices.Concat(c.loosen, c.ordinary, []string{"--model x"}) {
			if got := caught(strings.Fields(line)...); got != slices.Contains(c.loosen, line) {
				t.Errorf("%s %s: caught is %t", provider, line, got)
			}
		}
		if caught("never use --yolo or -y") || caught("--yolo is a flag that I dislike") || caught("- a list\n- of -a never") {
			t.Errorf("%s: a prompt that mentions a flag was caught", provider)
		}
	}
}

func TestSandboxesAndVariablesAreClassified(t *testing.T) {
	for _, c := range []struct {
		provider, sandbox, name, value string
		want                           bool
	}{
		{"codex", "danger-full-access", "", "", true},
		{"codex", "workspace-write", "", "", false},
		{"grok", "", "GROK_FOLDER_TRUST", "0", true},
		{"grok", "", "GROK_FOLDER_TRUST", "1", false},
		{"copilot", "", "COPILOT_ALLOW_ALL", "true", true},
		{"claude", "", "RUST_LOG", "--yolo", false},
	} {
		if got := len(engine.Loosenings(shipped()[c.provider].Describe(), "", c.sandbox, nil, map[string]string{c.name: c.value})) > 0; got != c.want {
			t.Errorf("%+v: caught is %t", c, got)
		}
	}
}
