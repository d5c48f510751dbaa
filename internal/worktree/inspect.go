package worktree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// findings are what would be lost with a worktree.
type findings struct {
	work    string // the first that was found, as it follows "it has"
	ignored string // a file that git ignores
}

func uncommitted(file string) findings { return findings{work: "uncommitted work, such as " + file} }

func (g Git) inspect(ctx context.Context, s site, scratch string) (findings, error) {
	if s.gitDir == "" {
		return findings{}, nil
	}
	if exists(filepath.Join(s.gitDir, "locked")) {
		return findings{work: "a lock from `git worktree lock`"}, nil
	}
	var found findings
	var err error
	if exists(s.Path) {
		found, err = g.inspectCheckout(ctx, s.gitDir, s.Path, "", scratch)
	} else {
		found, err = g.inspectIndex(ctx, s.gitDir)
	}
	if err != nil || found.work != "" {
		return found, err
	}
	found.work, err = g.inspectHistory(ctx, s)
	if err != nil || found != (findings{}) {
		return found, err
	}
	return inspectLinks(s)
}

// inspectLinks looks for other checkouts that would break with the worktree.
func inspectLinks(s site) (findings, error) {
	c, err := readContents(s)
	switch {
	case len(c.outside) > 0:
		return findings{work: "a submodule that the checkout " + c.outside[0].dir + " needs"}, err
	case len(c.nested) > 0:
		return findings{work: "another worktree inside it, at " + c.nested[0].dir}, err
	}
	return findings{}, err
}

// inspectIndex is for a checkout that is gone, whose staged files are still in git.
func (g Git) inspectIndex(ctx context.Context, gitDir string) (findings, error) {
	if !exists(filepath.Join(gitDir, "index")) {
		return findings{}, nil
	}
	staged, err := g.database(gitDir).run(ctx, "diff", "--cached", "--name-only", "--diff-filter=d", "--ignore-submodules=none", "-z")
	if files := records(staged); len(files) > 0 {
		return uncommitted(files[0]), nil
	}
	return findings{}, err
}

func (g Git) inspectHistory(ctx context.Context, s site) (work string, err error) {
	stray, err := g.strays(ctx, s)
	if err != nil {
		return "", err
	}
	if len(stray.unbranched) > 0 {
		return fmt.Sprintf("commits that are on no branch, such as %.12s", stray.unbranched[0]), nil
	}
	gitDirs, err := submoduleGitDirs(s.gitDir)
	if err != nil {
		return "", err
	}
	for _, gitDir := range gitDirs {
		commits, err := g.unshared(ctx, s, gitDir)
		if err != nil {
			return "", err
		}
		if len(commits) > 0 {
			return fmt.Sprintf("commits or stashes that only its submodule %s holds, such as %.12s", filepath.Base(gitDir), commits[0]), nil
		}
		tags, err := g.unsharedTags(ctx, s, gitDir)
		if err != nil {
			return "", err
		}
		if len(tags) > 0 {
			return fmt.Sprintf("tags that only its submodule %s holds, such as %s", filepath.Base(gitDir), tags[0].name), nil
		}
	}
	return "", nil
}

// inspectCheckout looks at the worktree or a submodule, whose path in the worktree is prefix.
// It believes git that something has changed, and never that nothing has.
func (g Git) inspectCheckout(ctx context.Context, gitDir, dir, prefix, scratch string) (findings, error) {
	if name := operation(gitDir); name != "" {
		return findings{work: "an unfinished " + name + " in " + cmp.Or(prefix, "progress")}, nil
	}
	git := g.open(gitDir, dir)
	status, err := git.run(ctx, "status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "--untracked-files=normal", "--ignore-submodules=dirty")
	if err != nil {
		return findings{}, err
	}
	var found findings
	ignored := map[string]bool{}
	for _, line := range records(status) {
		state, file := line[:2], strings.TrimSuffix(line[3:], "/")
		if state != "!!" {
			return uncommitted(path.Join(prefix, file)), nil
		}
		ignored[file], found.ignored = true, path.Join(prefix, file)
	}
	index, err := readIndex(ctx, git)
	if err != nil {
		return findings{}, err
	}
	var submodules []string
	onDisk, err := readFolder(dir, func(sub string) bool {
		if index[sub].mode == modeSubmodule && readLink(filepath.Join(dir, sub, ".git")) != "" {
			submodules = append(submodules, sub)
			return true
		}
		return ignored[sub]
	})
	if err != nil {
		return findings{}, err
	}
	if len(onDisk.gits) > 0 {
		return findings{work: "a repository of its own at " + path.Join(prefix, onDisk.gits[0])}, nil
	}
	maps.DeleteFunc(onDisk.modes, func(file, _ string) bool { return ignored[file] })
	for _, file := range slices.Sorted(maps.Keys(onDisk.modes)) {
		if _, tracked := index[file]; !tracked {
			return uncommitted(path.Join(prefix, file)), nil
		}
	}
	changed, err := onDisk.changed(ctx, git, index, scratch)
	if err != nil || changed != "" {
		return uncommitted(path.Join(prefix, changed)), err
	}
	for _, sub := range submodules {
		checkout := filepath.Join(dir, sub)
		inner, err := g.inspectCheckout(ctx, readLink(filepath.Join(checkout, ".git")), checkout, path.Join(prefix, sub), scratch)
		if err != nil || inner.work != "" {
			return inner, err
		}
		found.ignored = cmp.Or(found.ignored, inner.ignored)
	}
	return found, nil
}
