//go:build e2e && linux

package e2e

import (
	"slices"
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
