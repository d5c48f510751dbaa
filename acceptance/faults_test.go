//go:build linux

package acceptance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/testbed"
)

var (
	faultSeed  = flag.Uint64("faults.seed", 1, "the first seed of the fault test")
	faultSeeds = flag.Uint64("faults.seeds", 1, "how many seeds it runs, each on a new machine")
	faultSteps = flag.Int("faults.steps", 200, "how many steps it takes from each seed")
	faultLog   = flag.Bool("faults.log", false, "with -v, print the steps of a seed that passes too")
)

// A seed fixes the steps and the delay of each fault, but not how far a command has got by then.
// So a failure may take a few runs of its seed to show again.
func TestRandomFaultsLoseNoAgentAndNoWork(t *testing.T) {
	t.Parallel()
	for seed := *faultSeed; seed < *faultSeed+*faultSeeds; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			inNamespaces(t, func(w *testbed.World) { runFaults(w, seed) })
		})
	}
}

func runFaults(w *testbed.World, seed uint64) {
	m := newFaultyMachine(w)
	defer func() {
		if w.TB.Failed() || *faultLog {
			w.TB.Logf("the steps:\n%s\nto take them again: go test ./acceptance -run RandomFaults -faults.seed=%d -faults.steps=%d",
				strings.Join(m.history, "\n"), seed, *faultSteps)
		}
	}()
	random := rand.New(rand.NewPCG(seed, 0))
	started := time.Now()
	for step := range *faultSteps {
		m.history = append(m.history, fmt.Sprintf("step %d, at %.1f s", step+1, time.Since(started).Seconds()))
		for _, action := range randomStep(random) {
			action(m)
		}
		m.check()
	}
	m.history = append(m.history, "clearing up")
	m.removeAll()
	m.check()
	w.TB.Logf("%d steps, %d edits, commands by outcome: %v", *faultSteps, len(m.edits), m.outcomes)
}

const namespacedVar = "SPAWN_TEST_NAMESPACED"

// inNamespaces runs the test again where it may mount a disk, and where it can see and signal only what it has started.
func inNamespaces(t *testing.T, test func(w *testbed.World)) {
	if root := os.Getenv(namespacedVar); root != "" {
		test(testbed.NewIn(t, root).StandIns())
		return
	}
	testbed.Need(t, "git")
	runtime.LockOSThread() // Pdeathsig comes when the thread that forked ends
	defer runtime.UnlockOSThread()
	unshare := func(args ...string) *exec.Cmd {
		// The shell is process 1, which reaps the orphans.
		own := []string{"--map-root-user", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", `"$@"; exit`, "init"}
		cmd := exec.Command(testbed.Need(t, "unshare"), append(own, args...)...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		return cmd
	}
	if out, err := unshare("true").CombinedOutput(); err != nil {
		testbed.Lacks(t, "user, mount and pid namespaces: %v: %s", err, out)
	}
	inner := unshare(os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$",
		fmt.Sprint("-faults.seed=", *faultSeed), fmt.Sprint("-faults.seeds=", *faultSeeds), fmt.Sprint("-faults.steps=", *faultSteps),
		fmt.Sprint("-faults.log=", *faultLog))
	inner.Env = append(os.Environ(), namespacedVar+"="+testbed.New(t).StandIns().Root)
	out, err := inner.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Logf("%s", out)
}

// faultyMachine is a World, with what the test knows of it.
type faultyMachine struct {
	*testbed.World
	history    []string
	outcomes   map[string]int // how often each verb ended in each way
	bystanders []bystander
	edits      []string // lines that were written in worktrees, no two alike
}

// bystander is a person's process.
type bystander struct {
	seenProcess
	session string // empty outside tmux
}

// faultNames are the agents. All but the stubborn one are stand-ins.
var faultNames = []string{"a", "b", "c", stubbornName}

const stubbornName = "d"

// stubbornAgent outlives its terminal, and takes a while to obey SIGTERM.
const stubbornAgent = `#!/bin/sh
trap '' HUP
trap 'sleep 0.1; exit 0' TERM
printf 'ready> '
while :; do sleep 1000 & wait; done
`

const faultDiskSize = 8 << 20

func newFaultyMachine(w *testbed.World) *faultyMachine {
	w = w.With("GIT_CONFIG_NOSYSTEM=1", "SPAWN_STATE_DIR="+w.Path("disk", "state"))
	m := &faultyMachine{World: w, outcomes: map[string]int{}}
	testbed.Must(w.TB, os.Mkdir(w.Path("disk"), 0o700))
	testbed.Must(w.TB, syscall.Mount("tmpfs", w.Path("disk"), "tmpfs", 0, fmt.Sprint("size=", faultDiskSize)))

	w.Write(w.Path("bin", "stubborn"), stubbornAgent)
	w.Write(w.Config("membranes", "stubborn.yaml"), strings.Replace(testbed.Manifest, "binary: standin", "binary: stubborn", 1))

	w.Provide("git")
	w.Write(filepath.Join(w.Home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n")
	w.Write(".gitignore", "*.log\n")
	w.Write("tracked", "first\n")
	w.Write("sub/tracked", "first\n")
	w.Run("git", "init", "-q").OK()
	w.Run("git", "add", ".").OK()
	w.Run("git", "commit", "-qm", "first").OK()

	// It has the command's folder and environment, and ends with the namespace.
	outsider := exec.Command(w.Path("bin", "sleep"), "1000000")
	outsider.Dir, outsider.Env = w.Dir, w.Environ()
	testbed.Must(w.TB, outsider.Start())
	m.addBystander(outsider.Process.Pid, "")
	return m
}

func (m *faultyMachine) note(format string, args ...any) {
	m.history = append(m.history, "  "+fmt.Sprintf(format, args...))
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
