//go:build unix

package durable

import (
	"errors"
	"os"
	"syscall"
)

// SyncDir puts on disk the names that have been made, replaced or removed in a folder.
func SyncDir(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	// fsync(2) gives EINVAL on a file system that has no such thing, as some network ones do not.
	if err := folder.Sync(); !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}
