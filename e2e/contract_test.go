//go:build e2e && linux

package e2e

import (
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

var withHog = flag.Bool("hog", true, "run the contract beside a process that keeps a core busy")

// cli is what a person knows of a CLI, and spawn's tests cannot ask spawn.
type cli struct {
	model           string // for --model, where the CLI's setup does not pick one
	newConversation string // the command
	interruptKeys   string // by tmux's names, with spaces between
}

var clis = map[string]cli{
	"claude":   {newConversation: "/clear", interruptKeys: "Escape"},
	"codex":    {newConversation: "/new", interruptKeys: "Escape"},
	"grok":     {newConversation: "/new", interruptKeys: "C-c"},
	"gemini":   {model: "gemini-2.5-flash", newConversation: "/clear", interruptKeys: "Escape"},
	"copilot":  {model: "mock", newConversation: "/clear", interruptKeys: "C-c"},
	"opencode": {model: "mock/mock", newConversation: "/new", interruptKeys: "Escape Escape"},
}

// row is one promise. Its check fails if spawn misleads, and otherwise returns what docs/providers.md must say.
type row struct {
	name  string
	check func(t *testing.T, l lab) (cell string)
}

const (
	yes     = "yes"
	refused = "refused"
)

// TestContract runs every row for every CLI. The rows share the agent lab, and each can run alone: -run TestContract/grok/queue.
func TestContract(t *testing.T) {
	declared := declaredContract(t)
	if *withHog {
		startHog(t)
	}
	for _, provider := range slices.Sorted(maps.Keys(setups)) {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			shared := newLab(testbed.New(t), provider)
			for _, r := range contract {
				t.Run(r.name, func(t *testing.T) {
					l := shared.during(t)
					defer l.discardIfFailed()
					l.ensureStarted()
					testbed.Equal(t, "the result, against docs/providers.md", r.check(t, l), declared[r.name][provider])
				})
			}
		})
	}
}

// declaredContract reads the table in docs/providers.md, by row and provider.
func declaredContract(t *testing.T) map[string]map[string]string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(testbed.Root(), "docs", "providers.md"))
	testbed.Must(t, err)
	_, section, _ := strings.Cut(string(page), "\n## The contract\n")
	_, table, _ := strings.Cut(section, "\n\n| Provider ")
	table, _, _ = strings.Cut(table, "\n\n")
	cells := func(line string) []string { return strings.Split(strings.Trim(line, "| "), " | ") }
	lines := strings.Split(table, "\n")
	if len(lines) < 3 {
		t.Fatal("docs/providers.md has no table under The contract")
	}

	var names []string
	declared := map[string]map[string]string{}
	for _, r := range contract {
		names = append(names, r.name)
		declared[r.name] = map[string]string{}
	}
	testbed.Equal(t, "the table's columns", cells(strings.ToLower(lines[0])), names)
	for _, line := range lines[2:] {
		provider, results := cells(line)[0], cells(line)[1:]
		testbed.Equal(t, provider+"'s cells", len(results), len(names))
		for i, name := range names {
			declared[name][provider] = results[i]
		}
	}
	testbed.Equal(t, "the table's providers", slices.Sorted(maps.Keys(declared[names[0]])), slices.Sorted(maps.Keys(setups)))
	return declared
}

// startHog keeps one core busy until the test ends.
func startHog(t *testing.T) {
	t.Helper()
	hog := exec.Command(testbed.Need(t, "sh"), "-c", "while :; do :; done")
	hog.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	testbed.Must(t, hog.Start())
	t.Cleanup(func() { _, _ = hog.Process.Kill(), hog.Wait() })
}

// during returns the lab with its failures reported to a subtest.
func (l lab) during(t *testing.T) lab {
	l.World = l.With()
	l.TB = t
	return l
}

// launchArgs are those of an agent of this CLI that asks.
func (l lab) launchArgs(name string, more ...string) []string {
	args := []string{"--name", name, "--provider", l.provider, "--mode", "ask"}
	if model := clis[l.provider].model; model != "" {
		args = append(args, "--model", model)
	}
	return append(args, more...)
}

const (
	firstPrompt = "--not-a-flag it's \"$(here)\"\nnaïve;"
	starterHead = `- STARTER-BEGINS "quoted" \ é`
)

// ensureStarted launches lab, with a starter and a first prompt, unless an earlier row has left it idle.
func (l lab) ensureStarted() {
	l.TB.Helper()
	if l.Spawn("wait", "lab", "--for", string(membrane.Idle), "--timeout", testbed.Patience.String()).Code == 0 {
		return
	}
	l.Spawn("rm", "lab", "--stop")
	brief := l.Write(l.Path("brief.md"), starterHead+"\n"+strings.Repeat("Keep to the rules of this project.\n", 2800)+"STARTER-ENDS")
	l.Write(l.Config("cells", "lab.yaml"), "auth: inherit\nstarter_prompt_path: "+brief)
	l.Spawn(l.launchArgs("lab", "--prompt", firstPrompt)...).OK()
	l.Spawn("wait", "lab").OK()
}

// discardIfFailed keeps one row's failure out of the next.
func (l lab) discardIfFailed() {
	if !l.TB.Failed() {
		return
	}
	for _, agent := range l.List() {
		l.TB.Log(agent.Sentence(), "\n", l.Spawn("read", agent.Name, "--screen").Stdout, l.Spawn("log", agent.Name).Stdout)
		l.Spawn("rm", agent.Name, "--stop")
	}
	l.model.Release()
}
