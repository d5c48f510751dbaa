package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/natefinch/atomic"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/proc"
)

// ErrDamaged marks a record that exists and cannot be read.
var ErrDamaged = errors.New("cannot be read")

// Store is the state folder. Nothing but Names takes longer as it fills.
//
//	agents/NAME/record.json   the Record
//	agents/NAME/output.txt    the last output of a run that has ended
//	agents/NAME/files/        what the membrane asked to have on disk
//	pids/PID                  the name that may be running as that process
//	locks/                    empty files
type Store struct {
	Dir      string
	ReadOnly bool // for a dry run: changes are made in memory alone

	held sync.Map // the names that this process has locked
}

func (s *Store) path(name string, elements ...string) string {
	return filepath.Join(s.Dir, "agents", name, filepath.Join(elements...))
}

// File is the path of a name's record.
func (s *Store) File(name string) string { return s.path(name, "record.json") }

// FilesDir is where a membrane's files for this name go.
func (s *Store) FilesDir(name string) string { return s.path(name, "files") }

// StatusFile is where a pane leaves its exit status when spawn's binary has gone, as after `go run` or an upgrade.
func (s *Store) StatusFile(name string) string { return s.path(name, "status") }

// LeftStatus returns the exit code that this run left there, or nil.
func (s *Store) LeftStatus(r *Record) *int {
	data, _ := os.ReadFile(s.StatusFile(r.Name))
	var mark string
	var code int
	if _, err := fmt.Sscan(string(data), &mark, &code); err != nil || mark != r.Run.Mark {
		return nil
	}
	return &code
}

func (s *Store) pidFile(pid int) string { return filepath.Join(s.Dir, "pids", strconv.Itoa(pid)) }

// Names lists the names that may have a record, in order.
func (s *Store) Names() ([]string, error) {
	entries, err := os.ReadDir(s.path(""))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	var names []string
	for _, entry := range entries {
		if entry.IsDir() && cell.CheckName(entry.Name()) == nil {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Load reads a record. A missing one is a [fault.NoSuchAgent].
func (s *Store) Load(name string) (*Record, error) {
	if err := cell.CheckName(name); err != nil {
		return nil, fault.New(fault.Usage, "%v", err)
	}
	data, err := os.ReadFile(s.File(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.NoSuchAgent, "no agent is named %s; `spawn ls` lists them", name)
	}
	var r *Record
	if err == nil {
		r, err = decode(name, data)
	}
	if err != nil && !errors.Is(err, errOtherCase) {
		err = fmt.Errorf("the record of %s %w (%s: %w); `spawn rm %[1]s` forgets it", name, ErrDamaged, s.File(name), err)
	}
	return r, err
}

// ByProcess returns the record of the agent that is this process, or nil.
func (s *Store) ByProcess(id proc.ID) *Record {
	name, err := os.ReadFile(s.pidFile(id.PID))
	if err != nil {
		return nil
	}
	if r, err := s.Load(string(name)); err == nil && r.Run.Process == id {
		return r
	}
	return nil
}

// Stage writes the record of a new run beside the current one, and the membrane's files.
// It needs no process yet, so the wait for the disk can pass while tmux makes one.
// The caller holds the name's lock from here to Begin.
func (s *Store) Stage(r *Record, files map[string]string) error {
	for path, content := range files {
		if !filepath.IsLocal(path) {
			return fmt.Errorf("the membrane asked for a file outside its folder: %s", path)
		}
		if err := writeScratch(filepath.Join(s.FilesDir(r.Name), path), content); err != nil {
			return err
		}
	}
	data, err := encode(r)
	if err != nil {
		return err
	}
	return errors.Join(Write(s.path(r.Name, staged), data), os.MkdirAll(filepath.Dir(s.pidFile(0)), 0o700))
}

const staged = "staged.json"

// Begin makes the staged record the current one, now that its run has a process.
// That goes on a second line, which need not outlast a power cut, since the process would not.
func (s *Store) Begin(name string, run Run) error {
	file, err := os.OpenFile(s.path(name, staged), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(run), file.Close(), os.WriteFile(s.pidFile(run.Process.PID), []byte(name), 0o600)); err != nil {
		return err
	}
	_ = os.Remove(s.path(name, "output.txt"))
	return atomic.ReplaceFile(file.Name(), s.File(name))
}

// Unstage clears away a launch that did not reach Begin.
func (s *Store) Unstage(name string) {
	if _, err := os.Lstat(s.File(name)); errors.Is(err, fs.ErrNotExist) {
		_ = s.Remove(name)
	}
	_ = os.Remove(s.path(name, staged))
}

func (s *Store) save(r *Record) error {
	data, err := encode(r)
	if err != nil || s.ReadOnly {
		return err
	}
	if r.End != nil && s.ByProcess(r.Run.Process) != nil {
		_ = os.Remove(s.pidFile(r.Run.Process.PID))
	}
	return Write(s.File(r.Name), data)
}

// Update changes a record under its lock, and returns the result. If the name has
// moved on from the run with this mark, it changes nothing and returns the newer record.
func (s *Store) Update(name, mark string, change func(*Record)) (*Record, error) {
	if _, held := s.held.Load(name); !held {
		unlock, err := s.Lock(name)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	r, err := s.Load(name)
	if err != nil || r.Run.Mark != mark {
		return r, err
	}
	before, _ := encode(r)
	change(r)
	if after, _ := encode(r); bytes.Equal(before, after) {
		return r, nil
	}
	return r, s.save(r)
}

// SaveOutput keeps the last output of a run.
func (s *Store) SaveOutput(name, output string) error {
	if s.ReadOnly {
		return nil
	}
	return writeScratch(s.path(name, "output.txt"), output)
}

// Output returns what SaveOutput kept, or "".
func (s *Store) Output(name string) string {
	output, _ := os.ReadFile(s.path(name, "output.txt"))
	return string(output)
}

// Remove forgets a name. The caller holds its lock.
func (s *Store) Remove(name string) error { return os.RemoveAll(s.path(name)) }

// All returns every record that can be read, in order, and an error for each that cannot.
func (s *Store) All() (records []*Record, damaged map[string]error, err error) {
	names, err := s.Names()
	records, damaged = s.Some(names)
	for name, err := range damaged {
		if fault.Is(err, fault.NoSuchAgent) {
			delete(damaged, name) // a launch that got no further than its folder
		}
	}
	return records, damaged, err
}

// Some is All for these names.
func (s *Store) Some(names []string) (records []*Record, failed map[string]error) {
	failed = map[string]error{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if r, err := s.Load(name); err != nil {
			failed[name] = err
		} else {
			records = append(records, r)
		}
	}
	return records, failed
}

// Write replaces an owner-only file atomically, and so that it outlasts a power cut.
func Write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomic.WriteFile(path, bytes.NewReader(data))
}

// writeScratch writes a file that is read only after a record that was saved later.
func writeScratch(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}
