//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/testbed"
)

func BenchmarkSendWait(b *testing.B) {
	for _, provider := range []string{"claude", "codex", "grok"} {
		l := newLab(testbed.New(b), provider)
		l.start("lab")
		l.ask("lab", "warm up")
		var times []float64
		for range 5 {
			l.Spawn("wait", "lab").OK()
			began := time.Now()
			l.ask("lab", "mock:sleep=3s")
			times = append(times, time.Since(began).Seconds())
		}
		slices.Sort(times)
		b.ReportMetric(0, "ns/op")
		b.Logf("%-52s %7.2f x  (%.0f ms) target 1.05", "send --wait to "+provider+" / its 3 s turn", times[2]/3, 1000*times[2])
		l.Spawn("stop", "lab").OK()
	}
}

// Each delay below is the median of five rounds, after one that warms up, as a share of the turn before it.
const (
	benchTurn   = 3 * time.Second
	benchScript = "mock:sleep=3s"
)

func reportDelay(b *testing.B, what string, measure func(round int) time.Duration) {
	b.Helper()
	const rounds = 5
	var delays []float64
	for round := range 1 + rounds {
		delays = append(delays, measure(round).Seconds())
	}
	delay := median(delays[1:])
	b.ReportMetric(0, "ns/op")
	b.Logf("%-52s %7.2f x  (%.0f ms) target 0.10", what+" / a 3 s turn", delay/benchTurn.Seconds(), delay*1000)
}

// awaitCall returns the latest request for a prompt to have been answered. claude makes several if it is refused.
func (t *tap) awaitCall(tb testing.TB, prompt string) (found call) {
	tb.Helper()
	testbed.Eventually(tb, "the answer to "+prompt, func() bool {
		calls := t.finished()
		slices.Reverse(calls)
		i := slices.IndexFunc(calls, func(c call) bool { return c.prompt == prompt })
		if i >= 0 {
			found = calls[i]
		}
		return i >= 0
	})
	return found
}

// BenchmarkQueue times from the model's last byte of a turn until it has the next prompt, which the watcher delivers.
func BenchmarkQueue(b *testing.B) {
	for _, provider := range []string{"claude", "codex", "grok"} {
		l := newLab(testbed.New(b), provider)
		model := l.tapModel()
		l.start("lab")
		reportDelay(b, "next queued prompt to "+provider, func(round int) time.Duration {
			first, next := fmt.Sprint(benchScript, " round ", round), fmt.Sprint("next ", round)
			l.Spawn("send", "lab", first).OK("submitted")
			l.Spawn("send", "lab", next).OK("queued")
			delay := model.awaitCall(b, next).arrived.Sub(model.awaitCall(b, first).ended)
			l.Spawn("wait", "lab").OK()
			return delay
		})
		l.Spawn("stop", "lab").OK()
	}
}

// BenchmarkNotify times until the notify command has read the clock. A dialog and a failure count from
// the model's last byte, and so include the CLI's own time. A crash counts from a SIGKILL 3 s into a turn.
func BenchmarkNotify(b *testing.B) {
	for _, provider := range []string{"claude", "codex", "grok"} {
		l := newLab(testbed.New(b), provider)
		model := l.tapModel()
		l.Provide("date")
		l.Write(l.Config("config.yaml"), fmt.Sprintf("notify: {run: [sh, -c, 'date +%%s%%N >%s']}\n", l.Path("notified")))
		notified := func() time.Time {
			at := time.Unix(0, int64(l.Number(l.Await(l.Path("notified")))))
			testbed.Must(b, os.Remove(l.Path("notified")))
			return at
		}
		afterTurn := func(round int, script string) time.Duration {
			prompt := fmt.Sprint(benchScript, " round ", round, " ", script)
			l.Spawn("send", "lab", prompt).OK("submitted")
			return notified().Sub(model.awaitCall(b, prompt).ended)
		}
		l.start("lab")
		reportDelay(b, "notify of "+provider+"'s dialog", func(round int) time.Duration {
			delay := afterTurn(round, needsPermission)
			l.Person("answer", "lab", "yes").OK()
			l.Spawn("wait", "lab").OK()
			return delay
		})
		reportDelay(b, "notify of "+provider+"'s failed turn", func(round int) time.Duration {
			delay := afterTurn(round, "mock:fail")
			l.Spawn("wait", "lab").Exits(1)
			return delay
		})
		reportDelay(b, "notify of "+provider+"'s crash", func(round int) time.Duration {
			pid := l.Status("lab").PID
			l.holdTurn(fmt.Sprint("mock:hold round ", round))
			time.Sleep(benchTurn)
			killed := time.Now()
			l.Kill(pid)
			delay := notified().Sub(killed)
			l.start("lab")
			return delay
		})
		l.Spawn("stop", "lab").OK()
	}
}

func BenchmarkFirstPrompt(b *testing.B) {
	const rounds = 15
	l := newLab(testbed.New(b), "claude")
	l.Tmux("new-session", "-d", "-s", "keep", "sleep", "3600")
	var ours, bare []float64
	for round := range 1 + rounds {
		// A new name each time, or spawn would resume a conversation.
		name, prompt := fmt.Sprint("ours", round), fmt.Sprint("through spawn, round ", round)
		ours = append(ours, l.timeFirstPrompt(prompt, "spawn", "-d", "--no-wait", "--name", name, "-p", "claude", "--prompt", prompt))
		l.closeSession(name)

		name, prompt = fmt.Sprint("bare", round), fmt.Sprint("through tmux, round ", round)
		bare = append(bare, l.timeFirstPrompt(prompt, "tmux", "new-session", "-d", "-s", name, "claude", "--", prompt))
		l.closeSession(name)
	}
	// The first round is the warm-up.
	oursMedian, bareMedian := median(ours[1:]), median(bare[1:])
	b.ReportMetric(0, "ns/op")
	b.Logf("%-52s %7.2f x  (%.1f ms / %.1f ms) target 1.15", "first prompt to claude's model / tmux new-session", oursMedian/bareMedian, oursMedian, bareMedian)
}

// timeFirstPrompt returns the milliseconds from the start of a command until the model has the prompt.
func (l lab) timeFirstPrompt(prompt, program string, args ...string) float64 {
	l.TB.Helper()
	var output strings.Builder
	cmd := l.Command(program, args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	began := time.Now()
	testbed.Must(l.TB, cmd.Start())
	// Eventually backs off to 50 ms, which would blur the ratio.
	for !slices.Contains(l.heard(), prompt) && time.Since(began) < testbed.Patience {
		time.Sleep(time.Millisecond)
	}
	took := time.Since(began)
	if err := cmd.Wait(); err != nil {
		l.TB.Fatalf("%s: %v\n%s", cmd, err, output.String())
	}
	testbed.Equal(l.TB, "prompts", l.heard(), []string{prompt})
	return took.Seconds() * 1000
}

// closeSession waits until the session's agent has gone, so that it cannot slow the next one.
func (l lab) closeSession(name string) {
	l.TB.Helper()
	pid := l.Number(l.Tmux("display-message", "-p", "-t", "="+name+":", "#{pane_pid}"))
	l.Tmux("kill-session", "-t", "="+name)
	testbed.Eventually(l.TB, "the agent to go", func() bool { return !testbed.Alive(pid) })
}

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
