package proc

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// sleeper starts a family of one, in a session of its own.
func sleeper(tb testing.TB, name string) Ending {
	tb.Helper()
	cmd := exec.Command("sleep", "600")
	cmd.Env, cmd.SysProcAttr = []string{fmt.Sprint("FAMILY=", os.Getpid(), "/", name)}, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	head, _ := Get(cmd.Process.Pid)
	return Ending{Family: Family{Head: head.ID, Env: cmd.Env}}
}

func TestAFamilyThatCannotBeSeenFailsAloneAndIsNotSignalled(t *testing.T) {
	seen, unseen := sleeper(t, "seen"), sleeper(t, "unseen")
	unseen.Namespace = CurrentNamespace() + 1
	errs := EndAll(t.Context(), time.Minute, []Ending{unseen, seen})
	if errs[0] == nil || !unseen.Head.Alive() || errs[1] != nil || seen.Head.Alive() {
		t.Errorf("got %v; alive: %v and %v", errs, unseen.Head.Alive(), seen.Head.Alive())
	}
}

func TestAProcessRecordedWhileTheBootWasHiddenIsStillFound(t *testing.T) {
	e := sleeper(t, "no boot")
	e.Head.Boot = ""
	if presence := e.Head.Observe(0); !presence.Alive || e.Head.Rebooted() {
		t.Fatalf("it reads as %+v", presence)
	}
	if err := e.End(t.Context(), time.Minute, false); err != nil || e.Head.Observe(0) != (Presence{}) {
		t.Errorf("after its end (%v) it reads as %+v", err, e.Head.Observe(0))
	}
}

func BenchmarkEndAll(b *testing.B) {
	const agents = 500
	cpu := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	var spent time.Duration
	for range b.N {
		var endings []Ending
		for i := range agents {
			endings = append(endings, sleeper(b, fmt.Sprint(i)))
			sleeper(b, fmt.Sprint(i)) // a detached child
		}
		before := cpu()
		for _, err := range EndAll(b.Context(), time.Minute, endings) {
			if err != nil {
				b.Fatal(err)
			}
		}
		spent += cpu() - before
	}
	b.ReportMetric(float64(spent.Microseconds())/float64(agents*b.N), "cpu-µs/agent")
}
