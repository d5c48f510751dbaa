//go:build unix

package acceptance

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/testbed"
)

var awkward = []string{
	`it's "quoted"`, "two\nlines\n", "$(touch pwned)", "`touch pwned`", "#(touch pwned)", "#{pane_id}", "ends;", ";", `\;`, `back\`,
	"", " ", "naïve ☃ 日本", "\xff\xfe not UTF-8", "{prompt}", "%H", "~", "*", "\t", "ls", "--json",
}

func TestArgumentsPromptsAndFoldersArriveByteForByte(t *testing.T) {
	w := world(t)
	prompt := strings.Join(awkward, "|") + ";"
	for i, dir := range []string{"#(touch pwned) $x;", "two\nlines\tand 'quotes\"", "日本 \xff"} {
		dir = w.In(dir).Dir
		name := fmt.Sprint("lab", i)
		status := w.Launch(name, append([]string{"-p", "standin", "-C", dir, "--prompt", prompt, "--"}, awkward...)...)
		report := w.Report(status.PID)
		testbed.Equal(t, "arguments", report.Args[len(report.Args)-len(awkward)-2:], append(slices.Clone(awkward), "--", prompt))
		testbed.Equal(t, "folder", report.Dir, dir)

		w.Spawn("restart", name).OK()
		again := w.Report(w.Status(name).PID)
		testbed.Equal(t, "arguments from the record", again.Args[len(again.Args)-len(awkward):], awkward)
		testbed.Equal(t, "folder from the record", again.Dir, dir)
	}
	testbed.Omits(t, w.Files(w.Root), "/pwned\n")
}

func TestLargeStarterArrivesAndALargerOneIsRefused(t *testing.T) {
	w := world(t)
	starter := strings.Repeat("- it's \"a\" rule; $(x) é\n", 100_000/25)
	w.Write("brief.md", starter)
	w.Write("cell.yaml", "name: lab\nprovider: claude\nstarter_prompt_path: brief.md\n")
	args := w.Report(w.Launch("lab", "--cell", "cell.yaml").PID).Args
	testbed.Equal(t, "starter", args[slices.Index(args, "--append-system-prompt")+1], starter)
	w.Write("brief.md", strings.Repeat("x", 1<<20))
	w.Spawn("--name", "big", "--cell", "cell.yaml").Exits(2, "passes at most")
	w.Write("brief.md", "a\x00b")
	w.Spawn("--name", "big", "--cell", "cell.yaml").Exits(2, "NUL")
}

func TestAgentGetsTheLaunchersEnvironmentOnAStaleServer(t *testing.T) {
	w := world(t)
	w.With("STALE=old", "SHARED=old", "SPAWN_STATE_DIR=/stale", "STANDIN_KEY=stale-key").Tmux("new-session", "-d", "-s", "old")
	// Long, since a socket's path is short.
	w = w.With("SHARED=new", "EMPTY=", "ODD=a=b\n\xff", "SPAWN_STATE_DIR="+w.Path(strings.Repeat("it's #(long) ", 12)))
	got := w.Report(w.Launch("lab", "-p", "standin").PID).Env
	for _, name := range []string{"TMUX", "TMUX_PANE", "TERM"} {
		if got[name] == "" || got[name] == w.Env[name] {
			t.Errorf("%s is %q, not the pane's", name, got[name])
		}
	}
	want := w.With("SPAWN_NAME=lab").Env
	for _, env := range []map[string]string{got, want} {
		maps.DeleteFunc(env, func(name, _ string) bool {
			return strings.HasPrefix(name, "TERM") || name == "TMUX" || name == "TMUX_PANE"
		})
	}
	testbed.Equal(t, "environment", got, want)

	w.Tmux("send-keys", "-t", "=lab:", "exit 3", "Enter")
	testbed.Eventually(t, "the hook to find the state folder", func() bool { return strings.Contains(w.Files(w.State()), `"exit_code":3`) })
}

func TestNoSecretOrPromptReachesTmuxOrTheDisk(t *testing.T) {
	w := world(t)
	tmux, _ := os.Readlink(w.Path("bin", "tmux"))
	testbed.Must(t, os.Remove(w.Path("bin", "tmux")))
	w.Write(w.Path("bin", "tmux"), fmt.Sprintf("#!/bin/sh\n{ echo \"$@\"; env; } >>%s\nexec %s \"$@\"\n", w.Path("tmux.log"), tmux))
	secret := w.With("STANDIN_KEY=hunter2", "OTHER_TOKEN=hunter2")
	testbed.Omits(t, secret.Spawn("--dry-run", "-n", "lab", "-p", "standin").OK().Stdout, "hunter2")
	start := strings.Repeat("Only the start of a prompt is kept. ", 4)
	secret.Launch("lab", "-p", "standin", "--prompt", start+"the whole prompt")
	secret.Spawn("send", "lab", start+"the next prompt").OK()
	secret.Spawn("send", "lab", start+"the queued prompt").OK()
	secret.Spawn("wait", "lab").OK()

	w.Tmux("new-session", "-d", "-s", "neighbour", "env >neighbour.tmp; mv neighbour.tmp neighbour")
	seen := w.Await("neighbour") + w.Read(w.Path("tmux.log")) + w.Tmux("show-environment", "-g") + w.Tmux("list-buffers") + w.Files(w.State())
	testbed.Omits(t, seen, "hunter2", "whole prompt", "next prompt", "queued prompt")
	testbed.Must(t, filepath.WalkDir(w.State(), func(path string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); info != nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
	testbed.Omits(t, w.Files(w.Dir), "spawn/")
}

func TestParentMarkersAreRemovedAndUsersOwnSettingsKept(t *testing.T) {
	w := world(t).With("NO_COLOR=1", "PAGER=cat", "GIT_EDITOR=true", "INVOCATION_ID=x", "NOTIFY_SOCKET=/x")
	testbed.Equal(t, "removed", dryRun(w, "-p", "grok").EnvRemoved, []string{"INVOCATION_ID", "NOTIFY_SOCKET"})
	testbed.Equal(t, "removed under codex", dryRun(w.With("CODEX_THREAD_ID=x", "SPAWN_NAME=parent"), "-p", "grok").EnvRemoved,
		[]string{"CODEX_THREAD_ID", "INVOCATION_ID", "NOTIFY_SOCKET", "NO_COLOR", "PAGER", "SPAWN_NAME"})
}

func TestBilling(t *testing.T) {
	w := world(t)
	keyed := w.With("ANTHROPIC_API_KEY=k", "STRIPE_API_KEY=s")
	has := func(name, variable string) bool { return w.Report(w.Status(name).PID).Env[variable] != "" }

	keyed.Launch("byhand", "-p", "claude")
	testbed.Equal(t, "no cell inherits", has("byhand", "ANTHROPIC_API_KEY"), true)
	w.Spawn("restart", "byhand").Exits(2, "ANTHROPIC_API_KEY", "--auth")
	keyed.With("ANTHROPIC_BASE_URL=u").Spawn("restart", "byhand").OK("ANTHROPIC_BASE_URL")
	testbed.Equal(t, "restart passes only what it ran with", []bool{has("byhand", "ANTHROPIC_API_KEY"), has("byhand", "ANTHROPIC_BASE_URL")}, []bool{true, false})
	w.Spawn("restart", "byhand", "--auth", "subscription").OK()

	w.Write(w.Config("cells", "lab.yaml"), "provider: claude\nenv: {ANTHROPIC_BASE_URL: own}\n")
	keyed.Spawn("lab").Exits(2, "auth: subscription", "auth: inherit")
	w.Write(w.Config("config.yaml"), "auth: subscription\n")
	keyed.Spawn("lab").OK("withholding ANTHROPIC_API_KEY")
	testbed.Equal(t, "key, other key, cell's own", []bool{has("lab", "ANTHROPIC_API_KEY"), has("lab", "STRIPE_API_KEY"), has("lab", "ANTHROPIC_BASE_URL")}, []bool{false, true, true})
}

func TestEachProviderGetsItsOwnSpelling(t *testing.T) {
	w := world(t)
	w.Write("brief.md", "be \"brief\"\n")
	for name, want := range map[string][]string{
		"claude":      {"--name lab --model m --permission-mode manual --append-system-prompt be \"brief\"\n", "-- go"},
		"codex":       {`--no-daemon -m m -a on-request -c developer_instructions="be \"brief\"\n"`, "-- go"},
		"grok":        {"-m m --permission-mode default --rules=be \"brief\"\n -- go"},
		"antigravity": {"--model m -i be \"brief\"\n\n\ngo"},
	} {
		path := w.Write(name+".yaml", "name: lab\nmodel: m\nmode: ask\nstarter_prompt_path: brief.md\nprovider: "+name)
		testbed.Contains(t, strings.Join(dryRun(w, path, "--prompt", "go").Args, " "), want...)
		testbed.Omits(t, strings.Join(dryRun(w, path, "--no-starter").Args, " "), "brief")
	}
	w.Spawn(w.Write("s.yaml", "provider: claude\nsandbox: strict\n")).Exits(2, "has no sandbox")
	w.Spawn(w.Write("s.yaml", "provider: codex\nsandbox: strict\n")).Exits(2, "workspace-write")
}

func TestJSONHasTheFieldsOfTheContract(t *testing.T) {
	w := world(t)
	keys := func(r testbed.Result) string {
		return strings.Join(slices.Sorted(maps.Keys(testbed.Decode[map[string]json.RawMessage](r.OK()))), " ")
	}
	const agentKeys = "conversation cwd detail exit_code host mode name pid provider question queued since state turn"
	testbed.Equal(t, "dry run", keys(w.Spawn("--json", "--dry-run", "-p", "standin")), "allowed args binary conversation cwd env_removed env_set mode name provider route")
	testbed.Equal(t, "launch", keys(w.Spawn("--json", "-n", "lab", "-p", "standin")), agentKeys)
	testbed.Equal(t, "wait", keys(w.Spawn("wait", "lab", "--json")), agentKeys)
	testbed.Equal(t, "send", keys(w.Spawn("send", "lab", "hi", "--json")), "name reply result turn")
	testbed.Equal(t, "read", keys(w.Spawn("read", "lab", "--json")), "name text")
	testbed.Equal(t, "failure", w.Spawn("read", "nobody", "--json").Exits(4).Failure().Reason, fault.NoSuchAgent)
}
