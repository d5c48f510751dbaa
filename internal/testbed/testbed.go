//go:build unix

// Package testbed runs the built binary for tests and benchmarks. Each test gets a World:
// an empty environment, a temporary home, a private tmux socket, and a PATH of its own.
package testbed

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

const module = "github.com/spawn/spawn"

// builtVar hands the folder of built programs to a test binary that runs itself again.
const builtVar = "SPAWN_TEST_BUILT"

var builds sync.Map

// Main is a package's TestMain.
func Main(m *testing.M) {
	if os.Getenv(builtVar) != "" {
		m.Run()
		return
	}
	dir, err := os.MkdirTemp("", "spawn-built")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	_ = os.Setenv(builtVar, dir)
	m.Run()
}

// Root is the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Build returns a command of this module, built once and as a release is. goos is "" for this system.
// With $SPAWN_TEST_RACE set, spawn itself has the race detector.
func Build(tb testing.TB, pkg, goos string) string {
	tb.Helper()
	Must(tb, dependOnSources())
	build, _ := builds.LoadOrStore(pkg+goos, sync.OnceValues(func() (string, error) {
		path := filepath.Join(os.Getenv(builtVar), goos, filepath.Base(pkg))
		if goos == "windows" {
			path += ".exe"
		}
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
		cmd := goBuild(path, module+"/"+pkg)
		cmd.Dir, cmd.Env = Root(), append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos)
		if os.Getenv("SPAWN_TEST_RACE") != "" && pkg == "cmd/spawn" && goos == "" {
			cmd.Env = append(cmd.Env, "CGO_ENABLED=1", "GOFLAGS=-race "+os.Getenv("GOFLAGS"))
		}
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w\n%s", err, out)
		}
		return path, nil
	}))
	once, _ := build.(func() (string, error))
	path, err := once()
	if err != nil {
		tb.Fatalf("building %s: %v", pkg, err)
	}
	return path
}

func goBuild(output, pkg string) *exec.Cmd {
	return exec.Command("go", "build", "-tags", "urfave_cli_no_docs,grpcnotrace", "-ldflags", "-s", "-o", output, pkg)
}

// dependOnSources lists every folder of the checkout. `go test` reuses a result until something that the
// test itself has opened changes, and it cannot see what a `go build` that the test runs has read.
var dependOnSources = sync.OnceValue(func() error {
	return filepath.WalkDir(Root(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != Root() && (entry.Name()[0] == '.' || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return err
	})
})

// Lacks skips a test that cannot run here, but fails it in CI.
func Lacks(tb testing.TB, format string, args ...any) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatalf("needs "+format, args...)
	}
	tb.Skipf("needs "+format, args...)
}

// Need returns the path of a system program.
func Need(tb testing.TB, program string) string {
	tb.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Lacks(tb, "%s, which is not on PATH", program)
	}
	return path
}

// Patience is how long a condition may take on a busy machine.
const Patience = 45 * time.Second

// Eventually waits for a condition.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline, pause := time.Now().Add(Patience), time.Millisecond; !holds(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// Equal fails the test unless the two print alike.
func Equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if g, w := fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want); g != w {
		tb.Fatalf("%s:\n got %.1500s\nwant %.1500s", what, g, w)
	}
}

// Contains fails the test unless text has all the parts.
func Contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Fatalf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

// Omits fails the test if text has any of the parts.
func Omits(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			tb.Fatalf("%q should not be in:\n%.3000s", part, text)
		}
	}
}

// Must fails the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
