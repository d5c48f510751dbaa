//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/internal/watcher"
)

// windows is a Wine prefix with the real Windows binary, and stand-ins on its PATH.
type windows struct {
	*testbed.World
	wine string
}

func dos(path string) string { return "Z:" + strings.ReplaceAll(path, "/", `\`) }

// newWindows gives a test folders of its own in a prefix that tests share.
func newWindows(t *testing.T, prefix string) windows {
	t.Helper()
	w := windows{testbed.New(t).In("my project"), testbed.Need(t, "wine")}
	w.World = w.With("WINEPREFIX="+prefix, "WINEDEBUG=-all", "PATH=/usr/bin:/bin", "SHELL", "TMPDIR="+prefix, "WINEPATH="+dos(w.tools()),
		"STANDIN_DIR="+dos(w.Path("reports")), "SPAWN_STATE_DIR="+dos(w.Path("state")), "XDG_CONFIG_HOME="+dos(filepath.Dir(w.Config())))
	w.install("a;b/spawn.exe", "cmd/spawn")
	w.Write(w.Config("membranes", "standin.yaml"), testbed.Manifest)
	t.Cleanup(func() { w.spawn("stop", "--all") })
	return w
}

func (w windows) tools(elements ...string) string {
	return w.Path("my tools", filepath.Join(elements...))
}

// self has a ";" in its path, at which wt would split.
func (w windows) self() string { return w.tools("a;b", "spawn.exe") }

func (w windows) install(name, pkg string) {
	path := w.tools(name)
	testbed.Must(w.TB, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.Link(testbed.Build(w.TB, pkg, "windows"), path)))
}

func (w windows) spawn(args ...string) testbed.Result {
	// Under Wine, a process that stays would hold the test's own pipes open.
	const viaFile = `"$@" >"$0" 2>&1; code=$?; cat "$0"; rm "$0"; exit $code`
	return w.Run("sh", slices.Concat([]string{"-c", viaFile, w.Path("output"), w.wine, dos(w.self())}, args)...)
}

func (w windows) console(args ...string) *testbed.Terminal {
	return w.Terminal(w.wine, append([]string{dos(w.self())}, args...)...)
}

// report waits for that of the one stand-in that has run since the last call.
func (w windows) report() testbed.Report {
	w.TB.Helper()
	var files []string
	testbed.Eventually(w.TB, "a report", func() bool {
		files, _ = filepath.Glob(w.Path("reports", "*.json"))
		return len(files) > 0
	})
	report := w.ReportAt(files[0])
	testbed.Equal(w.TB, "agents started", len(files), 1)
	testbed.Must(w.TB, os.Remove(files[0]))
	return report
}

const (
	standIn = "internal/testbed/standin"
	hostile = `a; b & ver | "q" ^ %PATH% 100% \" é\`
)

func TestWindows(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "x86_64-w64-mingw32-ld")
	host := testbed.New(t)
	host = host.With("WINEPREFIX="+host.Path("prefix"), "TMPDIR="+host.Path("prefix"), "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=", "PATH=/usr/bin:/bin")
	testbed.Must(t, os.Mkdir(host.Path("prefix"), 0o700))
	wineserver := testbed.Need(t, "wineserver")
	t.Cleanup(func() { host.Run(wineserver, "--kill") }) // this prefix's alone
	testbed.Must(t, host.Command(filepath.Join(testbed.Root(), "e2e", "wine-prefix.sh")).Run())
	for name, test := range map[string]func(*testing.T, windows){
		"relaunch": relaunchInWindowsTerminal, "shims": relaunchThroughShims, "in place": runInPlace, "psmux": driveThroughPsmux, "the rest": recordsApprovalAndPlugins,
		"queue": deliverAfterTheSenderHasExited,
	} {
		t.Run(name, func(t *testing.T) { test(t, newWindows(t, host.Path("prefix"))) })
	}
}

// relaunch runs claude from a console, and checks what reached it in the tab.
func relaunch(t *testing.T, w windows, name string) testbed.Report {
	t.Helper()
	w.World = w.With("ANTHROPIC_API_KEY=stale", "Anthropic_Base_Url=stale", "OTHER=kept", "STANDIN_FIRST=exit 6")
	w.console("-n", name, "-p", "claude", "--auth", "subscription", "--prompt", hostile).Wait().OK("Windows Terminal")
	report := w.report()
	testbed.Equal(t, "prompt, folder, name, tab, other", []string{report.Args[len(report.Args)-1], report.Dir, report.Env["SPAWN_NAME"], report.Env["WT_SESSION"], report.Env["OTHER"]},
		[]string{hostile, dos(w.Dir), name, "tab", "kept"})
	testbed.Omits(t, fmt.Sprint(report.Env), "stale")
	testbed.Contains(t, w.Read(w.tools("wt.exe.log")), "_pane")
	testbed.Omits(t, w.Read(w.tools("wt.exe.log")), "& ver", name+" ", "project")
	w.spawn("wait", name, "--for", "exited", "--timeout", "30s").OK("code 6")
	return report
}

func relaunchInWindowsTerminal(t *testing.T, w windows) {
	w.install("claude.exe", standIn)
	w.install("grok.exe", standIn)
	quick := windows{w.With("STANDIN_FIRST=exit 6"), w.wine}
	inPlace := func(w windows, provider string, says ...string) {
		t.Helper()
		w.console("-p", provider).Wait().Exits(6, says...)
		testbed.Equal(t, "tab", w.report().Env["WT_SESSION"], "")
	}
	inPlace(quick, "claude", "input may break")
	w.install("wt.exe", "internal/testbed/wt")
	relaunch(t, w, "lab")
	inPlace(quick, "grok")
	inPlace(windows{quick.With("SPAWN_WT=never"), w.wine}, "claude")
	w.Write(w.tools("wt.exe.broken"), "")
	inPlace(quick, "claude", "could not relaunch")
	testbed.Equal(t, "runs of wt", strings.Count(w.Read(w.tools("wt.exe.log")), "\n"), 2)
}

func relaunchThroughShims(t *testing.T, w windows) {
	w.install("wt.exe", "internal/testbed/wt")
	w.install("node.exe", standIn)
	w.install("node_modules/cli/claude.exe", standIn)
	shims := filepath.Join(testbed.Root(), "internal", "launch", "testdata")
	w.Write(w.tools("claude.cmd"), w.Read(filepath.Join(shims, "exe.cmd")))
	relaunch(t, w, "native")
	w.Write(w.tools("claude.cmd"), w.Read(filepath.Join(shims, "node.cmd")))
	testbed.Equal(t, "node's script", relaunch(t, w, "script").Args[0], dos(w.tools("node_modules/cli/cli.js")))
	w.Write(w.tools("claude.cmd"), "@node.exe %*\r\n")
	w.spawn("-p", "claude", "--prompt", "a&ver").Exits(2, "batch file")
}

func runInPlace(_ *testing.T, w windows) {
	w.install("standin.exe", standIn)
	console := windows{w.With("STANDIN_FIRST=interrupted"), w.wine}.console("-n", "lab", "-p", "standin")
	console.Expect("waiting for Ctrl-C")
	w.spawn("-n", "lab").OK("already running")
	console.Type("\x03")
	console.Wait().Exits(13)
	w.spawn("ls").OK("exit code 13")
}

func driveThroughPsmux(t *testing.T, w windows) {
	w.install("psmux.exe", "internal/testbed/psmux")
	w.install("standin.exe", standIn)
	w.install("codex.exe", standIn)
	w.World = w.With("PSMUX_DATA_DIR="+dos(w.Path("psmux")), "PSMUX_BARE_ENV=1", "MINE=kept")
	w.Write(w.Path("psmux", "quest.port"), "999999 999999\n")
	w.spawn("-n", "quest", "-p", "standin", "--", "-d", "-c", hostile).OK()
	report := w.report()
	testbed.Equal(t, "arguments", report.Args[2:], []string{"-d", "-c", hostile})
	testbed.Equal(t, "variables", []string{report.Env["MINE"], report.Env["PSMUX_DATA_DIR"], report.Env["FROM_REGISTRY"], report.Env["TMUX_PANE"]},
		[]string{"kept", dos(w.Path("psmux")), "", "%1"})
	w.spawn("-n", "quest-two", "-p", "codex").OK()
	w.spawn("-n", "a__b", "-p", "standin").Exits(1, "two underscores")

	// From a shell that knows nothing of psmux's folder.
	w.World = w.With("PSMUX_DATA_DIR")
	text := "long " + strings.Repeat("é", 30_000)
	windows{w.Feeding(text), w.wine}.spawn("send", "quest", "-").OK("submitted")
	testbed.Contains(t, w.Files(w.Path("reports")), text+"\x00")
	w.spawn("wait", "quest-two").OK("idle")
	w.spawn("send", "quest", "ask Proceed?").OK()
	w.spawn("ls").OK("BLOCKED", "Proceed?", "idle")
	w.spawn("read", "quest").OK("[dialog] Proceed?")
	w.console("attach", "quest").Wait().OK()
	windows{w.With("TMUX=x,1,0", "PSMUX_DATA_DIR="+dos(w.Path("psmux"))), w.wine}.spawn("attach", "quest").OK()
	testbed.Contains(t, w.Read(w.Path("psmux", "quest.log")), "attach-session -t quest", "switch-client -t quest")

	w.spawn("stop", "quest").OK("stopped")
	w.spawn("send", "quest-two", "exit 4")
	w.spawn("wait", "quest-two", "--for", "exited", "--timeout", "30s").OK("code 4")
	w.spawn("read", "quest-two").OK("standin leaves with 4")
	testbed.Eventually(t, "the sessions to go", func() bool { return !strings.Contains(w.Files(w.Path("psmux")), ".port") })
}

func deliverAfterTheSenderHasExited(t *testing.T, w windows) {
	w.install("psmux.exe", "internal/testbed/psmux")
	w.install("standin.exe", standIn)
	w.World = w.With("PSMUX_DATA_DIR=" + dos(w.Path("psmux")))
	w.spawn("-n", "lab", "-p", "standin").OK()
	w.spawn("send", "lab", "work 10s").OK("submitted")
	w.spawn("send", "lab", "afterwards").OK("queued")
	testbed.Equal(t, "watchers", w.watchers(), 1)
	testbed.Omits(t, w.Files(w.Path("reports")), "afterwards")

	testbed.Eventually(t, "the watcher to exit", func() bool { return w.watchers() == 0 })
	testbed.Contains(t, w.Files(w.Path("reports")), "\nwork 10s\x00afterwards\x00")
	var events []string
	for _, e := range journal.Decode([]byte(w.spawn("log", "lab", "--json").OK().Stdout)) {
		events = append(events, string(e.Kind))
	}
	testbed.Equal(t, "events", strings.Join(events, " "), "launched prompted queued done prompted done")
}

// watchers counts this test's among Linux's processes, since the pid on record is Wine's own.
func (w windows) watchers() (count int) {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, command := range commands {
		if strings.Contains(readFile(command), strings.Join([]string{watcher.Verb, watcher.ServeStep, w.Env["SPAWN_STATE_DIR"]}, "\x00")) {
			count++
		}
	}
	return count
}

func recordsApprovalAndPlugins(t *testing.T, w windows) {
	w.install("standin.exe", standIn)
	w.install("wt.exe", "internal/testbed/wt")
	w.install("spawn-membrane-served.exe", "internal/testbed/served")
	w.World = w.With("STANDIN_FIRST=exit 0")
	w.console("-p", "served").Wait().OK("Windows Terminal")
	testbed.Equal(t, "a plugin's extra", w.report().Env["WT_SESSION"], "tab")

	w.Write(w.Config("cells", "lab.yaml"), "provider: standin\r\nmode: no-ask\r\n")
	w.spawn("lab").Exits(5)
	console := w.console("approve", "lab")
	console.Expect("[y/N]")
	console.Type("y\r")
	console.Wait().OK()
	w.spawn("lab").OK()
	id := w.report().Args[1]
	w.spawn("lab").OK()
	testbed.Equal(t, "arguments", w.report().Args, []string{"--resume", id, "--yolo"})

	w.spawn("service", "install", "lab").Exits(1, "only Linux")
	w.spawn("doctor", "standin").Exits(1, "no pty")
}
