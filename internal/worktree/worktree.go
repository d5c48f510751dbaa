// Package worktree gives an agent a git worktree and branch of its own.
//
// A worktree is marked until it is whole, and leaves its path by one rename, so no agent gets a part of one.
// Nothing is deleted until git can give it back. In the state folder:
//
//	worktrees/NAME              the checkout
//	worktrees/.unfinished/NAME  the mark, which names the git process that is at work
//	worktrees/.trash/           checkouts that are being deleted, and scratch files
//	worktrees-kept/             folders that git could not save
package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/record"
)

// Plan returns the worktree that this name would get from the repository that dir is in,
// and dir's counterpart inside it. It changes nothing.
func (g Git) Plan(ctx context.Context, stateDir, name, dir string) (w *record.Worktree, inside string, err error) {
	git := g.in(dir)
	repo, err := git.repository(ctx)
	if err != nil {
		return nil, "", fault.New(fault.Usage, "--worktree needs a git repository, and %s is not in one: %v", dir, err)
	}
	if _, err := git.run(ctx, "rev-parse", "--verify", "HEAD"); err != nil {
		return nil, "", fault.New(fault.Usage, "--worktree needs a commit to start from, and %s has none", dir)
	}
	below, err := git.run(ctx, "rev-parse", "--show-prefix")
	w = named(stateDir, name, repo)
	return w, filepath.Join(w.Path, below), err
}

func named(stateDir, name, repository string) *record.Worktree {
	return &record.Worktree{Repository: repository, Path: filepath.Join(stateDir, "worktrees", name), Branch: "spawn/" + name}
}

// Find returns the worktree that a valid name has on disk, or nil. It is for a name with no record to say so.
func Find(stateDir, name string) *record.Worktree {
	w := named(stateDir, name, "")
	if !exists(w.Path) {
		return nil
	}
	w.Repository = filepath.Join(w.Path, ".git") // with no link to follow, the folder is Foreign
	if gitDir := readLink(w.Repository); gitDir != "" {
		w.Repository = filepath.Dir(filepath.Dir(gitDir))
	}
	return w
}

// Condition is what is at a worktree's path.
type Condition int

// The conditions.
const (
	Absent     Condition = iota
	Whole                // though it may have been edited since
	Unfinished           // its making was cut short, so no agent has had it
	Foreign              // a folder that the repository does not know
)

// ConditionOf looks at a worktree. It runs nothing, and changes nothing.
func ConditionOf(w *record.Worktree) Condition { return locate(w).condition() }

// site is a worktree with the places that belong to it.
type site struct {
	record.Worktree
	gitDir string // the repository's folder for this worktree's HEAD, index and submodules, or ""
}

// locate asks the repository, whose link to the worktree outlasts a move of the repository and the loss of the checkout.
func locate(w *record.Worktree) site {
	for _, l := range linkedTo(w.Repository) {
		if filepath.Base(l.dir) == filepath.Base(w.Path) && sameFile(filepath.Dir(l.dir), filepath.Dir(w.Path)) {
			return site{Worktree: *w, gitDir: l.gitDir}
		}
	}
	return site{Worktree: *w}
}

func (s site) condition() Condition {
	switch {
	case exists(s.markFile()):
		return Unfinished
	case s.gitDir != "" && exists(filepath.Join(s.gitDir, "locked")) && !exists(filepath.Join(s.gitDir, "index")):
		return Unfinished // git's own signs, which are all that a spawn without marks left
	case !exists(s.Path):
		return Absent
	case s.gitDir == "":
		return Foreign
	case !s.linked() && exists(readLink(filepath.Join(s.Path, ".git"))):
		return Foreign // this is a copy of the repository that it belongs to
	}
	return Whole
}

func (s site) name() string      { return filepath.Base(s.Path) }
func (s site) branchRef() string { return "refs/heads/" + s.Branch }
func (s site) markFile() string  { return filepath.Join(filepath.Dir(s.Path), ".unfinished", s.name()) }
func (s site) trash() string     { return filepath.Join(filepath.Dir(s.Path), ".trash") }

// projectCopy returns where the project would keep its own copy of one of the worktree's submodules.
func (s site) projectCopy(gitDir string) (original string, isSubmodule bool) {
	below, isSubmodule := strings.CutPrefix(gitDir, s.gitDir+string(filepath.Separator))
	return filepath.Join(s.Repository, below), isSubmodule
}

// linked reports whether the checkout points back at the repository.
func (s site) linked() bool { return sameFile(readLink(filepath.Join(s.Path, ".git")), s.gitDir) }

// lock takes turns, since git fails on another worktree that is half made.
func lock(ctx context.Context, w *record.Worktree) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(w.Path), 0o700); err != nil {
		return nil, err
	}
	file := flock.New(filepath.Join(filepath.Dir(w.Path), ".lock"))
	if _, err := file.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for another worktree to be made or removed: %w", err)
	}
	return func() { _ = file.Unlock() }, nil
}

// readLink returns the path in one of the files by which git links a checkout and its git folder, or "".
func readLink(file string) string {
	data, err := os.ReadFile(file)
	if err != nil {
		return ""
	}
	path := filepath.FromSlash(strings.TrimRight(strings.TrimPrefix(string(data), "gitdir: "), "\r\n"))
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(realPath(filepath.Dir(file)), path)
}

// exists is true also of a path that cannot be looked at, which is no proof that nothing is there.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
