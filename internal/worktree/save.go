package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// parent is a commit that a saved one keeps reachable.
type parent struct{ id, what string }

// save makes one commit of every file in the worktree, whose parents are all else that would go with it. It returns its ref.
func (g Git) save(ctx context.Context, s site, c contents, scratch string) (ref string, err error) {
	if err := c.checkSelfContained(s); err != nil {
		return "", err
	}
	repo := g.database(s.Repository)
	head, err := g.database(s.gitDir).resolve(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	files, err := c.files.hash(ctx, repo, scratch, "-w")
	if err != nil {
		return "", err
	}
	staged, err := g.commitIndex(ctx, s.gitDir, scratch)
	if err != nil {
		return "", err
	}
	stray, err := g.strays(ctx, s)
	if err != nil {
		return "", err
	}
	inner, err := g.importInner(ctx, s, c, scratch)
	if err != nil {
		return "", err
	}
	parents := slices.Concat(described("HEAD", head), described("staged", staged), described("on no branch", stray.unbranched...),
		described("rewritten", stray.rewritten...), inner)
	commit, err := commitFiles(ctx, repo, files, scratch, "Save the worktree of "+s.name(), parents)
	if err != nil {
		return "", err
	}
	ref, err = g.keepCommit(ctx, s, commit)
	if err != nil {
		return "", err
	}
	return ref, g.saveTags(ctx, s, c.repositories, ref)
}

func described(what string, ids ...string) (parents []parent) {
	for _, id := range ids {
		if id != "" {
			parents = append(parents, parent{id: id, what: what})
		}
	}
	return parents
}

// importInner copies into the repository what only the submodules, nested repositories and nested worktrees have.
func (g Git) importInner(ctx context.Context, s site, c contents, scratch string) ([]parent, error) {
	var parents []parent
	take := func(gitDir, place string, commits []string) error {
		staged, err := g.commitIndex(ctx, gitDir, scratch)
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(strings.TrimPrefix(place, s.gitDir), s.Path)[1:]
		parents = slices.Concat(parents, described("staged in "+name, staged), described("from "+name, commits...))
		return g.fetch(ctx, s, gitDir, append(strings.Fields(staged), commits...))
	}
	for _, gitDir := range c.repositories {
		commits, err := g.unshared(ctx, s, gitDir)
		if err != nil {
			return nil, err
		}
		if err := take(gitDir, gitDir, commits); err != nil {
			return nil, err
		}
	}
	for _, l := range c.nested {
		visited, err := g.visited(ctx, l.gitDir)
		if err != nil {
			return nil, err
		}
		commits, err := lastCommits(ctx, g.database(l.gitDir), visited)
		if err != nil {
			return nil, err
		}
		if err := take(l.gitDir, l.dir, commits); err != nil {
			return nil, err
		}
	}
	return parents, nil
}

func (g Git) fetch(ctx context.Context, s site, from string, commits []string) error {
	if len(commits) == 0 {
		return nil
	}
	repo := g.database(s.Repository).config("protocol.file.allow=always", "protocol.version=2")
	_, err := repo.feed(ctx, lines(commits), "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--stdin", from)
	if err != nil {
		return err
	}
	// From a shallow clone, git fetches a history with its start missing, and reports success.
	_, err = repo.feed(ctx, lines(commits), "rev-list", "--quiet", "--objects", "--stdin", "--not", "--all")
	return err
}

// commitIndex returns a commit of what is staged in a git folder, or "" if nothing is.
func (g Git) commitIndex(ctx context.Context, gitDir, scratch string) (string, error) {
	staged, err := g.inspectIndex(ctx, gitDir)
	if err != nil || staged.work == "" {
		return "", err
	}
	git := g.database(gitDir)
	index, err := readIndex(ctx, git)
	if err != nil {
		return "", err
	}
	return commitFiles(ctx, git, index, scratch, "Save what was staged", nil)
}

func commitFiles(ctx context.Context, git runner, files tree, scratch, subject string, parents []parent) (string, error) {
	dir, err := os.MkdirTemp(scratch, "index")
	if err != nil {
		return "", err
	}
	git = git.withIndex(filepath.Join(dir, "index"))
	if err := fillIndex(ctx, git, files); err != nil {
		return "", err
	}
	id, err := git.run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return commitTree(ctx, git, id, subject, parents)
}

// commitTree needs no identity or key of the user's. The message says what each parent is.
func commitTree(ctx context.Context, git runner, treeID, subject string, parents []parent) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", treeID}
	var legend []string
	for _, p := range parents {
		args = append(args, "-p", p.id)
		legend = append(legend, p.id+" "+p.what)
	}
	git = git.setenv("GIT_AUTHOR_NAME=spawn", "GIT_AUTHOR_EMAIL=spawn@localhost", "GIT_COMMITTER_NAME=spawn", "GIT_COMMITTER_EMAIL=spawn@localhost")
	return git.feed(ctx, subject+"\n\n"+lines(legend), args...)
}

// saveRewritten keeps the commits that only the branch's reflog has, and returns their ref, or "" if there are none.
func (g Git) saveRewritten(ctx context.Context, s site) (ref string, err error) {
	stray, err := g.strays(ctx, s)
	if err != nil || len(stray.rewritten) == 0 {
		return "", err
	}
	commit, err := commitTree(ctx, g.database(s.Repository), stray.rewritten[0]+"^{tree}", "Save the rewritten commits of "+s.Branch, described("rewritten", stray.rewritten...))
	if err != nil {
		return "", err
	}
	return g.keepCommit(ctx, s, commit)
}

// keepCommit names a ref after the commit, so that no save replaces another.
func (g Git) keepCommit(ctx context.Context, s site, commit string) (ref string, err error) {
	ref = fmt.Sprintf("refs/spawn/saved/%s/%.12s", s.name(), commit)
	_, err = g.database(s.Repository).run(ctx, "update-ref", ref, commit)
	return ref, err
}
