//go:build unix

package acceptance

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
)

// repository is a World whose project is in git. Only the test's own commands have an identity, and may clone from a folder.
type repository struct{ *testbed.World }

func newRepository(w *testbed.World) repository {
	w.TB.Helper()
	r := repository{w.With("GIT_CONFIG_NOSYSTEM=1")}
	// git's submodule command is a shell script.
	r.Provide("git", "basename", "sed", "uname", "rm", "mkdir", "chmod", "ln", "touch", "mkfifo")
	r.sh(".", `git init -qb main; echo one >a; echo one >b; mkdir dir; echo one >dir/c; ln -s a link; echo node_modules >.gitignore
		git add .; git commit -qm first`)
	return r
}

// sh runs a script in a folder, and returns its output.
func (r repository) sh(dir, script string) string {
	r.TB.Helper()
	person := r.In(dir).With("GIT_AUTHOR_NAME=T", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=T", "GIT_COMMITTER_EMAIL=t@example.com", "GIT_ALLOW_PROTOCOL=file")
	return strings.TrimSpace(person.Run("sh", "-ec", script).OK().Stdout)
}

// addSubmodule gives the project lib, which has inner in turn.
func (r repository) addSubmodule() {
	r.TB.Helper()
	r.sh(r.Path("inner"), "git init -qb main; echo inner >file; git add .; git commit -qm inner")
	r.sh(r.Path("lib"), "git init -qb main; echo lib >file; git submodule -q add ../inner; git add .; git commit -qm lib")
	r.sh(".", "git submodule -q add ../lib; git submodule -q update --init --recursive; git commit -qm submodule")
}

func (r repository) worktree() string { return filepath.Join(r.State(), "worktrees", "lab") }

func (r repository) launch(args ...string) testbed.Result {
	return r.Spawn(append([]string{"-n", "lab", "-p", "standin", "--worktree"}, args...)...)
}

// stopped leaves the agent lab stopped, and returns its worktree.
func (r repository) stopped() string {
	r.TB.Helper()
	r.launch().OK()
	r.Spawn("stop", "lab").OK()
	return r.worktree()
}

func (r repository) requireWhole() {
	r.TB.Helper()
	testbed.Equal(r.TB, "what differs from HEAD", r.sh(r.worktree(), "git status --porcelain"), "")
	testbed.Equal(r.TB, "the last file", r.Read(filepath.Join(r.worktree(), "dir", "c")), "one\n")
}

func (r repository) requireAbsent() {
	r.TB.Helper()
	_, err := os.Lstat(r.worktree())
	testbed.Equal(r.TB, "the folder is gone", os.IsNotExist(err), true)
}

// requireGone also requires that git has forgotten the worktree.
func (r repository) requireGone() {
	r.TB.Helper()
	r.requireAbsent()
	testbed.Omits(r.TB, r.sh(".", "git worktree list")+"\n", r.worktree()+" ", r.worktree()+"/")
}

// saved returns the history, with its patches, of the refs that a command printed, after git has dropped all else.
func (r repository) saved(result testbed.Result) string {
	r.TB.Helper()
	refs := regexp.MustCompile(`refs/spawn/saved/lab/\w+`).FindAllString(result.Stdout+result.Stderr, -1)
	if len(refs) == 0 {
		r.TB.Fatalf("no ref in:\n%s%s", result.Stdout, result.Stderr)
	}
	return r.sh(".", "git reflog expire --expire=now --all; git gc -q --prune=now; git fsck >&2; git log -p -m "+strings.Join(refs, " "))
}

func eachRepository[T any](t *testing.T, cases map[string]T, test func(t *testing.T, r repository, c T)) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { test(t, newRepository(world(t)), c) })
	}
}
