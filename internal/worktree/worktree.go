// Package worktree gives an agent a git worktree and branch of its own.
package worktree

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/record"
)

func git(dir string, args ...string) (string, error) {
	cmd := exec.Command("git", slices.Concat([]string{"-C", dir}, args)...)
	// Inside a git hook these would point every call at the hook's repository.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}, name)
	})
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimSpace(stderr.String()), err)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

func repository(dir string) (string, error) {
	return git(dir, "rev-parse", "--path-format=absolute", "--git-common-dir")
}

// Plan returns the worktree that this name would get from the repository that dir is in,
// and dir's counterpart inside it. It changes nothing.
func Plan(stateDir, name, dir string) (w *record.Worktree, inside string, err error) {
	repo, err := repository(dir)
	if err != nil {
		return nil, "", fault.New(fault.Usage, "--worktree needs a git repository, and %s is not in one: %v", dir, err)
	}
	if _, err := git(dir, "rev-parse", "--verify", "HEAD"); err != nil {
		return nil, "", fault.New(fault.Usage, "--worktree needs a commit to start from, and %s has none", dir)
	}
	below, err := git(dir, "rev-parse", "--show-prefix")
	w = &record.Worktree{Repository: repo, Path: filepath.Join(stateDir, "worktrees", name), Branch: "spawn/" + name}
	return w, filepath.Join(w.Path, below), err
}

// Ensure makes the worktree from dir's HEAD. It takes up one, or a branch, that an earlier launch left.
func Ensure(w *record.Worktree, dir string) error {
	if _, err := os.Stat(w.Path); err == nil {
		if repo, _ := repository(w.Path); repo != w.Repository {
			return fmt.Errorf("%s is in the way, and is not a worktree of %s; move it", w.Path, w.Repository)
		}
		return nil
	}
	unlock, err := lock(w)
	if err != nil {
		return err
	}
	defer unlock()
	args := []string{"worktree", "add", "--quiet", "-b", w.Branch, w.Path}
	if _, err := git(dir, "rev-parse", "--verify", "refs/heads/"+w.Branch); err == nil {
		forget(w)
		args = []string{"worktree", "add", "--quiet", w.Path, w.Branch}
	}
	_, err = git(dir, args...)
	return err
}

// lock takes turns, since git fails on another worktree that is half made.
func lock(w *record.Worktree) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(w.Path), 0o700); err != nil {
		return nil, err
	}
	file := flock.New(filepath.Join(filepath.Dir(w.Path), ".lock"))
	return func() { _ = file.Unlock() }, file.Lock()
}

// forget drops git's note of a worktree whose folder has gone, if it has one.
func forget(w *record.Worktree) { _, _ = git(w.Repository, "worktree", "remove", w.Path) }

// Remove removes a worktree only if that loses nothing, and returns notes on what it kept.
func Remove(w *record.Worktree) (notes []string, err error) {
	unlock, err := lock(w)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if _, err := os.Stat(w.Path); errors.Is(err, fs.ErrNotExist) {
		forget(w)
	} else if ignored, err := check(w); err != nil {
		return nil, err
	} else if ignored != "" {
		return []string{fmt.Sprintf("kept the worktree, which holds files that git ignores, such as %s; `git worktree remove %s` deletes them", ignored, w.Path)}, nil
	} else if _, err := git(w.Repository, "worktree", "remove", w.Path); err != nil {
		return nil, err
	}
	// git deletes a branch only if it is merged.
	if _, err := git(w.Repository, "branch", "--delete", w.Branch); err != nil {
		if _, err := git(w.Repository, "rev-parse", "--verify", "refs/heads/"+w.Branch); err == nil {
			notes = append(notes, fmt.Sprintf("kept the branch %s, which is not merged", w.Branch))
		}
	}
	return notes, nil
}

// check returns an error if the worktree holds work that is nowhere else, else one file that git ignores.
func check(w *record.Worktree) (ignored string, err error) {
	status, err := git(w.Path, "status", "--porcelain", "--ignored", "--untracked-files=normal", "--ignore-submodules=none")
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
	stray, err := git(w.Path, "rev-list", "--max-count=1", "HEAD", "--not", "--branches", "--tags", "--remotes")
	if stray != "" {
		err = fmt.Errorf("its worktree %s has commits that are on no branch, such as %.12s; put them on one first", w.Path, stray)
	}
	return ignored, err
}
