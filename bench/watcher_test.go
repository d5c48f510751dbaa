//go:build linux

package bench

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
)

// BenchmarkWatcher has notify configured, since idle agents otherwise need no watcher.
func BenchmarkWatcher(b *testing.B) {
	w := world(b)
	w.Write(w.Config("config.yaml"), "notify: {run: [cat]}\n")
	populate(w, 0, 100)
	testbed.Eventually(b, "the watcher", func() bool { return w.Watcher() != 0 })
	watcher := w.Watcher()
	report(b, "the watcher with 100 idle agents", busy(w, watcher), "%", "target 1")
	report(b, "the watcher, resident memory", megabytes(w, watcher, "VmRSS"), "MB", "target 25")
	report(b, "the same at its peak, since the first launch", megabytes(w, watcher, "VmHWM"), "MB", "")
}

// megabytes reads a size from a process's status.
func megabytes(w *testbed.World, pid int, field string) float64 {
	size := regexp.MustCompile(field + `:\s+(\d+)`).FindStringSubmatch(w.Read(fmt.Sprintf("/proc/%d/status", pid)))[1]
	return float64(w.Number(size)) / 1000
}
