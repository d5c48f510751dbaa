package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/spawn/spawn/internal/bounded"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/tmuxlaunch"
)

// These are what a run leaves beside its record, by which it can be judged or found when nothing else shows it.

// maxTrace is above what any of them holds.
const maxTrace = bounded.MB

// StatusFile is where a pane's hooks say how it ended. That needs neither spawn's binary nor the record's lock.
func (s Store) StatusFile(name string) string { return s.path(name, "status") }

// LeaveStatus writes to that file, as a pane would.
func (s Store) LeaveStatus(name, mark string, code int) error {
	return appendLine(s.StatusFile(name), fmt.Append(nil, mark, " ", code))
}

// LeaveClosed says there that the run was ended on purpose. The file has room for that on a disk that is full.
func (s Store) LeaveClosed(name, mark string) error {
	return appendLine(s.StatusFile(name), fmt.Append(nil, mark, " ", tmuxlaunch.ClosedWord))
}

func appendLine(path string, line []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(line, '\n'))
	return errors.Join(err, file.Close())
}

// LeftStatus returns what this run has left there.
func (s Store) LeftStatus(r *Record) tmuxlaunch.Status {
	data, _ := bounded.ReadFile(s.StatusFile(r.Name), maxTrace) // most runs have left nothing
	return tmuxlaunch.ParseStatus(string(data), r.Run.Mark)
}

// Lifeline is the file that a run's processes keep locked. Each run has a new one.
func (s Store) Lifeline(name string) string { return s.StatusFile(name) }

// LifelineHeld reports whether any of them may still live. Unlike a pid, a lock shows from a sandbox, a container or another machine.
func (s Store) LifelineHeld(name string) bool {
	lock := flock.New(s.Lifeline(name), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryLock()
	_ = lock.Unlock() // closing it would do the same
	return !free && !errors.Is(err, fs.ErrNotExist)
}

func (s Store) pidFile(pid int) string { return filepath.Join(s.Dir, "pids", strconv.Itoa(pid)) }

// readPIDFile returns the name in a file under pids/, and its run if the file has that.
func (s Store) readPIDFile(pid int) (name string, run Run) {
	data, _ := bounded.ReadFile(s.pidFile(pid), maxTrace) // most processes are not agents
	name, rest, _ := strings.Cut(string(data), "\n")
	if rest == "" || json.Unmarshal([]byte(rest), &run) != nil {
		return name, Run{}
	}
	return name, run
}

// ByProcess returns the record of the agent that is this process, or nil.
func (s Store) ByProcess(id proc.ID) *Record {
	name, _ := s.readPIDFile(id.PID)
	if name == "" {
		return nil
	}
	if r, err := s.Load(name); err == nil && r.Run.Process.Is(id) {
		return r
	}
	return nil
}

// pidEntry is a file under pids/. The first release kept no copy of a run there.
type pidEntry struct {
	pid int
	run Run
}

// pidIndex is all of pids/, by name.
type pidIndex map[string][]pidEntry

func (s Store) readPIDIndex() (pidIndex, error) {
	files, err := os.ReadDir(filepath.Dir(s.pidFile(0)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	index := pidIndex{}
	for _, file := range files {
		pid, _ := strconv.Atoi(file.Name())
		name, run := s.readPIDFile(pid)
		index[name] = append(index[name], pidEntry{pid, run})
	}
	return index, err
}

// Salvage returns the runs that a name may have, without its record. For one with
// no copy it returns the process that has the pid now, if isAgent vouches for that.
func (s Store) Salvage(name string, isAgent func(proc.Info) bool) ([]Run, error) {
	index, err := s.readPIDIndex()
	var runs []Run
	for _, entry := range index[name] {
		if entry.run.Mark != "" {
			runs = append(runs, entry.run)
		} else if process, alive := proc.Get(entry.pid); alive && isAgent(process) {
			runs = append(runs, Run{Process: process.ID})
		}
	}
	return runs, err
}

// mend gives back to a record the line with its process. With no copy, its run is a lost one.
func (index pidIndex) mend(r *Record) *Record {
	entries := index[r.Name]
	if i := slices.IndexFunc(entries, func(entry pidEntry) bool { return entry.run.Mark == r.Run.Mark }); i >= 0 {
		r.Run = entries[i].run
	}
	return r
}

// Reserve proves that there is room for a launch's files, and keeps that room until release.
func (s Store) Reserve(r *Record, files map[string]string) (release func(), err error) {
	const block = 4096
	data, err := encode(r)
	if err != nil {
		return nil, err
	}
	size := 2*len(data) + 12*block // the record is written once more before then
	for _, content := range files {
		size += len(content) + 2*block
	}
	path := s.path(r.Name, "reserve")
	release = func() { _ = os.Remove(path) } // one that is left is only written over
	if err := os.WriteFile(path, make([]byte, size), 0o600); err != nil {
		release()
		return nil, err
	}
	return release, nil
}
