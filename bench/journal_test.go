//go:build linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/testbed"
)

// fillJournal writes so many hours of a journal that has a million events in 30 days.
func fillJournal(w *testbed.World, now time.Time, hours int) {
	const perHour = 1_000_000/720 + 1
	dir := record.Store{Dir: w.State()}.Journal().Dir
	testbed.Must(w.TB, os.MkdirAll(dir, 0o700))
	files := map[string][]byte{}
	for i := hours*perHour - 1; i >= 0; i-- {
		at := now.Add(-time.Duration(i) * (time.Hour / perHour))
		turn := &fate.Turn{ID: i, Outcome: fate.Done, By: fate.Script, Started: &at, Ended: &at, Usage: &fate.Usage{Input: 1200, Cached: 30_000, Output: 400}}
		file := filepath.Join(dir, at.UTC().Format("2006-01-02T15")+".jsonl")
		files[file] = append(files[file], journal.Encode([]journal.Event{{Time: at, Name: fmt.Sprint("old", i%100), Provider: "claude", Kind: "done", Turn: turn}})...)
	}
	for file, lines := range files {
		testbed.Must(w.TB, os.WriteFile(file, lines, 0o600))
	}
}

// BenchmarkJournal gives both sides the same last two hours, so that they print the same.
func BenchmarkJournal(b *testing.B) {
	short, long := world(b), world(b)
	now := time.Now()
	fillJournal(short, now, 2)
	fillJournal(long, now, 720)
	populate(short, 0, 20)
	populate(long, 0, 20)
	syscall.Sync()
	for _, args := range [][]string{{"spawn", "ls"}, {"spawn", "log", "--since", "1h"}} {
		t := race(51, fixed(short, args...), fixed(long, args...))
		ratio(b, args[1]+", a million events stored / two hours of them", t[1], t[0], "target 1")
	}
	t := race(101, launching(short, "new", "claude"), launching(long, "new", "claude"))
	ratio(b, "launch, a million events stored / two hours of them", t[1], t[0], "target 1")
	report(b, "usage of a million events", timed(long, []string{"spawn", "usage"})/1000, "s", "")
}
