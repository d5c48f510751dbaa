package paths

import (
	"os/exec"
	"path/filepath"
)

// Executable returns the first program of that name in these folders, or "".
// It skips relative ones, so that a project's folder cannot supply a program.
func Executable(name string, dirs ...string) string {
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}
