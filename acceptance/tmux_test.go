//go:build unix

package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

func TestAListGivesEachAgentItsOwnScreen(t *testing.T) {
	w := world(t)
	var want []string
	for i := range 6 {
		name, question := fmt.Sprint("a", i), fmt.Sprint("question ", i)
		w.With("STANDIN_FIRST=ask "+question).Spawn("--no-wait", "-n", name, "-p", "standin").OK()
		w.Tmux("resize-window", "-t", "="+name+":", "-y", fmt.Sprint(5+i))
		w.AwaitState(name, membrane.Blocked)
		want = append(want, question)
	}
	questions := func(names ...string) (details []string) {
		for _, status := range w.List(names...) {
			details = append(details, status.Detail)
		}
		return details
	}
	testbed.Equal(t, "questions", questions(), want)
	testbed.Equal(t, "the questions of two", questions("a1", "a4"), []string{want[1], want[4]})
	w.Tmux("set-hook", "-g", "after-capture-pane", "display-message -p ''")
	testbed.Equal(t, "questions, with a hook that prints", questions(), want)
}

func TestTheReaperLastsAsLongAsAnyAgent(t *testing.T) {
	w := world(t)
	w.Tmux("new-session", "-d", "-s", "mine")
	if w.Tmux("display-message", "-p", "#{m:3.[2-5]*,#{version}}") != "1" {
		t.Skip("this tmux misses no exits")
	}
	w.Launch("first", "-p", "standin")
	w.Launch("second", "-p", "standin")
	w.Spawn("stop", "second").OK()
	// From its next round on, it counts them.
	rounds := w.Path("rounds")
	w.Tmux("set-option", "-s", "@spawn-reaper", fmt.Sprintf("run-shell -b 'echo >>%s' ; %s", rounds, w.Tmux("show-options", "-sv", "@spawn-reaper")))
	testbed.Eventually(t, "two more rounds", func() bool { return len(w.Read(rounds)) >= 2 })
	w.Spawn("stop", "first").OK()
	testbed.Eventually(t, "the reaper to end", func() bool { return !strings.Contains(w.Tmux("show-options", "-s"), "\n@spawn-reaper-turn ") })
}
