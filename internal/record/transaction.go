package record

import (
	"bytes"
	"context"
	"errors"
	"os"

	"github.com/natefinch/atomic"

	"github.com/spawn/spawn/internal/durable"
)

// transaction is the only way in which a record is made, changed or removed. It holds the record's lock,
// against goroutines and processes alike, and what it has changed is on disk by the time that end returns.
type transaction struct {
	unlock  func()
	changed string // the folder whose names have changed, if any have
}

func (s Store) transaction(ctx context.Context, name string) (*transaction, error) {
	unlock, err := s.lock(ctx, name, recordLock)
	return &transaction{unlock: unlock}, err
}

// end returns err, or the failure to reach the disk.
func (t *transaction) end(err error) error {
	defer t.unlock()
	if err != nil || t.changed == "" {
		return err
	}
	return durable.SyncDir(t.changed)
}

// Update applies change to the record as it is now, and saves the result. If change returns an error, nothing is saved.
// It must be quick, since every other writer waits for it.
func (s Store) Update(ctx context.Context, name string, change func(*Record) error) (err error) {
	tx, err := s.transaction(ctx, name)
	if err != nil {
		return err
	}
	defer func() { err = tx.end(err) }()
	r, err := s.Load(name)
	if err != nil {
		return err
	}
	before, _ := encode(r) // it has just been decoded
	if err := change(r); err != nil {
		return err
	}
	after, err := encode(r)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	if owner, _ := s.readPIDFile(r.Run.Process.PID); r.End != nil && owner == name {
		_ = os.Remove(s.pidFile(r.Run.Process.PID)) // one that is left leads to a record that denies it
	}
	tx.changed = s.path(name)
	return atomic.WriteFile(s.File(name), bytes.NewReader(after))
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

// Remove forgets a name. The caller holds the name's lock.
func (s Store) Remove(ctx context.Context, name string) error {
	tx, err := s.transaction(ctx, name)
	if err != nil {
		return err
	}
	tx.changed = s.path("")
	return tx.end(os.RemoveAll(s.path(name)))
}
