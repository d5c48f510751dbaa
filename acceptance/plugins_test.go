//go:build unix

package acceptance

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
)

// runs returns the pid of each time that a plugin has been started.
func runs(w *testbed.World, path string) (pids []int) {
	for _, word := range strings.Fields(w.Read(path + ".pids")) {
		pids = append(pids, w.Number(word))
	}
	return pids
}

func TestBuiltInServedAsAPluginPlansAndReadsTheSame(t *testing.T) {
	t.Parallel()
	for _, name := range coreProviders {
		t.Run(name, func(t *testing.T) {
			w := world(t)
			w.Write("brief.md", "be brief")
			w.Write("lab.yaml", "model: m\nmode: ask\nstarter_prompt_path: brief.md\nprovider: "+name)
			random := regexp.MustCompile(`[0-9a-f-]{36,}|[A-Z2-7]{26}`)
			observe := func() (seen []string) {
				seen = append(seen, random.ReplaceAllString(w.Spawn("lab.yaml", "--dry-run", "--prompt", "é \xff", "--", "").OK().Stdout, ""))
				seen = append(seen, w.Spawn("-p", name, "--prompt", "x", "--", "--").Stderr)
				w.Launch("probe", "-p", name)
				for _, prompt := range []string{"run until ls go; do sleep 0.01; done", "ask Go on?"} {
					seen = append(seen, w.Status("probe").Summary())
					w.Spawn("send", "probe", prompt).OK()
					seen = append(seen, w.Status("probe").Summary())
					w.Write("go", "")
					w.Spawn("wait", "probe")
				}
				w.Spawn("stop", "probe").OK()
				w.Spawn("rm", "probe").OK()
				testbed.Must(t, os.Remove(filepath.Join(w.Dir, "go")))
				return seen
			}
			inProcess := observe()
			path := w.Plugin(name)
			testbed.Equal(t, "through the plugin", observe(), inProcess)
			testbed.Contains(t, strings.Join(inProcess[2:], " "), "idle working idle blocked")
			w.Spawn("providers").OK(path)
		})
	}
}

func TestPluginIsFoundOnlyWhereItShouldBe(t *testing.T) {
	w := world(t)
	served := testbed.Build(t, "internal/testbed/served", "")
	w.Link("spawn-membrane-onpath", served)
	w.Link("spawn-membrane-claude", served)
	testbed.Must(t, os.Symlink(served, filepath.Join(w.Dir, "spawn-membrane-here")))
	w.Launch("a", "-p", "onpath")
	w.Launch("b", "-p", "claude")
	testbed.Equal(t, "runs of one on PATH that has a built-in's name", len(runs(w, w.Path("bin", "spawn-membrane-claude"))), 0)
	w.With("PATH=.::"+w.Env["PATH"]).Spawn("-n", "c", "-p", "here").Exits(2, "no provider")
	w.Spawn("-n", "c", "-p", "../../bin/x").Exits(2, "no provider")
}

func TestPluginStartsOnceSeesNoKeysAndIsGoneAfterwards(t *testing.T) {
	w := world(t).With("STANDIN_KEY=hunter2")
	path, unused := w.Plugin("data"), w.Plugin("unused")
	for i := range 3 {
		env := w.Report(w.Launch(fmt.Sprint("lab", i), "-p", "data").PID).Env
		testbed.Equal(t, "the key in the agent, and in the plugin", []string{env["STANDIN_KEY"], env["PLUGIN_SAW"]}, []string{"hunter2", ""})
	}
	before := len(runs(w, path))
	w.Spawn("ls").OK("idle")
	testbed.Equal(t, "runs for one ls", len(runs(w, path))-before, 1)
	for _, args := range [][]string{{"attach", "lab0"}, {"-p", "data"}} {
		w.Terminal("spawn", args...).Expect("ready>")
		testbed.Equal(t, "a plugin lives", slices.ContainsFunc(runs(w, path), testbed.Alive), false)
	}
	testbed.Equal(t, "runs of one that was not needed", len(runs(w, unused)), 0)
}

func TestLongCommandKeepsOnlyAPluginWithStateCodeAndNoneOutlivesSIGKILL(t *testing.T) {
	w := world(t)
	data, observes := w.Plugin("data"), w.Plugin("observes")
	w.Launch("a", "-p", "data")
	w.Launch("b", "-p", "observes")
	alive := func(path string) bool { return slices.ContainsFunc(runs(w, path), testbed.Alive) }
	watch := w.Command("spawn", "ls", "--watch")
	out, err := watch.StdoutPipe()
	testbed.Must(t, errors.Join(err, watch.Start()))
	lines := bufio.NewScanner(out)
	lines.Scan()
	testbed.Equal(t, "alive: data, observes", []bool{alive(data), alive(observes)}, []bool{false, true})
	w.Tmux("send-keys", "-t", "=a:", "work 1m", "Enter")
	lines.Scan()
	lines.Scan()
	testbed.Contains(t, lines.Text(), "a working")
	_ = errors.Join(watch.Process.Kill(), watch.Wait())
	testbed.Eventually(t, "the plugin to go", func() bool { return !alive(observes) })

	stalls := w.Plugin("stalls")
	launcher := w.Command("spawn", "-n", "c", "-p", "stalls")
	testbed.Must(t, launcher.Start())
	w.Await(stalls + ".planning")
	_ = errors.Join(launcher.Process.Kill(), launcher.Wait())
	testbed.Eventually(t, "the stalled plugin to go", func() bool { return !alive(stalls) })
}

func TestBadPluginGivesOneClearErrorAndSparesTheRest(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, says string }{
		"old":       {"echo '1|0|unix|/none|grpc'; sleep 600", "too old"},
		"new":       {"echo '1|2|unix|/none|grpc'; sleep 600", "too new"},
		"hangs":     {"sleep 600", "did not start within"},
		"crashes":   {"echo no such library >&2; exit 3", "no such library"},
		"floods":    {"while :; do echo y; echo y >&2; done", "instead of the handshake"},
		"other":     {"exit 0", "is it a membrane plugin?"},
		"lies":      {"echo '1|1|unix|/none|grpc'; sleep 600", "crashed"},
		"noisy":     {"", "debug: starting"},
		"malformed": {"", "malformed"},
		"misnamed":  {"", `calls itself "other"`},
		"stalls":    {"", "did not answer within"},
		"panics":    {"", "a bug in the plugin"},
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t)
			manifest := w.Write(w.Config("membranes", name+".yaml"), testbed.Manifest)
			w.Launch("earlier", "-p", name)
			testbed.Must(t, os.Remove(manifest))
			var path string
			if c.script == "" {
				path = w.Plugin(name)
			} else {
				path = w.Write(w.Config("membranes", "spawn-membrane-"+name), "#!/bin/sh\necho $$ >>$0.pids\n"+c.script)
			}
			r := w.Spawn("-n", "lab", "-p", name)
			if r.Code == 0 || strings.Count(r.Stderr, "\n") != 1 {
				t.Fatalf("exit code %d, and not one line: %s", r.Code, r.Stderr)
			}
			testbed.Contains(t, r.Stderr, path, c.says)
			w.Launch("fine", "-p", "standin")
			testbed.Equal(t, "agents listed", len(w.List()), 2)
			w.Spawn("stop", "earlier").OK()
			testbed.Eventually(t, "no plugin to be left", func() bool { return !slices.ContainsFunc(runs(w, path), testbed.Alive) })
		})
	}
}

func TestPluginMayChatterOnceItServes(t *testing.T) {
	w := world(t)
	w.Plugin("chatters")
	r := w.Spawn("-n", "lab", "-p", "chatters").OK()
	testbed.Omits(t, r.Stdout+r.Stderr, "chatter")
}

func TestBadManifestOrInertPluginIsNamed(t *testing.T) {
	w := world(t)
	path := w.Write(w.Config("membranes", "bad.yaml"), "binary: standin\nrulez: []\n")
	w.Spawn("-n", "lab", "-p", "bad").Exits(2, path, "line 2", "no such key: rulez")
	w.Spawn("providers").OK("rulez", "claude")
	w.Spawn("doctor").Exits(1, "membrane bad")
	path = w.Write(w.Config("membranes", "spawn-membrane-inert"), "")
	testbed.Must(t, os.Chmod(path, 0o600))
	w.Spawn("-n", "lab", "-p", "inert").Exits(2, path, "not executable")
}

func TestCursorExampleCreatesItsChatOnce(t *testing.T) {
	w := world(t)
	w.Link("cursor-agent", testbed.Build(t, "internal/testbed/standin", ""))
	w.Link("spawn-membrane-cursor", testbed.Build(t, "examples/spawn-membrane-cursor", ""))
	id := w.Launch("lab", "-p", "cursor").Conversation
	testbed.Contains(t, id, "chat-")
	w.Spawn("restart", "lab").OK()
	testbed.Equal(t, "arguments", w.Report(w.Status("lab").PID).Args, []string{"--resume", id})
}

// block returns the first code block of that language in a page of the docs.
func block(t *testing.T, page, language string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testbed.Root(), "docs", page))
	testbed.Must(t, err)
	_, rest, _ := strings.Cut(string(text), "```"+language+"\n")
	code, _, _ := strings.Cut(rest, "```")
	return code
}

func TestMembranesFromTheDocsPageWork(t *testing.T) {
	w := world(t)
	w.Write(w.Path("bin", "acme"), "#!/bin/sh\nwhile printf 'acme> '; read -r line; do printf 'esc to stop'; sleep 1; echo; done\n")
	check := func(source string, lines int) {
		t.Helper()
		if n := strings.Count(source, "\n"); n == 0 || n >= lines {
			t.Fatalf("the example has %d lines", n)
		}
		w.Spawn("doctor", "acme").OK("conformance", "accepted", "state: idle")
		w.Spawn("-n", "lab", "-p", "acme", "--fresh").OK("lab is idle")
		w.Spawn("ls").OK("acme")
		w.Spawn("send", "lab", strings.Repeat("a line that wraps ", 20)).OK()
		w.Spawn("wait", "lab").OK()
		w.Spawn("stop", "lab").OK()
	}
	path := w.Write(w.Config("membranes", "acme.yaml"), block(t, "membranes.md", "yaml"))
	check(w.Read(path), 20)
	testbed.Must(t, os.Remove(path))

	source := w.Write("main.go", block(t, "plugins.md", "go"))
	mod := strings.Replace(w.Read(filepath.Join(testbed.Root(), "go.mod")), "module github.com/spawn/spawn", "module example.com/acme", 1)
	w.Write("go.mod", mod+"require github.com/spawn/spawn v0.0.0\nreplace github.com/spawn/spawn => "+strconv.Quote(testbed.Root()))
	w.Write("go.sum", w.Read(filepath.Join(testbed.Root(), "go.sum")))
	build := exec.Command("go", "build", "-o", w.Config("membranes", "spawn-membrane-acme"))
	build.Dir, build.Env = w.Dir, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	check(w.Read(source), 40)
}
