package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// strays are the commits that no ref would keep if a worktree and its branch's reflog went.
type strays struct {
	unbranched []string // they were never on its branch
	rewritten  []string // they were, until an amend, a rebase or a reset
}

func (g Git) strays(ctx context.Context, s site) (strays, error) {
	repo := g.database(s.Repository)
	onBranch, err := reflog(ctx, repo, s.branchRef())
	if err != nil {
		return strays{}, err
	}
	rewritten, err := lastCommits(ctx, repo, onBranch, "--glob=refs/*")
	if err != nil || s.gitDir == "" {
		return strays{rewritten: rewritten}, err
	}
	visited, err := g.visited(ctx, s.gitDir)
	if err != nil {
		return strays{}, err
	}
	unbranched, err := lastCommits(ctx, repo, visited, append([]string{"--glob=refs/*"}, rewritten...)...)
	return strays{unbranched: unbranched, rewritten: rewritten}, err
}

// visited lists the commits that a worktree's own HEAD, reflog, refs and unfinished operations name.
func (g Git) visited(ctx context.Context, gitDir string) ([]string, error) {
	git := g.database(gitDir)
	commits, err := reflog(ctx, git, "HEAD")
	if err != nil {
		return nil, err
	}
	named, err := git.run(ctx, "rev-list", "--no-walk", "--ignore-missing", "HEAD", "ORIG_HEAD", "MERGE_AUTOSTASH",
		"--glob=refs/worktree/*", "--glob=refs/bisect/*", "--glob=refs/rewritten/*", "--")
	commits = append(commits, strings.Fields(named)...)
	// git reads no reflog of a HEAD that has no commit yet, as after `checkout --orphan`.
	log, _ := os.ReadFile(filepath.Join(gitDir, "logs", "HEAD"))
	for line := range strings.Lines(string(log)) {
		if fields := strings.Fields(line); len(fields) > 2 {
			commits = append(commits, fields[:2]...)
		}
	}
	for _, file := range []string{"MERGE_HEAD", "rebase-merge/autostash", "rebase-apply/autostash"} {
		ids, _ := os.ReadFile(filepath.Join(gitDir, file)) // there only during that operation
		commits = append(commits, strings.Fields(string(ids))...)
	}
	return commits, err
}

func reflog(ctx context.Context, git runner, ref string) ([]string, error) {
	tip, err := git.resolve(ctx, ref)
	if tip == "" {
		return nil, err
	}
	out, err := git.run(ctx, "rev-list", "--walk-reflogs", ref, "--")
	return strings.Fields(out), err
}

// lastCommits returns the fewest commits that reach all of these which the kept revisions do not.
func lastCommits(ctx context.Context, git runner, commits []string, kept ...string) ([]string, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	args := slices.Concat([]string{"rev-list", "--parents", "--ignore-missing", "--stdin", "--not"}, kept, []string{"--"})
	out, err := git.feed(ctx, lines(commits), args...)
	return childless(out), err
}

// childless takes the output of `git rev-list --parents`, and returns the commits that are no other's parent.
func childless(graph string) []string {
	var commits []string
	isParent := map[string]bool{}
	for line := range strings.Lines(graph) {
		ids := strings.Fields(line)
		commits = append(commits, ids[0])
		for _, parent := range ids[1:] {
			isParent[parent] = true
		}
	}
	return slices.DeleteFunc(commits, func(id string) bool { return isParent[id] })
}

// unshared returns the last commits, stashes included, that an inner repository has and no remote of it does.
// Those of a submodule that the project's copy keeps are left out too.
func (g Git) unshared(ctx context.Context, s site, gitDir string) ([]string, error) {
	git := g.database(gitDir)
	all, err := git.run(ctx, "rev-list", "--no-walk", "--all", "--reflog")
	if err != nil {
		return nil, err
	}
	original, isSubmodule := s.projectCopy(gitDir)
	if !isSubmodule {
		return lastCommits(ctx, git, strings.Fields(all)) // its remotes are forgotten with it
	}
	kept := []string{"--remotes"}
	if exists(original) {
		theirs, err := g.database(original).run(ctx, "rev-list", "--no-walk", "--all", "--reflog")
		if err != nil {
			return nil, err
		}
		for id := range strings.FieldsSeq(theirs) {
			all += "\n^" + id
		}
	}
	return lastCommits(ctx, git, strings.Fields(all), kept...)
}

// operation returns the one that is unfinished in a git folder, or "".
func operation(gitDir string) string {
	for _, sign := range []struct{ file, operation string }{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase or am"}, {"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"},
		{"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick or revert"}, {"BISECT_LOG", "bisect"},
	} {
		if exists(filepath.Join(gitDir, sign.file)) {
			return sign.operation
		}
	}
	return ""
}
