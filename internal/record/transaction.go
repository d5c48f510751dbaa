package record

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/spawn/spawn/internal/durable"
)

// transact is the only way in which a record is made, changed or removed. It runs write with the record
// locked. write returns the folder whose names it has changed, or "", and that is on disk before the lock is let go.
func (s Store) transact(ctx context.Context, name string, write func() (changed string, err error)) error {
	unlock, err := s.lock(ctx, name, recordLock)
	if err != nil {
		return err
	}
	defer unlock()
	changed, err := write()
	if err != nil || changed == "" {
		return err
	}
	return durable.SyncDir(changed)
}

// Update applies change to the record as it is now, and saves the result. If change returns an error, nothing is saved.
// It must be quick, since every other writer waits for it.
func (s Store) Update(ctx context.Context, name string, change func(*Record) error) error {
	return s.transact(ctx, name, func() (string, error) {
		r, err := s.Load(name)
		if err != nil {
			return "", err
		}
		before, _ := encode(r) // it has just been decoded
		if err := change(r); err != nil {
			return "", err
		}
		after, err := encode(r)
		if err != nil || bytes.Equal(before, after) {
			return "", err
		}
		if r.End != nil && s.ByProcess(r.Run.Process) != nil {
			_ = os.Remove(s.pidFile(r.Run.Process.PID)) // one that is left leads to a record that denies it
		}
		return s.path(name), atomic.WriteFile(s.File(name), bytes.NewReader(after))
	})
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

const stagedFile = "staged.json"

// Stage puts on disk the record of a new run, beside the current one, and the membrane's files.
// It needs no process yet, so the wait for the disk can pass while tmux makes one.
// The caller holds the name's lock from here to Begin or Unstage.
func (s Store) Stage(r *Record, files map[string]string) error {
	if err := durable.MakeDir(s.path(r.Name)); err != nil {
		return err
	}
	for path, content := range files {
		if !filepath.IsLocal(path) {
			return fmt.Errorf("the membrane asked for a file outside its folder: %s", path)
		}
		if err := writeScratch(filepath.Join(s.FilesDir(r.Name), path), content); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(s.pidFile(0)), 0o700); err != nil {
		return err
	}
	data, err := encode(r)
	if err != nil {
		return err
	}
	return atomic.WriteFile(s.path(r.Name, stagedFile), bytes.NewReader(data))
}

// Begin makes the staged record the current one, now that its run has a process.
// The run goes on a second line, which need not outlast a power cut, since the process would not.
func (s Store) Begin(ctx context.Context, name string, run Run) error {
	return s.transact(ctx, name, func() (string, error) {
		staged, err := os.OpenFile(s.path(name, stagedFile), os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return "", err
		}
		if err := errors.Join(json.NewEncoder(staged).Encode(run), staged.Close()); err != nil {
			return "", err
		}
		if err := os.WriteFile(s.pidFile(run.Process.PID), []byte(name), 0o600); err != nil {
			return "", err
		}
		_ = os.Remove(s.path(name, outputFile)) // the last run's, if it left any
		return s.path(name), atomic.ReplaceFile(staged.Name(), s.File(name))
	})
}

// Unstage clears away a launch that did not reach Begin. What it cannot remove is never read.
func (s Store) Unstage(name string) {
	if s.Has(name) {
		_ = os.Remove(s.path(name, stagedFile))
	} else {
		_ = os.RemoveAll(s.path(name))
	}
}

// Remove forgets a name. The caller holds the name's lock.
func (s Store) Remove(ctx context.Context, name string) error {
	return s.transact(ctx, name, func() (string, error) {
		return s.path(""), os.RemoveAll(s.path(name))
	})
}
