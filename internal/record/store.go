package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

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
type Store struct{ Dir string }

const outputFile = "output.txt"

func (s Store) path(name string, elements ...string) string {
	return filepath.Join(s.Dir, "agents", name, filepath.Join(elements...))
}

// File is the path of a name's record.
func (s Store) File(name string) string { return s.path(name, "record.json") }

// FilesDir is where a membrane's files for this name go.
func (s Store) FilesDir(name string) string { return s.path(name, "files") }

// StatusFile is where a pane leaves its exit status when spawn's binary has gone, as after `go run` or an upgrade.
func (s Store) StatusFile(name string) string { return s.path(name, "status") }

// LeaveStatus writes that file, as a pane would.
func (s Store) LeaveStatus(name, mark string, code int) error {
	return os.WriteFile(s.StatusFile(name), fmt.Appendln(nil, mark, code), 0o600)
}

// LeftStatus returns the exit code that this run left there, or nil.
func (s Store) LeftStatus(r *Record) *int {
	data, _ := os.ReadFile(s.StatusFile(r.Name))
	var mark string
	var code int
	if _, err := fmt.Sscan(string(data), &mark, &code); err != nil || mark != r.Run.Mark {
		return nil
	}
	return &code
}

func (s Store) pidFile(pid int) string { return filepath.Join(s.Dir, "pids", strconv.Itoa(pid)) }

// Names lists the names that may have a record, in order.
func (s Store) Names() ([]string, error) {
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

// Has reports whether a name has a record, even one that cannot be read.
func (s Store) Has(name string) bool {
	_, err := os.Lstat(s.File(name))
	return err == nil
}

// Load reads a record. A missing one is a [fault.NoSuchAgent].
func (s Store) Load(name string) (*Record, error) {
	if err := cell.CheckName(name); err != nil {
		return nil, fault.Invalid(err)
	}
	data, err := os.ReadFile(s.File(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.NoAgent(name)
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
func (s Store) ByProcess(id proc.ID) *Record {
	name, err := os.ReadFile(s.pidFile(id.PID))
	if err != nil {
		return nil
	}
	if r, err := s.Load(string(name)); err == nil && r.Run.Process == id {
		return r
	}
	return nil
}

// WriteFiles writes what a membrane has asked to have on disk, by paths under FilesDir.
func (s Store) WriteFiles(name string, files map[string]string) error {
	for path, content := range files {
		if !filepath.IsLocal(path) {
			return fmt.Errorf("the membrane asked for a file outside its folder: %s", path)
		}
		if err := writeScratch(filepath.Join(s.FilesDir(name), path), content); err != nil {
			return err
		}
	}
	return nil
}

// SaveOutput keeps the last output of a run. It is for use inside a transaction, where the run is known to be the current one.
func (s Store) SaveOutput(name, output string) error {
	return writeScratch(s.path(name, outputFile), output)
}

// Output returns what SaveOutput kept, or "".
func (s Store) Output(name string) string {
	output, _ := os.ReadFile(s.path(name, outputFile))
	return string(output)
}

// All returns every record that can be read, in order, and an error for each that cannot.
func (s Store) All() (records []*Record, damaged map[string]error, err error) {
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
func (s Store) Some(names []string) (records []*Record, failed map[string]error) {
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

// writeScratch writes a file that need not outlast a power cut.
func writeScratch(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}
