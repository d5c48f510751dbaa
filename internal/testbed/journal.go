//go:build unix

package testbed

import (
	"fmt"
	"os"
	"strings"

	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/record"
)

// Record puts events in the journal, as if they had just been noticed.
func (w *World) Record(events ...journal.Event) {
	w.TB.Helper()
	Must(w.TB, record.Store{Dir: w.State()}.Journal().Append(journal.Encode(events)))
}

// Log is `spawn log`.
func (w *World) Log(args ...string) []journal.Event {
	w.TB.Helper()
	output := w.Spawn(append([]string{"log", "--json"}, args...)...).OK().Stdout
	events := journal.Decode([]byte(output))
	Equal(w.TB, "lines that are events", len(events), strings.Count(output, "\n"))
	return events
}

// Stream starts a spawn command that runs until the test ends. It returns a function that
// waits for these parts in its stdout and stderr, and returns all of that so far.
func (w *World) Stream(args ...string) func(parts ...string) string {
	w.TB.Helper()
	output, err := os.CreateTemp(w.Root, "stream")
	Must(w.TB, err)
	defer output.Close()
	cmd := w.Command("spawn", args...)
	cmd.Stdout, cmd.Stderr = output, output
	Must(w.TB, cmd.Start())
	w.TB.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return func(parts ...string) string {
		w.TB.Helper()
		for _, part := range parts {
			Eventually(w.TB, part+" from spawn "+args[0], func() bool { return strings.Contains(w.Read(output.Name()), part) })
		}
		return w.Read(output.Name())
	}
}

// Fates returns how each of an agent's turns ended, in that order, as in "2 done".
func (w *World) Fates(name string) (fates []string) {
	w.TB.Helper()
	for _, e := range w.Log(name) {
		if e.Turn != nil && e.Kind == journal.Kind(e.Turn.Outcome) && e.Turn.Outcome.Final() {
			fates = append(fates, fmt.Sprint(e.Turn.ID, " ", e.Kind))
		}
	}
	return fates
}

// Kinds returns those of an agent's events, with spaces between.
func (w *World) Kinds(name string) string {
	w.TB.Helper()
	var kinds []string
	for _, e := range w.Log(name) {
		kinds = append(kinds, string(e.Kind))
	}
	return strings.Join(kinds, " ")
}
