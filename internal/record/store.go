package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/spawn/spawn/internal/bounded"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/parallel"
)

// ErrDamaged marks a record that exists and cannot be read.
var ErrDamaged = errors.New("cannot be read")

// Store is the state folder. Nothing but Names takes longer as it fills.
//
//	agents/NAME/record.json   the Record
//	agents/NAME/output.txt    the last output of a run that has ended
//	agents/NAME/files/        what the membrane asked to have on disk
//	agents/NAME/status        what the pane's hooks saw of its end; the run keeps it locked
//	agents/NAME/prompts/ID    the text of a queued prompt
//	agents/NAME/turns.jsonl   its turns that have ended
//	due/NAME                  an empty file, while the watcher has work for it
//	due/NAME.events           a transaction's events, on their way to the journal
//	pids/PID                  the name that may be running as that process, and a copy of its Run
//	locks/                    empty files
type Store struct {
	Dir string
	// Post takes over a file of events that are in the journal, by moving or removing it. It may be nil.
	Post func(file string) error
}

const outputFile = "output.txt"

const (
	// maxRecord is above four copies of the longest command line that any system passes.
	maxRecord = 32 * bounded.MB
	// maxOutput is how much is kept of the end of a run's output.
	maxOutput = 16 * bounded.MB
)

func (s Store) path(name string, elements ...string) string {
	return filepath.Join(s.Dir, "agents", name, filepath.Join(elements...))
}

// File is the path of a name's record.
func (s Store) File(name string) string { return s.path(name, "record.json") }

// FilesDir is where a membrane's files for this name go.
func (s Store) FilesDir(name string) string { return s.path(name, "files") }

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
func (s Store) Load(name string) (*Record, error) { return s.load(name, s.readPIDIndex) }

func (s Store) load(name string, pids func() (pidIndex, error)) (*Record, error) {
	if err := cell.CheckName(name); err != nil {
		return nil, fault.Invalid(err)
	}
	data, err := bounded.ReadFile(s.File(name), maxRecord)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.NoAgent(name)
	}
	var r *Record
	if err == nil {
		r, err = decode(name, data)
	}
	if err == nil && r.Run.Process.PID == 0 && r.End == nil {
		index, _ := pids() // what cannot be read holds no copy
		return index.mend(r), nil
	}
	if err != nil && !errors.Is(err, errOtherCase) {
		err = fmt.Errorf("the record of %s %w (%s: %w); `spawn stop %[1]s` ends any process, and `spawn rm %[1]s` forgets it", name, ErrDamaged, s.File(name), err)
	}
	return r, err
}

// WriteFiles writes what a membrane has asked to have on disk, by paths under FilesDir. A script is made executable.
func (s Store) WriteFiles(name string, files map[string]string) error {
	for path, content := range files {
		if !filepath.IsLocal(path) {
			return fmt.Errorf("the membrane asked for a file outside its folder: %s", path)
		}
		path = filepath.Join(s.FilesDir(name), path)
		err := writeScratch(path, content)
		if err == nil && strings.HasPrefix(content, "#!") {
			err = os.Chmod(path, 0o700)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// SaveOutput keeps the last output of a run. It is for use inside a transaction, where the run is known to be the current one.
func (s Store) SaveOutput(name, output string) error {
	return writeScratch(s.path(name, outputFile), output[max(len(output)-maxOutput, 0):])
}

// Output returns what SaveOutput kept, or "".
func (s Store) Output(name string) string {
	output, _ := bounded.ReadFile(s.path(name, outputFile), maxOutput)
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
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	loaded, errs := make([]*Record, len(names)), make([]error, len(names))
	pids := sync.OnceValues(s.readPIDIndex) // a power cut may have cut every record
	parallel.Each(len(names), runtime.GOMAXPROCS(0), func(i int) { loaded[i], errs[i] = s.load(names[i], pids) })
	failed = map[string]error{}
	for i, name := range names {
		if errs[i] != nil {
			failed[name] = errs[i]
		} else {
			records = append(records, loaded[i])
		}
	}
	return records, failed
}

// writeScratch writes a file that need not outlast a power cut.
func writeScratch(path, content string) error {
	if err := os.WriteFile(path, []byte(content), 0o600); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}

// Journal returns the state folder's.
func (s Store) Journal() journal.Journal {
	return journal.Journal{Dir: filepath.Join(s.Dir, "journal")}
}
