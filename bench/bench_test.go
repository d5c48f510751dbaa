//go:build linux

package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// contender is a command whose arguments may depend on the round. after, if set, is not timed.
type contender struct {
	world *testbed.World
	args  func(round int) []string
	after func(round int)
}

func fixed(w *testbed.World, args ...string) contender {
	return contender{world: w, args: func(int) []string { return args }}
}

// race runs the contenders in turn, so that each meets the same machine, and returns their median times in ms.
func race(rounds int, contenders ...contender) []float64 {
	samples := make([][]float64, len(contenders))
	for round := range rounds {
		for i, c := range contenders {
			args := c.args(round)
			cmd := c.world.Command(args[0], args[1:]...)
			began := time.Now()
			if out, err := cmd.CombinedOutput(); err != nil {
				c.world.TB.Fatalf("%s: %v\n%s", args, err, out)
			}
			samples[i] = append(samples[i], time.Since(began).Seconds()*1000)
			if c.after != nil {
				c.after(round)
			}
		}
	}
	medians := make([]float64, len(contenders))
	for i := range samples {
		medians[i] = median(samples[i])
	}
	return medians
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

func report(b *testing.B, what string, value float64, unit, target string) {
	b.Helper()
	b.ReportMetric(0, "ns/op")
	b.Logf("%-52s %7.2f %-2s %s", what, value, unit, target)
}

func ratio(b *testing.B, what string, ours, theirs float64, target string) {
	b.Helper()
	report(b, what, ours/theirs, "x", fmt.Sprintf("(%.1f ms / %.1f ms) %s", ours, theirs, target))
}

// world has a tmux server that is running already, as it is for all but the first launch.
func world(b *testing.B) *testbed.World {
	w := testbed.New(b).StandIns().With("STANDIN_DIR")
	w.Tmux("new-session", "-d", "-s", "keep", "sleep", "3600")
	return w
}

func closing(w *testbed.World, prefix string) func(int) {
	return func(round int) {
		name := fmt.Sprint(prefix, round)
		pid := w.Number(w.Tmux("display-message", "-p", "-t", "="+name+":", "#{pane_pid}", ";", "kill-session", "-t", "="+name))
		testbed.Eventually(w.TB, "the agent to go", func() bool { return !testbed.Alive(pid) })
	}
}

func launching(w *testbed.World, prefix, provider string) contender {
	return contender{w, func(round int) []string {
		return []string{"spawn", "-d", "--no-wait", "--name", fmt.Sprint(prefix, round), "-p", provider}
	}, closing(w, prefix)}
}

func BenchmarkLaunch(b *testing.B) {
	w, crowded, plugged := world(b), world(b), world(b)
	for i := range 10_000 {
		dir := filepath.Join(crowded.Home, ".claude", "projects", fmt.Sprint("project", i%2000))
		testbed.Must(b, errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".jsonl")), nil, 0o600)))
	}
	crowded.Launch("model", "-p", "claude")
	crowded.Spawn("stop", "model").OK()
	store := record.Store{Dir: crowded.State()}
	stored, err := store.Load("model")
	testbed.Must(b, err)
	for i := range 1000 {
		stored.Name = fmt.Sprint("old", i)
		launch, err := store.Stage(b.Context(), stored, ledger.Launch{}, nil)
		testbed.Must(b, err)
		testbed.Must(b, errors.Join(launch.Commit(stored.Run), launch.End(context.Background())))
	}
	for i := range 50 {
		plugged.Plugin(fmt.Sprint("unused", i))
	}
	plugged.Plugin("grok")
	syscall.Sync()

	bare := contender{w, func(round int) []string {
		return []string{"tmux", "new-session", "-d", "-s", fmt.Sprint("bare", round), "claude", "--"}
	}, closing(w, "bare")}
	t := race(101, bare, launching(w, "a", "claude"), launching(crowded, "a", "claude"), launching(crowded, "old", "claude"),
		launching(plugged, "a", "claude"), launching(w, "g", "grok"), launching(plugged, "g", "grok"))
	ratio(b, "launch / tmux new-session", t[1], t[0], "target 3")
	ratio(b, "launch, 10,000 conversations, 1,000 records / none", t[2], t[1], "target 1")
	ratio(b, "relaunch there / first launch with none", t[3], t[1], "target 1")
	ratio(b, "launch, 50 plugins installed / none", t[4], t[1], "target 1")
	ratio(b, "launch through a plugin / built in", t[6], t[5], "target 2")
}

// populate adds live agents, a quarter each of claude, codex, grok and a manifest's.
func populate(w *testbed.World, from, to int) {
	for i := from; i < to; i++ {
		w.Spawn("--no-wait", "-n", fmt.Sprint("a", i), "-p", []string{"claude", "codex", "grok", "standin"}[i%4]).OK()
	}
	testbed.Eventually(w.TB, "all to be idle", func() bool {
		return !slices.ContainsFunc(w.List(), func(s agent.Status) bool { return s.State != membrane.Idle })
	})
}

func BenchmarkList(b *testing.B) {
	w := world(b)
	var each []float64
	for _, size := range [][2]int{{0, 100}, {100, 1000}} {
		populate(w, size[0], size[1])
		time.Sleep(time.Second) // tmux dates a pane's output to the second
		t := race(21, fixed(w, "tmux", "list-panes", "-a"), fixed(w, "spawn", "ls", "--json"))
		ratio(b, fmt.Sprintf("ls of %d / tmux list-panes -a", size[1]), t[1], t[0], "target 5")
		// As if every pane had printed since the last list.
		forgetful := fixed(w, "spawn", "ls", "--json")
		forgetful.after = func(int) { _ = os.Remove(filepath.Join(w.State(), "idle.json")) }
		cold := race(21, fixed(w, "tmux", "list-panes", "-a"), forgetful)
		ratio(b, "the same, capturing every screen that it needs", cold[1], cold[0], "")
		each = append(each, t[1]/float64(size[1]))
	}
	report(b, "ls, time for each agent, of 1,000 / of 100", each[1]/each[0], "x", "target 1")
}

func BenchmarkCommands(b *testing.B) {
	w := world(b)
	w.Launch("lab", "-p", "standin")
	w.Launch("other", "-p", "standin")
	w.Launch("talker", "-p", "claude")
	// A transcript of 200 MB, with its reply at the end.
	line := `{"type":"user","message":{"content":"` + strings.Repeat("x", 1000) + `"}}` + "\n"
	w.Write(filepath.Join(w.Home, ".claude", "projects", strings.ReplaceAll(w.Dir, "/", "-"), w.Status("talker").Conversation+".jsonl"),
		strings.Repeat(line, 200_000)+`{"type":"assistant","message":{"content":"done"}}`+"\n"+`{"type":"system","subtype":"turn_duration"}`+"\n")
	w.Launch("sink", "-p", "shell", "--", "sh", "-c", "cat >/dev/null")
	t := race(31, fixed(w, "tmux", "capture-pane", "-p", "-t", "=lab:"), fixed(w, "spawn", "read", "lab"), fixed(w, "spawn", "wait", "lab"),
		fixed(w, "spawn", "read", "talker", "--reply"), fixed(w, "spawn", "send", "sink", "hello"), fixed(w, "spawn", "restart", "other", "--no-wait"))
	for i, what := range []string{"read", "wait, already idle", "read --reply, 200 MB transcript", "send to a shell", "restart --no-wait"} {
		ratio(b, what+" / tmux capture-pane", t[i+1], t[0], "")
	}
	t = race(3, fixed(w, "spawn", "send", "lab", "work 3s", "--wait"))
	ratio(b, "send --wait by screen rules / its 3 s turn", t[0], 3000, "target 1.05")
}

// busy returns the share of a core, in per cent, that a process and the children it has reaped use over a while.
func busy(w *testbed.World, pid int) float64 {
	const span, ticksPerSecond = 20 * time.Second, 100
	ticks := func() (sum int) {
		_, stat, _ := strings.Cut(w.Read(fmt.Sprintf("/proc/%d/stat", pid)), ") ")
		for _, field := range strings.Fields(stat)[11:15] {
			sum += w.Number(field)
		}
		return sum
	}
	time.Sleep(3 * time.Second) // past its start
	before := ticks()
	time.Sleep(span)
	return float64(ticks()-before) / ticksPerSecond / span.Seconds() * 100
}

func background(w *testbed.World, args ...string) int {
	cmd := w.Command("spawn", args...)
	testbed.Must(w.TB, cmd.Start())
	w.TB.Cleanup(func() { _ = errors.Join(cmd.Process.Kill(), cmd.Wait()) })
	return cmd.Process.Pid
}

func BenchmarkWaiting(b *testing.B) {
	w := world(b)
	populate(w, 0, 100)
	report(b, "wait", busy(w, background(w, "wait", "a2", "--for", "blocked")), "%", "target 1")
	service := background(w, "service", "run", "a6")
	report(b, "service run", busy(w, service), "%", "target 0.5")
	resident := regexp.MustCompile(`VmRSS:\s+(\d+)`).FindStringSubmatch(w.Read(fmt.Sprintf("/proc/%d/status", service)))[1]
	report(b, "service run, resident memory", float64(w.Number(resident))/1000, "MB", "target 20")
	w.Terminal("sh", "-c", "echo $$ >pid; exec spawn top").Expect("100 idle")
	report(b, "top with 100 idle agents", busy(w, w.Number(w.Await("pid"))), "%", "target 5")
}
