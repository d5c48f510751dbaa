package worktree

import (
	"fmt"
	"path/filepath"

	"github.com/spawn/spawn/internal/record"
)

// Holds reports whether dir is the worktree or inside it, by whatever links.
func Holds(w *record.Worktree, dir string) bool {
	for dir = realPath(dir); !sameFile(dir, w.Path); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return false
		}
	}
	return true
}

// CheckVacant returns an error if an agent runs in the worktree, or may for all that the caller can see.
func CheckVacant(store record.Store, w *record.Worktree) error {
	records, _, err := store.All() // a damaged record names no folder
	if err != nil {
		return err
	}
	for _, r := range records {
		if mayRun(r) && Holds(w, r.Dir) {
			return fmt.Errorf("%s is running in the worktree %s; `spawn stop %[1]s` first", r.Name, w.Path)
		}
	}
	return nil
}

func mayRun(r *record.Record) bool {
	seen := r.Run.Process.Observe(0)
	return seen.Alive || r.End == nil && (seen.OtherNamespace || seen.Hidden != "")
}
