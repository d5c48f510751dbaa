//go:build unix

package acceptance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/notify"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/testbed"
)

// notifying returns a world whose command notes its parent and its event, and then runs a script in the config folder.
func notifying(t *testing.T, script string) *testbed.World {
	t.Helper()
	w := world(t)
	w.Write(w.Config("config.yaml"), fmt.Sprintf("notify: {run: [sh, -c, %q]}\n", "echo $PPID >parent; cat >>heard; "+script))
	return w
}

// untilGo also ends when the test's folder has gone.
const untilGo = "while test -e heard -a ! -e go; do sleep 0.1; done"

// awaitHeard waits for so many notifications, and runs no spawn command.
func awaitHeard(w *testbed.World, count int) (heard []string) {
	w.TB.Helper()
	testbed.Eventually(w.TB, "the notifications", func() bool { return strings.Count(w.Read(w.Config("heard")), "\n") >= count })
	for _, e := range journal.Decode([]byte(w.Read(w.Config("heard")))) {
		heard = append(heard, e.Name+" "+string(e.Kind))
	}
	return heard
}

// awaitAllNotified has every agent looked at once more, and waits until no notification is owed.
func awaitAllNotified(w *testbed.World) {
	w.TB.Helper()
	w.List()
	testbed.Eventually(w.TB, "the spool to empty", func() bool { return !notify.Notifier{Paths: paths.Paths{State: w.State()}}.Pending() })
}

func TestWhatNeedsAPersonNotifiesOnceWithNoCommandRunning(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		befall func(w *testbed.World, pid int)
		kinds  []string
	}{
		"a dialog": {func(w *testbed.World, _ int) {
			w.Write("go", "")
			w.Tmux("send-keys", "-t", "=lab:", "ask Go?", "Enter")
		}, []string{"lab blocked"}},
		"a crash":            {func(w *testbed.World, pid int) { w.Kill(pid) }, []string{"lab exited"}},
		"a dead tmux server": {func(w *testbed.World, _ int) { w.KillServer() }, []string{"lab lost"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := notifying(t, "")
			pid := w.Launch("lab", "-p", "standin").PID
			w.Spawn("send", "lab", "run while test -e ../project -a ! -e go; do sleep 0.1; done").OK()
			c.befall(w, pid)
			awaitHeard(w, 1)
			awaitAllNotified(w)
			testbed.Equal(t, "notifications", awaitHeard(w, 1), c.kinds)
			testbed.Contains(t, w.Spawn("log", "--json").OK().Stdout, w.Read(w.Config("heard")))
		})
	}
}

func TestAFailingNotificationShowsInTheLog(t *testing.T) {
	w := notifying(t, "echo no route >&2; exit 7")
	w.Kill(w.Launch("lab", "-p", "standin").PID)
	awaitHeard(w, 1)
	awaitAllNotified(w)
	w.Spawn("log", "lab").OK("trouble", "exit status 7: no route")
	testbed.Equal(t, "notifications", awaitHeard(w, 1), []string{"lab exited"})
}

func TestASlowNotificationHoldsUpNothingAndOutlivesTheWatcher(t *testing.T) {
	w := notifying(t, untilGo+"; echo >>finished")
	crash := func(name string) { w.Kill(w.Launch(name, "-p", "standin").PID) }
	crash("a")
	awaitHeard(w, 1)
	crash("b")
	awaitHeard(w, 2)
	w.Kill(w.Number(w.Read(w.Config("parent"))))
	crash("c")
	awaitHeard(w, 3)
	w.Write(w.Config("go"), "")
	awaitAllNotified(w)
	testbed.Eventually(t, "each command to finish", func() bool { return w.Read(w.Config("finished")) == "\n\n\n" })
	testbed.Equal(t, "notifications", slices.Sorted(slices.Values(awaitHeard(w, 3))), []string{"a exited", "b exited", "c exited"})
}
