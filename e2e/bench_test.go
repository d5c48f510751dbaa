//go:build e2e && linux

package e2e

import (
	"fmt"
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
		b.Logf("%-52s %7.2f x  target 1.15", "send --wait to "+provider+" / its 3 s turn", times[2]/3)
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
