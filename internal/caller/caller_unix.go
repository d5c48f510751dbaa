//go:build unix

package caller

import (
	"io/fs"
	"path/filepath"
	"syscall"
)

// device returns the number of a character device, or 0.
func device(info fs.FileInfo, err error) uint64 {
	if err != nil {
		return 0
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return uint64(stat.Rdev) //nolint:unconvert,nolintlint // it is narrower on macOS
	}
	return 0
}

func inLegacyConsole() bool { return false }

func resolve(here, path string) string { return filepath.Join(here, path) }
