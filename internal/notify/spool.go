package notify

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// spool is a folder whose files' names sort in the order of posting, and end in how far each has come.
// Every move is one rename or removal, so a watcher that is killed leaves the next a true account.
type spool string

// stage is the end of a file's name.
type stage string

const (
	posted  stage = ".posted"  // journal lines, of which some are wanted
	due     stage = ".due"     // one event, as the command will read it
	started stage = ".started" // the same, from just before its command starts until that has ended
)

// A started notification has these beside it.
const (
	processSuffix = ".process"
	stderrSuffix  = ".stderr"
)

// entry is a file in the spool.
type entry struct {
	base  string // its path without the stage
	stage stage
}

func (e entry) path() string { return e.base + string(e.stage) }

func (n Notifier) spool() spool { return spool(filepath.Join(n.Paths.State, "notify")) }

// posts keeps apart the names that one process makes within a tick of a coarse clock.
var posts atomic.Uint32

func (s spool) add(file string) error {
	name := fmt.Sprintf("%020d-%d-%010d%s", time.Now().UnixNano(), os.Getpid(), posts.Add(1), posted)
	path := filepath.Join(string(s), name)
	err := os.Rename(file, path)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	return os.Rename(file, path)
}

// list returns the entries, oldest first.
func (s spool) list() []entry {
	files, _ := os.ReadDir(string(s)) // a folder that cannot be read could not be posted to, and Post says so
	var entries []entry
	for _, file := range files {
		switch at := stage(filepath.Ext(file.Name())); at {
		case posted, due, started:
			entries = append(entries, entry{base: filepath.Join(string(s), strings.TrimSuffix(file.Name(), string(at))), stage: at})
		}
	}
	return entries
}

// split replaces a posted file with one that is due for each input. It can be done again until it has succeeded.
func (e entry) split(inputs map[int][]byte) error {
	for line, input := range inputs {
		part := entry{base: fmt.Sprintf("%s-%06d", e.base, line), stage: due}
		if err := os.WriteFile(part.path(), input, 0o600); err != nil {
			return err
		}
	}
	return os.Remove(e.path())
}

// remove takes the entry first, since without its process file it would be in doubt.
func (e entry) remove() error {
	if err := os.Remove(e.path()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Windows keeps a file that a child of the command still has open. It does no harm.
	_, _ = os.Remove(e.base+processSuffix), os.Remove(e.base+stderrSuffix)
	return nil
}
