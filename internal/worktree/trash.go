package worktree

import (
	"context"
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

// delete takes the checkout from its path in one step, and then has the repository forget it.
func (s site) delete(scratch string) error {
	if exists(s.Path) {
		if err := os.Rename(s.Path, filepath.Join(scratch, "deleted")); err != nil {
			return err
		}
	}
	if s.gitDir != "" {
		// Without this file git sees no worktree, and prunes whatever a kill leaves of the rest.
		if err := os.Remove(filepath.Join(s.gitDir, "gitdir")); err != nil {
			return err
		}
		if err := os.RemoveAll(s.gitDir); err != nil {
			return err
		}
	}
	return s.unmark()
}

// emptyTrash also finishes the deletions of a spawn that was killed. The caller holds the lock.
func (s site) emptyTrash(ctx context.Context) {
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
