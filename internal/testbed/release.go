//go:build unix

package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// releasedCommit is the release whose state and running agents a later spawn must take over.
const releasedCommit = "a8b80ad7b91556f12fcec1305f600f9b55bf813f"

// Released returns the released spawn.
func Released(tb testing.TB) string {
	tb.Helper()
	return BuildReleased(tb, "cmd/spawn")
}

// BuildReleased returns a command as it was in the release, built once from the checkout's own history.
// It skips the test where there is no such history, as in a tarball or a shallow clone.
func BuildReleased(tb testing.TB, pkg string) string {
	tb.Helper()
	out, err := exec.Command("git", "-C", Root(), "cat-file", "-e", releasedCommit+"^{commit}").CombinedOutput()
	if err != nil {
		tb.Skipf("needs git, and a clone that has the released commit %.7s: %v\n%s", releasedCommit, err, out)
	}
	build, _ := builds.LoadOrStore(releasedCommit+pkg, sync.OnceValues(func() (string, error) { return buildReleased(pkg) }))
	once, _ := build.(func() (string, error))
	path, err := once()
	if err != nil {
		tb.Fatalf("building the released %s: %v", pkg, err)
	}
	return path
}

func buildReleased(pkg string) (string, error) {
	source, err := os.MkdirTemp(os.Getenv(builtVar), "released")
	if err != nil {
		return "", err
	}
	archive := filepath.Join(source, "source.tar")
	binary := filepath.Join(source, "bin", filepath.Base(pkg))
	build := goBuild(binary, "./"+pkg)
	build.Dir = source
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=")
	steps := []*exec.Cmd{
		exec.Command("git", "-C", Root(), "archive", "--output", archive, releasedCommit),
		exec.Command("tar", "-xf", archive, "-C", source),
		build,
	}
	for _, step := range steps {
		if out, err := step.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", step, err, out)
		}
	}
	return binary, nil
}

// InstallSpawn replaces the World's spawn with a copy of a binary, as a package manager would.
// A link would not do: hooks name the file that it points to, and would go on running the old one.
func (w *World) InstallSpawn(binary string) {
	w.TB.Helper()
	content, err := os.ReadFile(binary)
	Must(w.TB, err)
	staged := w.Write(w.Path("bin", "spawn.new"), string(content))
	Must(w.TB, os.Rename(staged, w.Path("bin", "spawn")))
}
