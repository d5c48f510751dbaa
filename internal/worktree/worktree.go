// Package worktree gives an agent a git worktree and branch of its own.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/spawn/spawn/internal/child"
	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/record"
)

// Git runs git for a caller with this environment.
type Git struct{ Env environ.List }

func (g Git) run(ctx context.Context, dir string, args ...string) (string, error) {
	program := g.Env.Find("git")
	if program == "" {
		return "", errors.New("git is not installed, or not on PATH")
	}
	// Inside a git hook these would point every call at the hook's repository.
	env := g.Env.Without("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
	out, err := child.Command{Path: program, Args: slices.Concat([]string{"-C", dir}, args), Env: env}.Run(ctx)
	if err != nil {
		return "", fmt.Errorf("git %s: %s (%w)", args[0], out.Stderr, err)
	}
	return strings.TrimSuffix(out.Stdout, "\n"), nil
}

func (g Git) repository(ctx context.Context, dir string) (string, error) {
	return g.run(ctx, dir, "rev-parse", "--path-format=absolute", "--git-common-dir")
}

// Plan returns the worktree that this name would get from the repository that dir is in,
// and dir's counterpart inside it. It changes nothing.
func (g Git) Plan(ctx context.Context, stateDir, name, dir string) (w *record.Worktree, inside string, err error) {
	repo, err := g.repository(ctx, dir)
	if err != nil {
		return nil, "", fault.New(fault.Usage, "--worktree needs a git repository, and %s is not in one: %v", dir, err)
	}
	if _, err := g.run(ctx, dir, "rev-parse", "--verify", "HEAD"); err != nil {
		return nil, "", fault.New(fault.Usage, "--worktree needs a commit to start from, and %s has none", dir)
	}
	below, err := g.run(ctx, dir, "rev-parse", "--show-prefix")
	w = &record.Worktree{Repository: repo, Path: filepath.Join(stateDir, "worktrees", name), Branch: "spawn/" + name}
	return w, filepath.Join(w.Path, below), err
}

// Ensure makes the worktree from dir's HEAD. It takes up one, or a branch, that an earlier launch left.
func (g Git) Ensure(ctx context.Context, w *record.Worktree, dir string) error {
	if _, err := os.Stat(w.Path); err == nil {
		if repo, _ := g.repository(ctx, w.Path); repo != w.Repository {
			return fmt.Errorf("%s is in the way, and is not a worktree of %s; move it", w.Path, w.Repository)
		}
		return nil
	}
	unlock, err := lock(ctx, w)
	if err != nil {
		return err
	}
	defer unlock()
	args := []string{"worktree", "add", "--quiet", "-b", w.Branch, w.Path}
	if _, err := g.run(ctx, dir, "rev-parse", "--verify", "refs/heads/"+w.Branch); err == nil {
		g.forget(ctx, w)
		args = []string{"worktree", "add", "--quiet", w.Path, w.Branch}
	}
	_, err = g.run(ctx, dir, args...)
	return err
}

// lock takes turns, since git fails on another worktree that is half made.
func lock(ctx context.Context, w *record.Worktree) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(w.Path), 0o700); err != nil {
		return nil, err
	}
	file := flock.New(filepath.Join(filepath.Dir(w.Path), ".lock"))
	_, err = file.TryLockContext(ctx, 10*time.Millisecond)
	return func() { _ = file.Unlock() }, err
}

// forget drops git's note of a worktree whose folder has gone, if it has one.
func (g Git) forget(ctx context.Context, w *record.Worktree) {
	_, _ = g.run(ctx, w.Repository, "worktree", "remove", w.Path)
}

// Remove removes a worktree only if that loses nothing, and returns notes on what it kept.
func (g Git) Remove(ctx context.Context, w *record.Worktree) (notes []string, err error) {
	unlock, err := lock(ctx, w)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if _, err := os.Stat(w.Path); errors.Is(err, fs.ErrNotExist) {
		g.forget(ctx, w)
	} else if ignored, err := g.check(ctx, w); err != nil {
		return nil, err
	} else if ignored != "" {
		return []string{fmt.Sprintf("kept the worktree, which holds files that git ignores, such as %s; `git worktree remove %s` deletes them", ignored, w.Path)}, nil
	} else if _, err := g.run(ctx, w.Repository, "worktree", "remove", w.Path); err != nil {
		return nil, err
	}
	// git deletes a branch only if it is merged.
	if _, err := g.run(ctx, w.Repository, "branch", "--delete", w.Branch); err != nil {
		if _, err := g.run(ctx, w.Repository, "rev-parse", "--verify", "refs/heads/"+w.Branch); err == nil {
			notes = append(notes, fmt.Sprintf("kept the branch %s, which is not merged", w.Branch))
		}
	}
	return notes, nil
}

// check returns an error if the worktree holds work that is nowhere else, else one file that git ignores.
func (g Git) check(ctx context.Context, w *record.Worktree) (ignored string, err error) {
	status, err := g.run(ctx, w.Path, "status", "--porcelain", "--ignored", "--untracked-files=normal", "--ignore-submodules=none")
	if err != nil {
		return "", fmt.Errorf("cannot tell whether %s holds work: %w", w.Path, err)
	}
	for line := range strings.Lines(status) {
		state, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		if state != "!!" {
			return "", fmt.Errorf("its worktree %s has uncommitted work, such as %s; commit or discard it first", w.Path, strings.TrimSpace(path))
		}
		ignored = path
	}
	stray, err := g.run(ctx, w.Path, "rev-list", "--max-count=1", "HEAD", "--not", "--branches", "--tags", "--remotes")
	if stray != "" {
		err = fmt.Errorf("its worktree %s has commits that are on no branch, such as %.12s; put them on one first", w.Path, stray)
	}
	return ignored, err
}
