package caller

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spawn/spawn/internal/environ"
)

// stablePath returns a path that reaches the executable through a link, or else the executable.
// Hooks and units keep the path, and an upgrade points the link elsewhere and deletes the old version.
func stablePath(executable, invokedAs, dir string, env environ.List) string {
	found := invokedAs
	if !filepath.IsAbs(found) && filepath.Base(found) != found {
		found = filepath.Join(dir, found)
	}
	if !isLinkTo(found, executable) {
		found = env.Find(filepath.Base(invokedAs))
	}
	if isLinkTo(found, executable) {
		return found
	}
	return executable
}

func isLinkTo(path, executable string) bool {
	// The links under /proc and /dev mean something else to each process.
	if path == executable || !filepath.IsAbs(path) || strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/dev/") {
		return false
	}
	target, err := os.Stat(path)
	if err != nil {
		return false
	}
	self, err := os.Lstat(executable) // macOS may give a link already, which is then the one to keep
	return err == nil && os.SameFile(target, self)
}
