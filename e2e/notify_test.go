//go:build e2e && linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

// inbox gets the default events from notify. It runs no spawn command, which would do the watcher's work.
type inbox struct {
	*testbed.World
	expected int
}

func newInbox(w *testbed.World) *inbox {
	w.Write(w.Config("config.yaml"), fmt.Sprintf("notify: {run: [sh, -c, 'cat >>%s']}\n", w.Path("inbox")))
	return &inbox{World: w}
}

func (in *inbox) events() []journal.Event { return journal.Decode([]byte(in.Read(in.Path("inbox")))) }

func (in *inbox) hasNews() bool { return len(in.events()) > in.expected }

// expect waits for the next notification, which must be of this kind and have these parts in its detail.
func (in *inbox) expect(kind journal.Kind, parts ...string) journal.Event {
	in.TB.Helper()
	testbed.Eventually(in.TB, "a notification of "+string(kind), in.hasNews)
	event := in.events()[in.expected]
	in.expected++
	if event.Kind != kind || event.Name != "lab" {
		in.TB.Fatalf("notification %d is not lab's %s:\n%s", in.expected, kind, in.Read(in.Path("inbox")))
	}
	testbed.Contains(in.TB, event.Detail, parts...)
	return event
}

// expectNoMore is for when no agent is left running. Neither the watcher nor the next command may notify again.
func (in *inbox) expectNoMore() {
	in.TB.Helper()
	awaitNoWatcher(in.World)
	in.Spawn("ls").OK()
	awaitNoWatcher(in.World)
	if len(in.events()) != in.expected {
		in.TB.Fatalf("want %d notifications:\n%s", in.expected, in.Read(in.Path("inbox")))
	}
}

func awaitNoWatcher(w *testbed.World) {
	w.TB.Helper()
	testbed.Eventually(w.TB, "the watcher to exit", func() bool { return w.Watcher() == 0 })
}

// expectTurnsToNotify has each thing happen only after the command that led to it has exited.
func (l lab) expectTurnsToNotify(in *inbox) {
	l.TB.Helper()
	l.holdTurn("mock:hold " + needsPermission)
	l.model.Release()
	in.expect(journal.Blocked)
	l.Person("answer", "lab", "yes").OK()
	l.Spawn("wait", "lab").OK()

	l.holdTurn("mock:hold mock:fail")
	testbed.Eventually(l.TB, "the turn to fail", func() bool {
		l.model.Release() // each time, since claude tries a refused request again
		return in.hasNews()
	})
	testbed.Equal(l.TB, "who sent it", in.expect(journal.Kind(fate.Failed), "mock failure").Turn.By, fate.Script)

	l.Spawn("wait", "lab", "--for", "idle").OK()
	l.Tmux("set-buffer", "by hand mock:fail", ";", "paste-buffer", "-p", "-t", "=lab:", ";", "send-keys", "-t", "=lab:", "Enter")
	testbed.Equal(l.TB, "who typed it", in.expect(journal.Kind(fate.Failed), "mock failure").Turn.By, fate.Person)
}

func TestADialogAndAFailedTurnEachNotifyOnce(t *testing.T) {
	eachCLI(t, func(_ *testing.T, l lab) {
		in := newInbox(l.World)
		l.start("lab")
		l.expectTurnsToNotify(in)
		l.Spawn("stop", "lab").OK()
		in.expectNoMore()
	})
}

func TestACrashAndADeadServerEachNotifyOnce(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		in := newInbox(l.World)
		for _, inTurn := range []bool{false, true} {
			for _, kind := range []journal.Kind{journal.Exited, journal.Lost} {
				l.start("lab")
				pid := l.Status("lab").PID
				if inTurn {
					l.holdTurn("mock:hold until " + string(kind))
				}
				if kind == journal.Exited {
					l.Kill(pid)
				} else {
					l.KillServer()
				}
				in.expect(kind)
				in.expectNoMore()
			}
		}
		testbed.Equal(t, "fates", l.Fates("lab"), []string{"1 interrupted", "2 interrupted"})
	})
}

func TestAnAgentUnderAUnitNotifiesOnceAndGetsItsQueue(t *testing.T) {
	managed(t, func(w *testbed.World) {
		l, in := newLab(w, "claude"), newInbox(w)
		pid := l.installClaude().PID
		l.holdTurn("mock:hold first")
		l.Spawn("send", "lab", "second").OK("queued")
		l.model.Release()
		l.awaitHeard("second")
		l.Spawn("wait", "lab").OK()
		l.expectTurnsToNotify(in)

		w.Kill(pid)
		testbed.Equal(t, "exit code", *in.expect(journal.Exited).ExitCode, 137)
		w.AwaitState("lab", membrane.Idle)
		awaitProperty(w, "lab", "ActiveState", "active")
		w.KillServer()
		in.expect(journal.Lost)
		w.AwaitState("lab", membrane.Idle)
		ctl(w, "stop", "spawn@lab").OK()
		in.expectNoMore()
	})
}

func TestTheWatcherOutlivesTheUnitThatStartedIt(t *testing.T) {
	managed(t, func(w *testbed.World) {
		install(w, "lab", "provider: standin")
		ctl(w, "stop", "spawn@lab").OK()
		other := w.Launch("other", "-p", "standin").PID
		w.Spawn("send", "other", "run until ls go; do sleep 0.05; done").OK("submitted")

		// Each unit finds work owed and no watcher, and so is the one to start it.
		for _, unit := range []struct {
			name  string
			start func()
		}{
			{"spawn@lab.service", func() { ctl(w, "start", "spawn@lab").OK() }},
			{"sender.service", func() {
				w.Run("systemd-run", "--user", "--unit=sender", "--service-type=oneshot", "--remain-after-exit", "-E", "PATH", "-E", "TMUX_TMPDIR",
					w.Path("bin", "spawn"), "send", "other", "from a unit").OK()
			}},
		} {
			w.Kill(w.Watcher())
			unit.start()
			testbed.Eventually(t, "a new watcher", func() bool { return w.Watcher() != 0 })
			watcher := w.Watcher()
			expectOnItsOwn(w, watcher)
			ctl(w, "stop", unit.name).OK()
			testbed.Equal(t, "the watcher after the stop of "+unit.name, w.Watcher(), watcher)
		}
		w.Write("go", "")
		awaitNoWatcher(w)
		testbed.Equal(t, "the prompts after the first", w.Prompts(other)[1:], []string{"from a unit"})
		testbed.Equal(t, "fates", w.Fates("other"), []string{"1 done", "2 done"})
	})
}

// expectOnItsOwn requires that a process leads its own group and session, in a scope that holds no agent and is below no unit.
func expectOnItsOwn(w *testbed.World, pid int) {
	w.TB.Helper()
	_, stat, _ := strings.Cut(readFile(fmt.Sprintf("/proc/%d/stat", pid)), ") ")
	testbed.Equal(w.TB, "its process group and session", strings.Fields(stat)[2:4], []string{fmt.Sprint(pid), fmt.Sprint(pid)})

	cgroupOf := func(pid int) string {
		_, group, _ := strings.Cut(readFile(fmt.Sprintf("/proc/%d/cgroup", pid)), "0::")
		return strings.TrimSpace(group)
	}
	own := cgroupOf(pid)
	testbed.Contains(w.TB, own, ".scope")
	testbed.Omits(w.TB, own, ".service")
	for _, agent := range w.List() {
		if agent.PID != 0 && cgroupOf(agent.PID) == own {
			w.TB.Errorf("it shares %s with %s", own, agent.Name)
		}
	}
}
