package record

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/spawn/spawn/internal/bounded"
	"github.com/spawn/spawn/internal/proc"
)

func (s Store) watcherLock() string { return filepath.Join(s.Dir, "locks", "_watcher") }
func (s Store) watcherFile() string { return filepath.Join(s.Dir, "watcher.json") }

// WatcherLock is held by the state folder's one watcher.
type WatcherLock struct {
	lock *flock.Flock
	file fs.FileInfo
}

// LockWatcher returns nil if another process is the watcher.
func (s Store) LockWatcher(ctx context.Context, self proc.ID) (*WatcherLock, error) {
	const longestProbe = 100 * time.Millisecond // Watched holds the lock for a moment
	ctx, cancel := context.WithTimeout(ctx, longestProbe)
	defer cancel()
	lock := flock.New(s.watcherLock())
	if _, err := lock.TryLockContext(ctx, time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	file, err := os.Stat(s.watcherLock())
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	id, _ := json.Marshal(self)
	_ = os.WriteFile(s.watcherFile(), id, 0o600) // it is only for people, and a full disk must not stop the watcher
	return &WatcherLock{lock: lock, file: file}, nil
}

// Stands reports that the lock is still the folder's, which it is not once that has been deleted.
func (l *WatcherLock) Stands() bool {
	file, err := os.Stat(l.lock.Path())
	return err == nil && os.SameFile(file, l.file)
}

// Unlock leaves the work to the next watcher.
func (l *WatcherLock) Unlock() { _ = l.lock.Unlock() } // the process's end would do the same

// Watched reports that a watcher is running. The lock is shared, so that two who ask do not take each other for it.
func (s Store) Watched() bool {
	lock := flock.New(s.watcherLock(), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	_ = lock.Unlock() // closing it would do the same
	return !free && err == nil
}

// Watcher returns the process that was last the watcher, which may have ended.
func (s Store) Watcher() (id proc.ID) {
	data, _ := bounded.ReadFile(s.watcherFile(), maxTrace)
	_ = json.Unmarshal(data, &id) // with none, there has been no watcher
	return id
}
