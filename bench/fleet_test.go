//go:build linux

package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/testbed"
)

// timed runs commands one by one, and returns how long they took in ms.
func timed(w *testbed.World, commands ...[]string) float64 {
	began := time.Now()
	for _, args := range commands {
		w.Run(args[0], args[1:]...).OK()
	}
	return time.Since(began).Seconds() * 1000
}

// quieten waits until none of these agents is left, so that their exits slow no later run.
func quieten(w *testbed.World, agents []agent.Status) {
	testbed.Eventually(w.TB, "the agents to go", func() bool {
		return !slices.ContainsFunc(agents, func(s agent.Status) bool { return testbed.Alive(s.PID) })
	})
}

// BenchmarkFleet sets spawn against bare tmux on a server of its own, which has as many sessions of the same program.
func BenchmarkFleet(b *testing.B) {
	const rounds = 3
	for _, size := range []int{50, 500} {
		ours, bare := testbed.New(b).StandIns().With("STANDIN_DIR"), testbed.New(b).StandIns().With("STANDIN_DIR")
		var making, killing [][]string
		for i := range size {
			making = append(making, []string{"tmux", "new-session", "-d", "-s", fmt.Sprint("a", i), "standin", "--"})
			killing = append(killing, []string{"tmux", "kill-session", "-t", fmt.Sprint("=a", i)})
		}
		var restores, makes, stops, kills []float64
		for range rounds {
			populate(ours, 0, size)
			agents := ours.List()
			ours.KillServer()
			quieten(ours, agents)
			restores = append(restores, timed(ours, []string{"spawn", "restore"}))
			stops = append(stops, timed(ours, []string{"spawn", "stop", "--all"}))
			makes = append(makes, timed(bare, making...))
			kills = append(kills, timed(bare, killing...))
		}
		ratio(b, fmt.Sprintf("stop --all of %d / tmux kill-session of each", size), median(stops), median(kills), "target 1")
		ratio(b, fmt.Sprintf("restore of %d / tmux new-session of each", size), median(restores), median(makes), "target 2")
	}
}
