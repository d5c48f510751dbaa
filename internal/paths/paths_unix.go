//go:build unix

package paths

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const homeVar = "HOME"

// Sockets makes and returns an owner-only folder whose path leaves room for a socket's
// name, and for the suffix that ssh adds to it, in the 100 bytes that a socket's path holds.
func (p Paths) Sockets() (string, error) {
	const longest = 68
	dir := filepath.Join(p.State, "run")
	if len(dir) > longest {
		dir = fmt.Sprintf("/tmp/spawn-%d", os.Getuid())
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return "", err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Getuid() || info.Mode().Perm()&0o077 != 0 {
		return "", fmt.Errorf("%s must be a folder that only you can open; remove it, and spawn will make it again", dir)
	}
	return dir, nil
}
