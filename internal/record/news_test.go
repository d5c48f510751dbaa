package record

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/ledger"
)

func TestAnEventIsInTheJournalOnceIfItsRecordWasWritten(t *testing.T) {
	note := func(r *Record) error {
		r.Ledger.Note(journal.Event{Time: time.Now(), Kind: journal.Blocked, Detail: "the event"})
		return nil
	}
	// Each stops where a writer that was killed would have.
	for name, c := range map[string]struct {
		write func(tx *transaction) error
		want  int
	}{
		"before the record": {func(tx *transaction) error {
			r, _ := tx.store.Load(counterName)
			_ = note(r)
			_, err := tx.prepare(r, r)
			return err
		}, 0},
		"before the journal": {func(tx *transaction) error {
			_, err := tx.update(note)
			return err
		}, 1},
		"before the hand-over": {func(tx *transaction) error {
			next, _ := tx.update(note)
			return tx.store.Journal().Append(next.lines)
		}, 1},
		"in mid-line": {func(tx *transaction) error {
			next, _ := tx.update(note)
			return tx.store.Journal().Append(next.lines[:20])
		}, 1},
	} {
		s, posted := storeWithCounter(t), 0
		s.Post = func(file string) error {
			posted++
			return os.Remove(file)
		}
		if err := c.write(&transaction{store: s, name: counterName}); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if err := s.Update(t.Context(), counterName, increment); err != nil {
				t.Fatal(err)
			}
		}
		logged := 0
		files, _ := filepath.Glob(filepath.Join(s.Journal().Dir, "*"))
		for _, file := range files {
			lines, _ := os.ReadFile(file)
			logged += len(journal.Decode(lines))
		}
		if logged != c.want || posted != c.want {
			t.Errorf("killed %s: it was logged %d times and posted %d, want %d", name, logged, posted, c.want)
		}
	}
}

func TestAPromptsTextIsKeptOnlyWhileItIsQueued(t *testing.T) {
	s, text := storeWithCounter(t), strings.Repeat("long ", 1000)
	change := func(change func(*ledger.Ledger)) {
		t.Helper()
		if err := s.UpdateLedger(t.Context(), counterName, change); err != nil {
			t.Fatal(err)
		}
	}
	change(func(l *ledger.Ledger) { l.Keep(l.Add(ledger.Prompt{}), text, time.Now()) })
	if got, err := s.Prompt(counterName, 1); got != text || len(s.Due()) != 1 {
		t.Errorf("it has %d bytes (%v), and %v are due", len(got), err, s.Due())
	}
	change(func(l *ledger.Ledger) { l.Withdraw(1, "", "no", time.Now()) })
	if _, err := s.Prompt(counterName, 1); err == nil || len(s.Due()) != 0 {
		t.Errorf("its text is still there, or %v are due", s.Due())
	}
}
