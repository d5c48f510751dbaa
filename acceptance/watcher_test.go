//go:build linux

package acceptance

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/testbed"
)

func awaitNoWatcher(w *testbed.World) {
	w.TB.Helper()
	testbed.Eventually(w.TB, "the watcher to leave", func() bool { return w.Watcher() == 0 })
}

// awaitPrompts runs no spawn command.
func awaitPrompts(w *testbed.World, pid, count int) {
	w.TB.Helper()
	testbed.Eventually(w.TB, "the prompts", func() bool { return len(w.Prompts(pid)) == count })
}

func TestTheWatcherRunsOnlyWhileSomethingIsOwed(t *testing.T) {
	w := turnWorld(t, "lab")
	pid := w.Status("lab").PID
	testbed.Equal(t, "the watcher of an idle agent", w.Watcher(), 0)
	release := busy(w, "lab")
	w.Spawn("send", "lab", "queued").OK("queued")

	w.Kill(w.Watcher())
	w.Spawn("ls").OK()
	release()
	awaitPrompts(w, pid, 2)
	awaitNoWatcher(w)
	testbed.Contains(t, w.Files(w.State()+"/journal"), `"event":"done","by":"script","detail":"","turn":{"id":2`)

	busy(w, "lab")
	watcher := w.Watcher()
	testbed.Must(t, os.Rename(w.State(), w.Path("moved")))
	testbed.Eventually(t, "the watcher to leave with its folder", func() bool { return !testbed.Alive(watcher) })
}

func TestTheWatcherHoldsNothingOfItsCallers(t *testing.T) {
	w := turnWorld(t, "lab", "boss")
	w.Write("tool", "SECRET=hunter2 spawn send lab 'hold gate' 7>held --wait\n")
	w.Spawn("send", "boss", "run sh tool").OK()
	testbed.Eventually(t, "the boss's prompt", func() bool { return w.Status("lab").Turn != nil })
	testbed.Equal(t, "by", string(w.Status("lab").Turn.By), "agent:boss")
	w.Kill(w.Watcher()) // so that the boss's send starts the next
	testbed.Eventually(t, "the next watcher", func() bool { return w.Watcher() != 0 })
	watcher := w.Watcher()

	testbed.Omits(t, w.Read(fmt.Sprintf("/proc/%d/environ", watcher)), "hunter2", "SPAWN_NAME", "TMUX=")
	files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", watcher))
	testbed.Must(t, err)
	for _, file := range files {
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%s", watcher, file.Name()))
		testbed.Equal(t, "it holds "+target, strings.HasSuffix(target, "/held") || strings.HasPrefix(target, "/dev/pts"), false)
	}
	boss := w.Status("boss").PID
	testbed.Eventually(t, "it to be nobody's child", func() bool {
		return !slices.ContainsFunc(proc.Lineage(watcher), func(p proc.Info) bool { return p.PID == boss })
	})
	w.Spawn("stop", "boss").OK()
	w.KillServer()
	testbed.Eventually(t, "it to note the loss", func() bool { return strings.Contains(w.Files(w.State()+"/journal"), `"event":"lost"`) })
	testbed.Contains(t, w.Read(w.State()+"/watcher.json"), fmt.Sprintf(`"pid":%d,`, watcher))
}
