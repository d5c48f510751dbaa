package record

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/spawn/spawn/internal/durable"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ledger"
)

// Launch is the transaction that gives a name its next run. It is in three steps, so that the waits for the disk
// can pass while tmux makes the pane and while the agent execs, which spares a launch about a tenth of its time.
type Launch struct {
	store Store
	name  string
	tx    *transaction
	next  sequel
}

const (
	stagedRecord = "staged.json"
	stagedName   = "staged.name" // becomes pids/PID
	stagedStatus = "staged.status"
)

// Stage puts on disk the record of a run that has no process yet, beside the current one, and the membrane's files.
// The record takes over the name's ledger. The caller holds the name's lock, and calls End if there is no error.
func (s Store) Stage(ctx context.Context, r *Record, how ledger.Launch, files map[string]string) (*Launch, error) {
	tx, err := s.transaction(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	l := &Launch{store: s, name: r.Name, tx: tx}
	if err := l.stage(r, how, files); err != nil {
		return nil, errors.Join(err, l.End(ctx))
	}
	return l, nil
}

func (l *Launch) stage(r *Record, how ledger.Launch, files map[string]string) error {
	s := l.store
	// The plan's copy will not do, since a prompt may have been queued since.
	was, err := s.Load(l.name)
	if err == nil {
		r.Ledger = was.Ledger.Clone()
	} else if !fault.Is(err, fault.NoSuchAgent) {
		return err
	}
	r.Ledger.BeginRun(how, r.Run.Started)
	if err := durable.MakeDir(s.path(l.name)); err != nil {
		return err
	}
	if l.next, err = l.tx.prepare(was, r); err != nil {
		return err
	}
	data, err := encode(r)
	if err != nil {
		return err
	}
	if err := atomic.WriteFile(s.path(l.name, stagedRecord), bytes.NewReader(data)); err != nil {
		return err
	}
	if err := s.WriteFiles(l.name, files); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.pidFile(0)), 0o700); err != nil {
		return err
	}
	// A blank line takes a block, so that the run's end can be written there when the disk is full.
	if err := os.WriteFile(s.path(l.name, stagedStatus), []byte("\n"), 0o600); err != nil {
		return err
	}
	return os.WriteFile(s.path(l.name, stagedName), []byte(l.name+"\n"), 0o600)
}

// Commit makes the staged record the current one, now that its run has a process.
// The run goes on a second line, which need not outlast a power cut, since the process would not.
func (l *Launch) Commit(run Run) error {
	s := l.store
	line, err := json.Marshal(run)
	if err != nil {
		return err
	}
	if err := errors.Join(appendLine(s.path(l.name, stagedRecord), line), appendLine(s.path(l.name, stagedName), line)); err != nil {
		return err
	}
	if err := atomic.ReplaceFile(s.path(l.name, stagedName), s.pidFile(run.Process.PID)); err != nil {
		return err
	}
	if err := atomic.ReplaceFile(s.path(l.name, stagedRecord), s.File(l.name)); err != nil {
		return err
	}
	l.tx.changed = s.path(l.name)
	// These are the last run's, if there was one. ext4 would flush a file that is renamed over another.
	_, _ = os.Remove(s.path(l.name, outputFile)), os.Remove(s.StatusFile(l.name))
	return atomic.ReplaceFile(s.path(l.name, stagedStatus), s.StatusFile(l.name))
}

// End returns once what was committed is on disk. With no commit it clears away what was staged, which is never read.
func (l *Launch) End(ctx context.Context) error {
	s := l.store
	if l.tx.changed != "" {
		return l.tx.conclude(ctx, l.next)
	}
	was, _ := s.Load(l.name)
	_ = s.recoverOutbox(l.name, was) // or the next transaction does
	if s.Has(l.name) {
		_ = os.Remove(s.path(l.name, stagedRecord))
	} else {
		_, _ = os.RemoveAll(s.path(l.name)), os.Remove(s.dueFile(l.name))
	}
	return l.tx.end(nil)
}
