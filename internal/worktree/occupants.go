package worktree

import (
	"fmt"
	"path/filepath"

	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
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
// One with no record is known by running one of these CLIs.
func CheckVacant(store record.Store, w *record.Worktree, clis []membrane.Spec) error {
	records, _, err := store.All() // a damaged record names no folder
	if err != nil {
		return err
	}
	for _, r := range records {
		if mayRun(r) && Holds(w, r.Dir) {
			return occupied(w, r)
		}
	}
	for _, p := range proc.WorkingIn(func(dir string) bool { return Holds(w, dir) }) {
		if r := store.ByProcess(p.ID); r != nil {
			return occupied(w, r) // it has changed its folder
		}
		for _, cli := range clis {
			// A daemon stays in the folder where it happened to start.
			if !cli.Shell && p.IsClientOf(proc.Daemon{Program: proc.Program(cli.Binary), Args: cli.Daemon.Args}) {
				return fmt.Errorf("%s is running in the worktree %s, as process %d; end it first", cli.Binary, w.Path, p.PID)
			}
		}
	}
	return nil
}

func occupied(w *record.Worktree, by *record.Record) error {
	return fmt.Errorf("%s is running in the worktree %s; `spawn stop %[1]s` first", by.Name, w.Path)
}

func mayRun(r *record.Record) bool {
	seen := r.Run.Process.Observe(r.Run.Namespace)
	return seen.Alive || r.End == nil && (seen.OtherNamespace || seen.Hidden != "")
}
