package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/record"
)

// Ensure leaves a whole worktree. It takes up one, or a branch, that an earlier launch left, and else starts from project's HEAD.
func (g Git) Ensure(ctx context.Context, w *record.Worktree, project string) error {
	if s := locate(w); s.condition() == Whole && s.linked() {
		return nil
	}
	unlock, err := lock(ctx, w)
	if err != nil {
		return err
	}
	defer unlock()
	s := locate(w)
	defer s.emptyTrash(ctx)
	switch s.condition() {
	case Whole:
		return g.relink(ctx, s)
	case Foreign:
		return InTheWay(w)
	case Absent, Unfinished:
	}
	if err := g.clear(ctx, w); err != nil {
		return err
	}
	tip, err := g.database(w.Repository).resolve(ctx, "refs/heads/"+w.Branch)
	if err != nil {
		return err
	}
	if tip != "" {
		return g.create(ctx, w, project, w.Path, w.Branch)
	}
	return g.create(ctx, w, project, "-b", w.Branch, w.Path, "HEAD")
}

// Renew leaves a whole worktree at project's HEAD. It first saves what the name had, and says where.
func (g Git) Renew(ctx context.Context, w *record.Worktree, project string) error {
	unlock, err := lock(ctx, w)
	if err != nil {
		return err
	}
	defer unlock()
	if err := g.clear(ctx, w); err != nil {
		return err
	}
	if err := g.saveBranch(ctx, locate(w), project); err != nil {
		return err
	}
	return g.create(ctx, w, project, "-B", w.Branch, w.Path, "HEAD")
}

// saveBranch keeps the branch's commits, unless project's HEAD has them.
func (g Git) saveBranch(ctx context.Context, s site, project string) error {
	repo := g.database(s.Repository)
	tip, err := repo.resolve(ctx, s.branchRef())
	if err != nil || tip == "" {
		return err
	}
	ahead, err := g.in(project).run(ctx, "rev-list", "--max-count=1", tip, "--not", "HEAD", "--")
	if err != nil || ahead == "" {
		return err
	}
	ref, err := g.keepCommit(ctx, s, tip)
	if err == nil {
		notes.Tellf(ctx, "%s starts again from HEAD; its earlier commits are at %s", s.Branch, ref)
	}
	return err
}

// InTheWay is the error for a launch that finds a [Foreign] folder.
func InTheWay(w *record.Worktree) error {
	return fmt.Errorf("%s is in the way, and is not a worktree of %s; a launch with --worktree --fresh moves it aside", w.Path, w.Repository)
}

// Leftover returns a note on the earlier work that Ensure would take up, or "".
func (g Git) Leftover(ctx context.Context, w *record.Worktree) (string, error) {
	const hint = "; --fresh starts from HEAD instead"
	if ConditionOf(w) == Whole {
		return "taking up the earlier worktree " + w.Path + hint, nil
	}
	tip, err := g.database(w.Repository).resolve(ctx, "refs/heads/"+w.Branch)
	if tip == "" {
		return "", err
	}
	return fmt.Sprintf("taking up the earlier branch %s, at %.12s%s", w.Branch, tip, hint), nil
}

// create adds the worktree with these arguments. It works in place, because hooks write the checkout's path into what they build.
func (g Git) create(ctx context.Context, w *record.Worktree, project string, args ...string) error {
	s := site{Worktree: *w}
	if err := s.mark(nil); err != nil {
		return err
	}
	err := g.checkOut(ctx, s, project, args)
	switch {
	case err == nil:
		return s.unmark()
	case ctx.Err() == nil: // else there is no time, and the mark leaves it to the next launch
		err = errors.Join(err, g.clear(ctx, w))
	}
	return fmt.Errorf("cannot make the worktree %s: %w\nmend that (a post-checkout hook counts) and launch again, or launch without --worktree", w.Path, err)
}

func (g Git) checkOut(ctx context.Context, s site, project string, args []string) error {
	top, err := g.in(project).run(ctx, "rev-parse", "--show-cdup")
	if err != nil {
		return err
	}
	// Once a reflog exists git adds to it, whatever the user's config. It is how commits on no branch are found.
	git := g.in(project).config("core.logAllRefUpdates=true")
	if err := s.runMarked(ctx, git, append([]string{"worktree", "add", "--quiet"}, args...)...); err != nil {
		return err
	}
	return g.checkOutSubmodules(ctx, s, s.Path, filepath.Join(realPath(project), top))
}

// relink points a checkout and its submodules at a repository that has moved, or the reverse.
func (g Git) relink(ctx context.Context, s site) error {
	// The worktree's own link comes last, since it is the sign that this is done.
	if err := g.relinkSubmodules(ctx, s.gitDir, s.Path); err != nil {
		return err
	}
	return writeLink(s.Path, s.gitDir)
}

// writeLink does for one checkout what `git worktree repair` does, which would also rewrite every other worktree's link.
func writeLink(dir, gitDir string) error {
	return os.WriteFile(filepath.Join(dir, ".git"), []byte("gitdir: "+filepath.ToSlash(gitDir)+"\n"), 0o600)
}
