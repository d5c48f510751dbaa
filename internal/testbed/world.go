//go:build unix

package testbed

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
)

// World is a machine of a test's own.
type World struct {
	TB    testing.TB
	Root  string
	Home  string
	Dir   string // where commands run
	Env   map[string]string
	Stdin string
}

// New makes a World, and ends all that was started in it with the test.
// $SPAWN_TEST_TMUX picks another tmux than the one on PATH.
func New(tb testing.TB) *World {
	tb.Helper()
	// The test's own temporary folder is too long for a socket's path.
	root, err := os.MkdirTemp("/tmp", "sp")
	Must(tb, err)
	root, err = filepath.EvalSymlinks(root)
	Must(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(root) })
	return NewIn(tb, root)
}

// NewIn is New in a folder that is there already.
func NewIn(tb testing.TB, root string) *World {
	tb.Helper()
	w := &World{TB: tb, Root: root, Home: filepath.Join(root, "home"), Dir: filepath.Join(root, "project")}
	w.Env = map[string]string{
		"HOME": w.Home, "PATH": w.Path("bin"), "TMUX_TMPDIR": root, "LANG": "C.UTF-8", "TERM": "xterm", "SHELL": "/bin/sh",
		"STANDIN_DIR": w.Path("reports"), "GORACE": "halt_on_error=1 atexit_sleep_ms=0",
	}
	for _, dir := range []string{w.Home, w.Dir, w.Path("bin"), w.Path("reports")} {
		Must(tb, os.MkdirAll(dir, 0o700))
	}
	w.Link("spawn", Build(tb, "cmd/spawn", ""))
	w.Link("tmux", Need(tb, cmp.Or(os.Getenv("SPAWN_TEST_TMUX"), "tmux")))
	w.Provide("sh", "env", "cat", "sleep", "ls", "mv")
	tb.Cleanup(w.end)
	return w
}

// end goes by the ids of the World's own tmux server, of the agents on its records, and of its watcher.
func (w *World) end() {
	var started []proc.ID
	if pid, err := strconv.Atoi(strings.TrimSpace(w.Run("tmux", "display-message", "-p", "#{pid}").Stdout)); err == nil {
		if server, alive := proc.Get(pid); alive {
			started = append(started, server.ID)
		}
	}
	store := record.Store{Dir: w.State()}
	records, _, _ := store.All()
	for _, r := range records {
		started = append(started, r.Run.Process)
	}
	end := func(id proc.ID) {
		if id.Alive() {
			_ = (&proc.Family{Head: id}).End(context.Background(), 0, true)
		}
	}
	for _, id := range started {
		end(id)
	}
	end(store.Watcher()) // last, since a pane's hook may start it
}

// Watcher returns the pid of the state folder's watcher, or 0 if it has none.
func (w *World) Watcher() int {
	if id := (record.Store{Dir: w.State()}).Watcher(); id.Alive() {
		return id.PID
	}
	return 0
}

// Path is one under the World's root.
func (w *World) Path(elements ...string) string {
	return filepath.Join(w.Root, filepath.Join(elements...))
}

// State is the state folder.
func (w *World) State() string {
	return cmp.Or(w.Env["SPAWN_STATE_DIR"], filepath.Join(w.Home, ".local", "state", "spawn"))
}

// Config is a path in spawn's config folder.
func (w *World) Config(elements ...string) string {
	return filepath.Join(w.Home, ".config", "spawn", filepath.Join(elements...))
}

// Link puts a program on the World's PATH.
func (w *World) Link(name, target string) {
	w.TB.Helper()
	_ = os.Remove(w.Path("bin", name))
	Must(w.TB, os.Symlink(target, w.Path("bin", name)))
}

// Provide puts system programs on the World's PATH.
func (w *World) Provide(programs ...string) {
	w.TB.Helper()
	for _, program := range programs {
		w.Link(program, Need(w.TB, program))
	}
}

// Write makes an executable file, relative to the project's folder, and returns its path.
func (w *World) Write(path, content string) string {
	w.TB.Helper()
	path = w.abs(path)
	Must(w.TB, os.MkdirAll(filepath.Dir(path), 0o700))
	// A child of ours writes it: one that another test forks meanwhile would hold it open, and busy.
	write := exec.Command("sh", "-c", `cat >"$0" && chmod 700 "$0"`, path)
	write.Stdin = strings.NewReader(content)
	Must(w.TB, write.Run())
	return path
}

func (w *World) abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(w.Dir, path)
}

// Read returns a file's content, or "".
func (w *World) Read(path string) string {
	data, _ := os.ReadFile(w.abs(path))
	return string(data)
}

// Await waits for a file to have a whole line, and returns its content.
func (w *World) Await(path string) string {
	w.TB.Helper()
	Eventually(w.TB, path, func() bool { return strings.HasSuffix(w.Read(path), "\n") })
	return w.Read(path)
}

// Files returns the name and content of every file under a folder.
func (w *World) Files(dir string) string {
	var all strings.Builder
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		all.WriteString(path + "\n")
		if err == nil && entry.Type().IsRegular() {
			all.WriteString(w.Read(path))
		}
		return nil
	})
	return all.String()
}

// With returns the World with more variables. A name with no "=" is unset.
func (w *World) With(entries ...string) *World {
	other := *w
	other.Env = maps.Clone(w.Env)
	for _, entry := range entries {
		if name, value, set := strings.Cut(entry, "="); set {
			other.Env[name] = value
		} else {
			delete(other.Env, name)
		}
	}
	return &other
}

// In returns the World with commands run in another folder, which it makes.
func (w *World) In(dir string) *World {
	w.TB.Helper()
	other := *w
	other.Dir = w.abs(dir)
	Must(w.TB, os.MkdirAll(other.Dir, 0o700))
	return &other
}

// Feeding returns the World with this on each command's stdin.
func (w *World) Feeding(stdin string) *World {
	other := *w
	other.Stdin = stdin
	return &other
}

// Environ is the environment as a list.
func (w *World) Environ() (env []string) {
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		env = append(env, name+"="+w.Env[name])
	}
	return env
}
