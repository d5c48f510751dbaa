//go:build unix

package acceptance

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// world makes the test parallel, and gives it a machine with stand-ins for the agents.
func world(t *testing.T) *testbed.World {
	t.Helper()
	t.Parallel()
	return testbed.New(t).StandIns()
}

var coreProviders = []string{"claude", "codex", "grok", "antigravity"}

// eachProvider runs a test for each core provider and for shell. args are those that make it run the stand-in.
func eachProvider(t *testing.T, test func(t *testing.T, w *testbed.World, args ...string)) {
	t.Parallel()
	for _, name := range append([]string{"shell"}, coreProviders...) {
		t.Run(name, func(t *testing.T) {
			args := []string{"--provider", name}
			if name == "shell" {
				args = append(args, "--", "standin")
			}
			test(t, world(t), args...)
		})
	}
}

// together runs spawn n times at once.
func together(w *testbed.World, n int, args func(i int) []string) []testbed.Result {
	results := make([]testbed.Result, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { results[i] = w.Spawn(args(i)...) })
	}
	group.Wait()
	return results
}

func dryRun(w *testbed.World, args ...string) launch.DryRun {
	w.TB.Helper()
	return testbed.Decode[launch.DryRun](w.Spawn(append([]string{"--dry-run", "--json"}, args...)...).OK())
}

func started(w *testbed.World) int {
	reports, _ := filepath.Glob(w.Path("reports", "*.json"))
	return len(reports)
}

func awaitNoSessions(w *testbed.World) {
	w.TB.Helper()
	testbed.Eventually(w.TB, "the sessions to close", func() bool { return len(w.Sessions()) == 0 })
}
