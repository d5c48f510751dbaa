//go:build unix

package notify

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/testbed"
)

// bed is a state folder whose command runs in the config folder.
type bed struct {
	Notifier
	t *testing.T
}

const recording = "notify: {run: [sh, -c, 'cat >>heard']}"

func newBed(t *testing.T, config string) bed {
	t.Helper()
	t.Parallel()
	p := paths.Paths{Home: t.TempDir(), ConfigHome: t.TempDir(), State: t.TempDir()}
	b := bed{Notifier{Paths: p, Journal: journal.Journal{Dir: filepath.Join(p.State, "journal")}, Env: environ.List{"PATH=/usr/bin:/bin"}}, t}
	testbed.Must(t, os.Mkdir(p.Config(), 0o700))
	b.configure(config)
	return b
}

func (b bed) configure(config string) {
	testbed.Must(b.t, os.WriteFile(cell.ConfigFile(b.Paths), []byte(config), 0o600))
}

func event(name string, kind journal.Kind) journal.Event {
	return journal.Event{Time: time.Now(), Name: name, Kind: kind}
}

func (b bed) post(events ...journal.Event) {
	b.t.Helper()
	file := filepath.Join(b.Paths.State, "outbox")
	testbed.Must(b.t, errors.Join(os.WriteFile(file, journal.Encode(events), 0o600), b.Post(file), b.Post(file)))
	if _, err := os.Stat(file); err == nil {
		b.t.Error("the posted file is still there")
	}
}

func (b bed) tickUntil(ctx context.Context, r *Runner, what string, holds func() bool) {
	b.t.Helper()
	testbed.Eventually(b.t, what, func() bool {
		if holds() {
			return true
		}
		r.Tick(ctx)
		return false
	})
}

func (b bed) drain(r *Runner) {
	b.t.Helper()
	b.tickUntil(b.t.Context(), r, "the spool to empty", func() bool { return !r.Busy() })
	left, _ := os.ReadDir(string(b.spool()))
	testbed.Equal(b.t, "files left", len(left), 0)
}

func (b bed) read(name string) string {
	data, _ := os.ReadFile(b.Paths.Config(name))
	return string(data)
}

func (b bed) heard() string {
	var names []string
	for _, e := range journal.Decode([]byte(b.read("heard"))) {
		names = append(names, e.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func (b bed) troubles() []journal.Event {
	events, err := b.Journal.Read(journal.Filter{})
	testbed.Must(b.t, err)
	return events
}

func (b bed) onlyTrouble(parts ...string) journal.Event {
	b.t.Helper()
	troubles := b.troubles()
	if len(troubles) != 1 {
		b.t.Fatalf("the journal has %+v", troubles)
	}
	testbed.Contains(b.t, troubles[0].Detail, parts...)
	return troubles[0]
}

func TestByDefaultOnlyWhatNeedsAPersonNotifies(t *testing.T) {
	b := newBed(t, recording)
	for _, kind := range append(slices.Clone(journal.Shown), journal.Spent) {
		b.post(event(string(kind), kind))
	}
	clean, crash, lost := event("clean", journal.Exited), event("crash", journal.Exited), event("undelivered", "dropped")
	clean.ExitCode, crash.ExitCode, lost.By = new(0), new(3), fate.Spawn
	b.post(clean, crash, lost)
	b.drain(NewRunner(b.Notifier))
	testbed.Equal(t, "heard", b.heard(), "blocked crash exited failed limited lost trouble undelivered unknown")
	testbed.Equal(t, "troubles", len(b.troubles()), 0)
}

func TestTheCommandGetsAChosenEventAndItsArgumentsAsWritten(t *testing.T) {
	b := newBed(t, `notify: {events: [done], run: [./tell, '$HOME; x', '']}`)
	testbed.Must(t, os.Symlink("/bin/sh", b.Paths.Config("tell")))
	testbed.Must(t, os.WriteFile(b.Paths.Config("$HOME; x"), []byte("cat >>heard; echo $# >count"), 0o600))
	done := event("a", "done")
	done.Detail = "<\u009b31m>"
	b.post(event("b", journal.Blocked), done)
	b.drain(NewRunner(b.Notifier))
	testbed.Equal(t, "stdin and arguments", []string{b.read("heard"), b.read("count")}, []string{done.JSON(), "1\n"})
}

func TestNothingIsKeptWithNoCommand(t *testing.T) {
	b := newBed(t, "")
	for _, config := range []string{"", "mode: ask", "mode: [broken"} {
		b.configure(config)
		b.post(event("a", journal.Blocked))
		testbed.Equal(t, "configured or pending", b.Configured() || b.Pending(), false)
	}
}

func TestSlowCommandsHoldUpNoOtherAndAreBounded(t *testing.T) {
	b := newBed(t, "notify: {run: [sh, -c, 'cat >>heard; until test -e go; do sleep 0.5; done']}")
	for i := range maxAtOnce + 2 {
		b.post(event(fmt.Sprintf("%03d", i), journal.Blocked))
	}
	r := NewRunner(b.Notifier)
	b.tickUntil(t.Context(), r, "the first to start", func() bool { return strings.Count(b.read("heard"), "\n") == maxAtOnce })
	testbed.Equal(t, "the last that started", strings.Fields(b.heard())[maxAtOnce-1], strconv.Itoa(maxAtOnce-1))
	testbed.Must(t, os.WriteFile(b.Paths.Config("go"), nil, 0o600))
	b.drain(r)
	testbed.Equal(t, "runs", strings.Count(b.read("heard"), "\n"), maxAtOnce+2)
}

func TestAFailureIsLoggedAndDoesNotNotify(t *testing.T) {
	b := newBed(t, "notify: {run: [sh, -c, 'cat >>heard; seq 5000 >&2; echo no route >&2; exit 7']}")
	b.post(event("a", journal.Blocked))
	b.drain(NewRunner(b.Notifier))
	trouble := b.onlyTrouble("`blocked`", "exit status 7", "5000\nno route")
	testbed.Equal(t, "name, code, runs", []any{trouble.Name, *trouble.ExitCode, b.heard()}, []any{"a", 7, "a"})
}

func TestAMissingProgramIsLogged(t *testing.T) {
	b := newBed(t, "notify: {run: [no-such-program]}")
	b.post(event("a", journal.Blocked))
	b.drain(NewRunner(b.Notifier))
	b.onlyTrouble("no-such-program is not on")
}

func TestACommandThatOutstaysItsLimitIsEndedWithItsChildren(t *testing.T) {
	b := newBed(t, `notify: {run: [sh, -c, 'trap "" TERM; (sleep 600 & echo $! >child); sleep 600']}`)
	b.post(event("a", journal.Blocked))
	r := NewRunner(b.Notifier)
	r.timeLimit = time.Second
	b.drain(r)
	b.onlyTrouble("ended after 1 s")
	child, err := strconv.Atoi(strings.TrimSpace(b.read("child")))
	testbed.Must(t, err)
	testbed.Equal(t, "its child lives", testbed.Alive(child), false)
}

func TestTheNextRunnerSeesACommandToItsEndAndDoesNotRepeatIt(t *testing.T) {
	b := newBed(t, "notify: {run: [sh, -c, 'cat >>heard; sleep 600']}")
	b.post(event("a", journal.Blocked))
	ctx, cancel := context.WithCancel(t.Context())
	first := NewRunner(b.Notifier)
	b.tickUntil(ctx, first, "it to start", func() bool { return b.heard() == "a" && first.count() == 1 })
	cancel()
	testbed.Eventually(t, "the first to let go", func() bool { return first.count() == 0 })
	next := NewRunner(b.Notifier)
	next.timeLimit = time.Second
	b.drain(next)
	b.onlyTrouble("ended after 1 s")
	testbed.Equal(t, "heard", b.heard(), "a")
}

func TestWhatAKilledRunnerLeftIsRunOnceOrLogged(t *testing.T) {
	b := newBed(t, recording)
	b.post(event("claimed", journal.Blocked), event("due", journal.Blocked))
	killed := NewRunner(b.Notifier)
	killed.reload()
	testbed.Must(t, killed.split(b.spool().list()[0]))
	_, err := b.claim(b.spool().list()[0])
	testbed.Must(t, err)
	b.post(event("half", journal.Blocked), event("split", journal.Blocked))
	testbed.Must(t, os.WriteFile(b.spool().list()[2].base+"-000000"+string(due), []byte(`{"ti`), 0o600))

	b.drain(NewRunner(b.Notifier))
	testbed.Equal(t, "heard", b.heard(), "due half split")
	testbed.Equal(t, "in doubt", b.onlyTrouble("may not have run").Name, "claimed")
}

func TestABrokenConfigLeavesTheLastGoodSetting(t *testing.T) {
	b := newBed(t, recording)
	r := NewRunner(b.Notifier)
	r.Tick(t.Context())
	b.configure(recording + "\nmode: [")
	for _, name := range []string{"a", "b"} {
		b.post(event(name, journal.Blocked), event("unwanted", journal.Launched))
		b.drain(r)
	}
	testbed.Equal(t, "heard, configured", []any{b.heard(), b.Configured()}, []any{"a b", true})
	b.onlyTrouble("keeps its last setting", "config.yaml")
}

func TestWithNoGoodSettingEventsWaitForTheConfigToBeMended(t *testing.T) {
	b := newBed(t, recording+"\nmode: [")
	b.post(event("a", journal.Blocked))
	r := NewRunner(b.Notifier)
	b.tickUntil(t.Context(), r, "the trouble", func() bool { return len(b.troubles()) > 0 && !r.dispatching.Load() })
	b.configure(recording)
	b.drain(r)
	testbed.Equal(t, "heard", b.heard(), "a")
	b.onlyTrouble("wait until")
}
