package record

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/natefinch/atomic"

	"github.com/spawn/spawn/internal/durable"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/ledger"
)

// transaction is the only way in which a record is made, changed or removed. It holds the record's lock,
// against goroutines and processes alike, and what it has changed is on disk by the time that end returns.
type transaction struct {
	store   Store
	name    string
	unlock  func()
	changed string // the folder whose names have changed, if any have
}

func (s Store) transaction(ctx context.Context, name string) (*transaction, error) {
	unlock, err := s.lock(ctx, name, recordLock)
	return &transaction{store: s, name: name, unlock: unlock}, err
}

// end returns err, or the failure to reach the disk.
func (t *transaction) end(err error) error {
	defer t.unlock()
	if err != nil || t.changed == "" {
		return err
	}
	return durable.SyncDir(t.changed)
}

// sequel is what is left to do once a record has been written.
type sequel struct {
	lines []byte   // for the journal
	stale []string // files that it needs no more
}

// prepare writes all that must be there before a record is: the texts that it names, its ended turns, its events, and its
// mark of being due. was is the record as it was loaded, or nil.
func (t *transaction) prepare(was, r *Record) (sequel, error) {
	s, news := t.store, r.Ledger.News
	next := sequel{lines: linesOf(r)}
	if err := s.recoverOutbox(t.name, was); err != nil {
		return next, err
	}
	for id, text := range news.Texts {
		if err := durable.Write(s.promptFile(t.name, id), []byte(text)); err != nil {
			return next, err
		}
	}
	if err := s.keepEnded(t.name, news.Ended); err != nil {
		return next, err
	}
	if r.Due() {
		if err := writeScratch(s.dueFile(t.name), ""); err != nil {
			return next, err
		}
	}
	if was != nil {
		next.stale = s.staleFiles(was, r)
	}
	if next.lines == nil {
		return next, nil
	}
	r.Logged = digestOf(next.lines)
	return next, writeScratch(s.outbox(t.name), string(next.lines))
}

func (s Store) staleFiles(was, r *Record) (files []string) {
	queued := map[int]bool{}
	for _, p := range r.Ledger.Queue {
		queued[p.ID] = true
	}
	for _, p := range was.Ledger.Queue {
		if p.Unattended() && !queued[p.ID] {
			files = append(files, s.promptFile(r.Name, p.ID))
		}
	}
	if was.Due() && !r.Due() {
		files = append(files, s.dueFile(r.Name))
	}
	return files
}

// conclude ends a transaction that has written its record. Nothing is deleted until that is on disk.
func (t *transaction) conclude(ctx context.Context, next sequel) error {
	defer t.unlock()
	if next.lines != nil {
		t.store.publish(ctx, t.name, next.lines)
	}
	if err := durable.SyncDir(t.changed); err != nil {
		return err
	}
	for _, file := range next.stale {
		_ = os.Remove(file) // one that is left is never read
	}
	return nil
}

// Update applies change to the record as it is now, and saves the result, with its ledger's news. If change
// returns an error, nothing is saved. It must be quick, since every other writer waits for it.
func (s Store) Update(ctx context.Context, name string, change func(*Record) error) error {
	tx, err := s.transaction(ctx, name)
	if err != nil {
		return err
	}
	next, err := tx.update(change)
	if err != nil || tx.changed == "" {
		return tx.end(err)
	}
	return tx.conclude(ctx, next)
}

func (t *transaction) update(change func(*Record) error) (sequel, error) {
	s := t.store
	r, err := s.Load(t.name)
	if err != nil {
		return sequel{}, err
	}
	before, _ := encode(r) // it has just been decoded
	was := *r
	was.Ledger = r.Ledger.Clone()
	if err := change(r); err != nil {
		return sequel{}, err
	}
	next, err := t.prepare(&was, r)
	if err != nil {
		return sequel{}, err
	}
	after, err := encode(r)
	if err != nil || bytes.Equal(before, after) {
		return sequel{}, err
	}
	if err := atomic.WriteFile(s.File(t.name), bytes.NewReader(after)); err != nil {
		return sequel{}, err
	}
	t.changed = s.path(t.name)
	if owner, _ := s.readPIDFile(r.Run.Process.PID); r.End != nil && owner == t.name {
		next.stale = append(next.stale, s.pidFile(r.Run.Process.PID))
	}
	return next, nil
}

// ErrOtherRun means that a name has been launched again since the run that a change was meant for.
var ErrOtherRun = errors.New("the name has moved on to another run")

// UpdateRun is Update for the run with this mark alone, so that a late report cannot touch the next.
func (s Store) UpdateRun(ctx context.Context, name, mark string, change func(*Record)) error {
	return s.Update(ctx, name, func(r *Record) error {
		if r.Run.Mark != mark {
			return ErrOtherRun
		}
		change(r)
		return nil
	})
}

// UpdateLedger is Update for a change that holds whichever run the name is in.
func (s Store) UpdateLedger(ctx context.Context, name string, change func(*ledger.Ledger)) error {
	return s.Update(ctx, name, func(r *Record) error {
		change(&r.Ledger)
		return nil
	})
}

// Remove forgets a name, with any prompts in its queue. The caller holds the name's lock.
// It goes ahead even if the journal cannot be written, since it may be what makes room on the disk.
func (s Store) Remove(ctx context.Context, name string, by fate.By) error {
	tx, err := s.transaction(ctx, name)
	if err != nil {
		return err
	}
	was, _ := s.Load(name) // a damaged record is removed too
	r := cmp.Or(was, &Record{Name: name})
	now := time.Now()
	r.Ledger.DropAll(by, "the agent was removed", now)
	r.Ledger.Note(journal.Event{Time: now, Kind: journal.Removed, By: by})
	next := sequel{lines: linesOf(r), stale: []string{s.dueFile(name)}}
	if s.recoverOutbox(name, was) == nil {
		_ = writeScratch(s.outbox(name), string(next.lines)) // publish says so, if the events are lost
	}
	if err := os.RemoveAll(s.path(name)); err != nil {
		return tx.end(err)
	}
	tx.changed = s.path("")
	return tx.conclude(ctx, next)
}
