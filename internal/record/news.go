package record

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/notes"
)

// A record and the journal are two files, and a writer may be killed between them. So a transaction first puts its
// events in an outbox, and gives the record their digest. Whoever finds an outbox that was left can tell from that
// whether its events happened, and finishes the work. An outbox is not synced, so a power cut can lose the last few.

const outboxSuffix = ".events"

func (s Store) outbox(name string) string { return s.dueFile(name) + outboxSuffix }

func digestOf(lines []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(lines)) }

// linesOf returns the news of a record as the journal has it, or nil if there is none.
func linesOf(r *Record) []byte {
	events := slices.Clone(r.Ledger.News.Events)
	for i := range events {
		events[i].Name, events[i].Provider = r.Name, r.Settings.Provider
	}
	return journal.Encode(events)
}

// publish is for events that have happened. If it fails, they wait in the outbox for the next transaction.
func (s Store) publish(ctx context.Context, name string, lines []byte) {
	err := s.Journal().Append(lines)
	if err == nil {
		err = s.handOver(name)
	}
	if err != nil {
		notes.Tellf(ctx, "cannot write to the log what has happened to %s: %v", name, err)
	}
}

// Log writes an event that changes no record.
func (s Store) Log(event journal.Event) error {
	event.Time = event.Time.UTC()
	lines := journal.Encode([]journal.Event{event})
	if err := s.Journal().Append(lines); err != nil || s.Post == nil {
		return err
	}
	file := s.dueFile("." + rand.Text())
	if err := writeScratch(file, string(lines)); err != nil {
		return err
	}
	return s.Post(file)
}

func (s Store) handOver(name string) error {
	if s.Post == nil {
		return os.Remove(s.outbox(name))
	}
	return s.Post(s.outbox(name))
}

// recoverOutbox settles one that was left. r is nil if the name has no record.
func (s Store) recoverOutbox(name string, r *Record) error {
	info, err := os.Stat(s.outbox(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	lines, err := os.ReadFile(s.outbox(name))
	if err != nil {
		return err
	}
	removal := slices.ContainsFunc(journal.Decode(lines), func(e journal.Event) bool { return e.Kind == journal.Removed })
	happened := r == nil && removal || r != nil && r.Logged == digestOf(lines)
	if !happened {
		return os.Remove(s.outbox(name))
	}
	if err := s.Journal().AppendMissing(lines, info.ModTime()); err != nil {
		return fmt.Errorf("cannot write to the log: %w", err)
	}
	return s.handOver(name)
}
