package record

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
)

// Due reports that the agent has work that falls due with no command running.
func (r *Record) Due() bool { return r.End == nil && (r.Ledger.Due() || r.AwaitsReset()) }

// AwaitsReset reports that the agent will be told to carry on once its usage limit lifts.
func (r *Record) AwaitsReset() bool {
	_, limited := r.Ledger.ResetDue()
	return limited && r.Settings.OnLimit == cell.Continue
}

// Stalled reports that the agent's queue will not move until somebody acts.
func (r *Record) Stalled() bool {
	return r.Ledger.Stalled() && !r.AwaitsReset()
}

func (s Store) dueDir() string { return filepath.Join(s.Dir, "due") }

// dueFile is made before a record that is due is written, and removed after one that is not.
func (s Store) dueFile(name string) string { return filepath.Join(s.dueDir(), name) }

// Due lists the names that may be due, or whose transaction was cut short. It reads no record.
func (s Store) Due() []string {
	const transactionTime = time.Second
	entries, _ := os.ReadDir(s.dueDir()) // it is made when it is first needed
	var names []string
	for _, entry := range entries {
		name, isOutbox := strings.CutSuffix(entry.Name(), outboxSuffix)
		if cell.CheckName(name) != nil {
			continue
		}
		if isOutbox {
			info, err := entry.Info()
			if err != nil || time.Since(info.ModTime()).Abs() < transactionTime {
				continue
			}
		}
		names = append(names, name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Roster lists the names whose agents may be running, for a caller that asks again and again. It reads no record.
type Roster struct {
	names   []string
	changed time.Time // when pids/ last had, as of that list
}

// Names lists them again only if a run has begun or ended.
func (r *Roster) Names(s Store) []string {
	const coarsestStamp = 2 * time.Second
	info, err := os.Stat(filepath.Dir(s.pidFile(0)))
	if err != nil {
		return nil
	}
	if info.ModTime().Equal(r.changed) {
		return r.names
	}
	var names []string
	for _, pid := range s.pids() {
		if name, _ := s.readPIDFile(pid); cell.CheckName(name) == nil {
			names = append(names, name)
		}
	}
	r.names, r.changed = slices.Compact(slices.Sorted(slices.Values(names))), info.ModTime()
	if time.Since(r.changed) < coarsestStamp {
		r.changed = time.Time{} // the next change could have the same stamp
	}
	return r.names
}

// AnyRunning reports whether a Roster would have any name. Every command may call it.
func (s Store) AnyRunning() bool {
	dir, err := os.Open(filepath.Dir(s.pidFile(0)))
	if err != nil {
		return false
	}
	defer dir.Close()
	first, _ := dir.Readdirnames(1)
	return len(first) > 0
}

func (s Store) pids() (pids []int) {
	entries, _ := os.ReadDir(filepath.Dir(s.pidFile(0))) // the first launch makes it
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Tidy finishes what a transaction that was cut short has left, so that Due and a Roster list a name only if it is.
func (s Store) Tidy(ctx context.Context, name string) error {
	tx, err := s.transaction(ctx, name)
	if err != nil {
		return err
	}
	r, err := s.Load(name)
	damaged := err != nil && !fault.Is(err, fault.NoSuchAgent)
	errs := []error{s.recoverOutbox(name, r)}
	if r == nil || !r.Due() {
		errs = append(errs, removeIfThere(s.dueFile(name)))
	}
	if !damaged && (r == nil || r.End != nil) {
		errs = append(errs, s.forgetPIDs(name))
	}
	return tx.end(errors.Join(errs...))
}

func (s Store) forgetPIDs(name string) (err error) {
	for _, pid := range s.pids() {
		if owner, _ := s.readPIDFile(pid); owner == name {
			err = errors.Join(err, removeIfThere(s.pidFile(pid)))
		}
	}
	return err
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
