//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/internal/testbed/mockmodel"
	"github.com/spawn/spawn/membrane"
)

const managedVar = "SPAWN_TEST_MANAGED"

// managed runs the test again beside a real user manager, in namespaces of its own.
func managed(t *testing.T, test func(w *testbed.World)) {
	t.Parallel()
	if root := os.Getenv(managedVar); root != "" {
		w := testbed.NewIn(t, root).StandIns()
		w.Env["XDG_RUNTIME_DIR"] = w.Path("run")
		w.Provide("systemctl", "systemd-run", "systemd-analyze", "setsid")
		// This manager has no journal.
		w.Write(filepath.Join(w.Home, ".config/systemd/user/service.d/log.conf"), "[Service]\nStandardError=append:"+w.Path("log")+"\n")
		test(w)
		return
	}
	testbed.Need(t, "/lib/systemd/systemd")
	if _, err := os.Stat("/sys/fs/cgroup"); err != nil || os.Getuid() != 0 || !strings.Contains(readFile("/proc/self/uid_map"), "4294967295") {
		testbed.Lacks(t, "root, to give a user manager a cgroup")
	}
	root := testbed.New(t).StandIns().Root
	inner := exec.Command("bash", "user-manager.sh", root, os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	inner.Env = append(os.Environ(), managedVar+"="+root)
	out, err := inner.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Fatalf("%v\n%s\nthe units' log:\n%s", err, out, readFile(filepath.Join(root, "log")))
	}
}

func readFile(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func ctl(w *testbed.World, args ...string) testbed.Result {
	return w.Run("systemctl", append([]string{"--user"}, args...)...)
}

func property(w *testbed.World, name, key string) string {
	return strings.TrimSpace(ctl(w, "show", "--value", "-p", key, "spawn@"+name).Stdout)
}

func awaitProperty(w *testbed.World, name, key, want string) {
	w.TB.Helper()
	testbed.Eventually(w.TB, fmt.Sprintf("%s's %s to hold %s", name, key, want), func() bool { return strings.HasPrefix(property(w, name, key), want) })
}

func install(w *testbed.World, name, cell string) agent.Status {
	w.TB.Helper()
	w.Write(w.Config("cells", name+".yaml"), fmt.Sprintf("cwd: %s\nenv: {STANDIN_DIR: %s}\n%s\n", w.Dir, w.Path("reports"), cell))
	return testbed.Decode[agent.Status](w.Spawn("service", "install", name, "--json").OK())
}

// installClaude installs the unit of the agent lab, with the mock model's key in its own file.
func (l lab) installClaude() agent.Status {
	l.TB.Helper()
	l.Write(l.Config("env", "lab.env"), fmt.Sprintf("ANTHROPIC_API_KEY=%s\nANTHROPIC_BASE_URL=%s\n", key, l.Env["ANTHROPIC_BASE_URL"]))
	return install(l.World, "lab", "provider: claude\nmode: ask\nauth: inherit")
}

func stoppingOneSparesTheRest(w *testbed.World, userFirst bool) {
	if userFirst {
		w.Tmux("new-session", "-d", "-s", "mine")
	}
	a, b := install(w, "a", "provider: standin"), install(w, "b", "provider: standin")
	if !userFirst {
		w.Tmux("new-session", "-d", "-s", "mine")
	}
	w.Write("stubborn", "#!/bin/sh\ntrap '' HUP TERM\necho $$ >$1\nwhile :; do sleep 1; done\n")
	w.Spawn("send", "a", "run (./stubborn child &); setsid -f env -i PATH=$PATH ./stubborn daemon").OK()
	children := []int{a.PID, w.Number(w.Await("child")), w.Number(w.Await("daemon"))}

	ctl(w, "stop", "spawn@a").OK()
	testbed.Eventually(w.TB, "a's processes to go", func() bool { return !slices.ContainsFunc(children, testbed.Alive) })
	testbed.Equal(w.TB, "sessions", w.Sessions(), []string{"b", "mine"})
	testbed.Equal(w.TB, "b", w.Status("b").PID, b.PID)
	testbed.Equal(w.TB, "a", []string{string(w.Status("a").State), property(w, "a", "ActiveState")}, []string{"stopped", "inactive"})
}

func TestStoppingAUnitSparesAServerThatItStarted(t *testing.T) {
	managed(t, func(w *testbed.World) { stoppingOneSparesTheRest(w, false) })
}

func TestStoppingAUnitSparesTheUsersServer(t *testing.T) {
	managed(t, func(w *testbed.World) { stoppingOneSparesTheRest(w, true) })
}

func TestUnitBringsClaudeBackInItsConversation(t *testing.T) {
	managed(t, func(w *testbed.World) {
		l := newLab(w, "claude")
		pid := l.installClaude().PID
		testbed.Omits(t, w.Files(filepath.Join(w.Home, ".config", "systemd")), key)
		want := []string{"first"}
		l.ask("lab", "first")
		for _, crash := range []func(){func() { w.Kill(pid) }, w.KillServer} {
			crash()
			testbed.Eventually(t, "the next run", func() bool { s := w.Status("lab"); return s.PID != pid && s.PID != 0 })
			pid, want = w.Status("lab").PID, append(want, "again")
			testbed.Equal(t, "prompts", l.ask("lab", "again"), want)
		}
		testbed.Contains(t, w.Read(w.Path("log")), "exited with code 137", mockmodel.Reply("first"))

		w.Spawn("send", "lab", needsPermission).OK()
		awaitProperty(w, "lab", "StatusText", "blocked: Do you want to proceed?")
		w.Spawn("answer", "lab", "no").OK()
		terminal := w.Terminal("spawn", "attach", "lab")
		terminal.Expect("[lab]")
		w.Spawn("send", "lab", "/exit", "--command").OK()
		terminal.Wait().OK()
		awaitProperty(w, "lab", "ActiveState", "inactive")
	})
}

func TestTwentyUnitsOnAColdServer(t *testing.T) {
	managed(t, func(w *testbed.World) {
		var units []string
		for i := range 20 {
			name := fmt.Sprint("lab", i)
			w.Write(w.Config("cells", name+".yaml"), "provider: standin\n")
			w.Write(w.Config("env", name+".env"), fmt.Sprintf("STANDIN_DIR=%s\nSECRET_%s=x\n", w.Path("reports"), name))
			for _, unit := range testbed.Decode[[]struct{ Path, Content string }](w.Spawn("service", "install", name, "--dry-run", "--json").OK()) {
				testbed.Must(t, errors.Join(os.MkdirAll(filepath.Dir(unit.Path), 0o700), os.WriteFile(unit.Path, []byte(unit.Content), 0o600)))
			}
			units = append(units, "spawn@"+name)
		}
		ctl(w, "daemon-reload").OK()
		ctl(w, append([]string{"start"}, units...)...).OK()
		testbed.Equal(t, "states", ctl(w, append([]string{"is-active"}, units...)...).Stdout, strings.Repeat("active\n", 20))
		for _, status := range w.List() {
			names := strings.Join(slices.Sorted(maps.Keys(w.Report(status.PID).Env)), " ") + " "
			testbed.Equal(t, "secrets in "+status.Name, regexp.MustCompile(`SECRET_\w+`).FindAllString(names, -1), []string{"SECRET_" + status.Name})
			testbed.Omits(t, names, "NOTIFY_SOCKET", "INVOCATION_ID", "SPAWN_UNIT")
		}
		testbed.Omits(t, w.Tmux("show-environment", "-g"), "SECRET", "NOTIFY_SOCKET")
	})
}

func TestLaunchThatCanNeverWorkFailsTheUnitOnceAndACrashBacksOff(t *testing.T) {
	managed(t, func(w *testbed.World) {
		path := w.Write(w.Config("cells", "lab.yaml"), "provider: standin\nmode: no-ask\n")
		w.Spawn("service", "install", "lab").Exits(5, "spawn approve")
		w.Approve("lab")
		w.Spawn("service", "install", "lab").OK("linger is off")
		testbed.Equal(t, "mode", w.Status("lab").Mode, membrane.NoAsk)
		for content, code := range map[string]string{"provider: standin\nmode: no-ask\nmodel: m\n": "5", "provider: [": "2", "provider: shell\nargs: [nothing]\n": "2"} {
			w.Write(path, content)
			ctl(w, "restart", "spawn@lab").Exits(1)
			testbed.Equal(t, "state, code, restarts", []string{property(w, "lab", "ActiveState"), property(w, "lab", "ExecMainStatus"), property(w, "lab", "NRestarts")},
				[]string{"failed", code, "0"})
		}
		testbed.Contains(t, w.Read(w.Path("log")), "has changed since it was approved", "spawn approve "+path)
		w.Write(w.Config("cells", "missing.yaml"), "provider: gemini\n")
		w.Spawn("service", "install", "missing").Exits(1, "npm install")
		testbed.Equal(t, "state", property(w, "missing", "ActiveState"), "failed")

		w.Write(w.Config("cells", "crashes.yaml"), "provider: shell\nargs: [sh, -c, 'echo oops; exit 2']\n")
		w.Spawn("service", "install", "crashes").Exits(1, "exited with code 2")
		testbed.Eventually(t, "the back-off", func() bool { return strings.Contains(property(w, "crashes", "StatusText"), "3 times in a row") })
		w.Spawn("stop", "crashes").OK()
		testbed.Equal(t, "state after a stop", property(w, "crashes", "ActiveState"), "inactive")
	})
}

func TestCommandsWorkThroughTheUnit(t *testing.T) {
	managed(t, func(w *testbed.World) {
		w.Write(w.Config("env", "lab.env"), "STANDIN_KEY=the-units\n")
		install(w, "lab", "provider: standin\nauth: inherit")
		w.Spawn("restart", "lab", "--model", "new", "--prompt", "hello").OK()
		pid := w.Status("lab").PID
		report := w.Report(pid)
		testbed.Contains(t, report.Line(), "--model new")
		testbed.Equal(t, "key, prompt, state", []string{report.Env["STANDIN_KEY"], w.Prompts(pid)[0], property(w, "lab", "ActiveState")}, []string{"the-units", "hello", "active"})
		w.KillServer()
		w.Spawn("restore").OK()
		testbed.Equal(t, "key after a restore", w.Report(w.AwaitState("lab", membrane.Idle).PID).Env["STANDIN_KEY"], "the-units")
		w.Spawn("stop", "lab").OK()
		testbed.Equal(t, "state", property(w, "lab", "ActiveState"), "inactive")
		w.Spawn("rm", "lab").Exits(1, "service uninstall")

		adopted := w.Launch("byhand", "-p", "standin").PID
		w.Spawn("service", "install", "byhand").OK()
		testbed.Equal(t, "the adopted agent", w.Status("byhand").PID, adopted)
		w.Write(w.Config("env", "asks.env"), "STANDIN_FIRST=ask Trust this folder?\n")
		w.Write(w.Config("cells", "asks.yaml"), "provider: standin\n")
		w.Spawn("service", "install", "asks").Exits(3, "is installed", "Trust this folder?")

		template := filepath.Join(w.Home, ".config/systemd/user/spawn@.service")
		original := w.Read(template)
		w.Write(template, original+"# mine\n")
		w.Spawn("service", "install", "lab").OK("has been edited")
		testbed.Contains(t, w.Read(template), "# mine")
		w.Write(template, original)
		for _, name := range []string{"lab", "byhand", "asks"} {
			w.Spawn("service", "uninstall", name).OK()
			w.Spawn("rm", name).OK()
		}
		testbed.Omits(t, w.Files(filepath.Dir(template)), "spawn@")
	})
}

func TestUnitIsCleanWithAwkwardPaths(t *testing.T) {
	managed(t, func(w *testbed.World) {
		binary := w.Write(w.Path("my tools 100%h $HOME", "spawn"), readFile(testbed.Build(t, "cmd/spawn", "")))
		w.Link("spawn", binary)
		w.Env["SPAWN_STATE_DIR"], w.Env["XDG_CONFIG_HOME"] = w.Path(`state "%n" é`), w.Path("config %i [x]")
		w.Write(filepath.Join(w.Env["XDG_CONFIG_HOME"], "spawn/cells/a-b_c.yaml"), "provider: claude\n")
		w.Write(filepath.Join(w.Env["XDG_CONFIG_HOME"], "spawn/env/a-b_c.env"), "STANDIN_DIR="+w.Path("reports")+"\n")
		w.Spawn("service", "install", "a-b_c").OK("idle")
		testbed.Equal(t, "state folder", w.Report(w.Status("a-b_c").PID).Env["SPAWN_STATE_DIR"], w.State())
		verified := w.With("XDG_CONFIG_HOME").Run("systemd-analyze", "--user", "verify", "--man=no", "spawn@a-b_c.service").OK()
		testbed.Equal(t, "complaints", regexp.MustCompile(`.*log\.conf is marked.*\n`).ReplaceAllString(verified.Stdout+verified.Stderr, ""), "")
	})
}

func TestServiceRunAsAContainersFirstProcess(t *testing.T) {
	t.Parallel()
	w := testbed.New(t).StandIns()
	w.Write(w.Config("cells", "lab.yaml"), "provider: standin\nenv: {STANDIN_FIRST: 'run (sleep 0.01 &); until ls go; do sleep 0.01; done; kill -TERM 1'}\n")
	container := w.Command(testbed.Need(t, "unshare"), "--pid", "--fork", "--kill-child", "--mount-proc", "spawn", "service", "run", "lab")
	testbed.Must(t, container.Start())
	testbed.Eventually(t, "the agent", func() bool { return strings.Contains(w.Files(w.Path("reports")), ".json") })
	w.Write("go", "")
	testbed.Must(t, container.Wait())
	testbed.Contains(t, w.Files(w.State()), `"state":"stopped"`)
}

func TestATemplateWithItsOwnSessionKeepsWorking(t *testing.T) {
	managed(t, func(w *testbed.World) {
		page := readFile(filepath.Join(testbed.Root(), "docs", "systemd.md"))
		unit := regexp.MustCompile("(?s)```ini\n(.*?Type=forking.*?)```").FindStringSubmatch(page)[1]
		unit = strings.NewReplacer("/usr/bin/tmux", w.Path("bin", "tmux"), "/usr/local/bin/spawn", w.Path("bin", "spawn")).Replace(unit)
		w.Write(filepath.Join(w.Home, ".config/systemd/user/cell@.service"), unit+"Environment=TMUX_TMPDIR="+w.Root+" PATH="+w.Env["PATH"]+"\n")
		w.Write(w.Config("cells", "lab.yaml"), "provider: standin\n")
		ctl(w, "start", "cell@lab").OK()
		w.AwaitState("lab", membrane.Idle)
		w.Spawn("send", "lab", "hello").OK("submitted")
		testbed.Equal(t, "sessions", w.Sessions(), []string{"lab"})
	})
}
