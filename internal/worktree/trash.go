package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spawn/spawn/internal/notes"
)

// newScratch returns a folder in the trash, which is on the worktree's file system. The caller holds the lock.
func (s site) newScratch() (string, error) {
	if err := os.MkdirAll(s.trash(), 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(s.trash(), s.name())
}

// delete takes the checkout from its path in one step, and then has the repository forget it and those nested in it.
func (s site) delete(scratch string, nested []linked) error {
	if exists(s.Path) {
		if err := os.Rename(s.Path, filepath.Join(scratch, "deleted")); err != nil {
			return err
		}
	}
	for _, l := range nested {
		if !l.belongsTo(s.Repository) {
			continue // it goes with its repository
		}
		if err := forget(l.gitDir); err != nil {
			return err
		}
	}
	if s.gitDir != "" {
		if err := forget(s.gitDir); err != nil {
			return err
		}
	}
	return s.unmark()
}

// forget deletes a repository's folder for a worktree.
func forget(gitDir string) error {
	if err := checkNoMounts(gitDir); err != nil {
		return err
	}
	// Without this file git sees no worktree, and prunes whatever a kill leaves of the rest.
	if err := os.Remove(filepath.Join(gitDir, "gitdir")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(gitDir)
}

// emptyTrash also finishes the deletions of a spawn that was killed. The caller holds the lock.
func (s site) emptyTrash(ctx context.Context) {
	if err := checkNoMounts(s.trash()); err != nil {
		notes.Tellf(ctx, "cannot empty %s: %v", s.trash(), err)
		return
	}
	if os.RemoveAll(s.trash()) == nil {
		return
	}
	// Some tools make their folders read-only. RemoveAll reports any that this cannot mend.
	_ = filepath.WalkDir(s.trash(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	if err := os.RemoveAll(s.trash()); err != nil {
		notes.Tellf(ctx, "cannot empty %s, which holds nothing that is needed: %v", s.trash(), err)
	}
}

// keptPath returns a free path for a folder that is set aside.
func (s site) keptPath() (string, error) {
	dir := filepath.Dir(s.Path) + "-kept"
	return filepath.Join(dir, s.name()+time.Now().UTC().Format("-20060102-150405.000")), os.MkdirAll(dir, 0o700)
}
