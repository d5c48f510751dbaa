package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/record"
)

// Remove removes a worktree, and its branch if that is merged. It refuses while the worktree holds work,
// unless discard is set, which saves the work first. It tells what it kept or saved, and where.
func (g Git) Remove(ctx context.Context, w *record.Worktree, discard bool) error {
	unlock, err := lock(ctx, w)
	if err != nil {
		return err
	}
	defer unlock()
	w = g.follow(ctx, w)
	s := locate(w)
	switch condition := s.condition(); {
	case discard, condition == Unfinished:
		err = g.clear(ctx, w)
	case condition == Foreign:
		notes.Tellf(ctx, "kept the folder %s, whose repository is no longer at %s; if that has moved, a --worktree launch of %s there takes it up again", w.Path, w.Repository, s.name())
		return nil
	default:
		var kept bool
		if kept, err = g.removeClean(ctx, s); kept {
			return nil
		}
	}
	if err != nil || !exists(w.Repository) {
		return err
	}
	if err := g.deleteBranch(ctx, locate(w)); err != nil {
		notes.Tellf(ctx, "kept the branch %s: %v", w.Branch, err)
	}
	return ctx.Err()
}

// follow returns the worktree with the repository that it is linked to now, as after `git worktree repair`.
func (g Git) follow(ctx context.Context, w *record.Worktree) *record.Worktree {
	if ConditionOf(w) != Foreign {
		return w
	}
	repo, err := g.in(w.Path).repository(ctx)
	moved := &record.Worktree{Repository: repo, Path: w.Path, Branch: w.Branch}
	if err != nil || ConditionOf(moved) == Foreign {
		return w
	}
	return moved
}

// removeClean removes a worktree that holds nothing of its own. It keeps one whose only such files are ignored.
func (g Git) removeClean(ctx context.Context, s site) (kept bool, err error) {
	if err := checkNoMounts(s.Path, s.gitDir); err != nil {
		return false, err
	}
	scratch, err := s.newScratch()
	if err != nil {
		return false, err
	}
	defer s.emptyTrash(ctx)
	wayOn := fmt.Sprintf("`spawn rm --discard %s` saves it all, under a ref or by moving it aside, and removes the worktree", s.name())
	switch found, err := g.inspect(ctx, s, scratch); {
	case err != nil:
		return false, fmt.Errorf("cannot tell whether %s holds work: %w; %s", s.Path, err, wayOn)
	case found.work != "":
		return false, fmt.Errorf("its worktree %s has %s; %s", s.Path, found.work, wayOn)
	case found.ignored != "":
		notes.Tellf(ctx, "kept the worktree %s, which holds files that git ignores, such as %s; %s", s.Path, found.ignored, wayOn)
		return true, nil
	}
	return false, s.delete(scratch, nil)
}

// clear frees a worktree's path, whatever is there, and loses nothing. It leaves the branch.
func (g Git) clear(ctx context.Context, w *record.Worktree) error {
	if err := locate(w).endMaker(ctx); err != nil {
		return err
	}
	s := locate(w) // git tidies up as it ends
	if s.gitDir == "" && !exists(s.Path) {
		return s.unmark()
	}
	if err := checkNoMounts(s.Path, s.gitDir); err != nil {
		return err
	}
	scratch, err := s.newScratch()
	if err != nil {
		return err
	}
	defer s.emptyTrash(ctx)
	ref, nested, err := g.saveIfNeeded(ctx, s, scratch)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		if err := g.setAside(ctx, s, err); err != nil {
			return err
		}
		return g.clear(ctx, w) // a copy of its repository still lists it
	case ref != "":
		notes.Tellf(ctx, "saved the work in %s as %s; `git show %[2]s:FILE` reads a file of it", s.Path, ref)
	}
	return s.delete(scratch, nested)
}

// saveIfNeeded returns no ref if there is nothing to lose. It also returns the nested worktrees that it has saved.
func (g Git) saveIfNeeded(ctx context.Context, s site, scratch string) (ref string, nested []linked, err error) {
	if s.condition() == Unfinished && g.untouched(ctx, s, scratch) {
		return "", nil, nil
	}
	if s.gitDir == "" || s.condition() == Foreign {
		return "", nil, fmt.Errorf("it is not a worktree of %s", s.Repository)
	}
	if found, err := g.inspect(ctx, s, scratch); err == nil && found == (findings{}) {
		return "", nil, nil
	}
	c, err := readContents(s)
	if err != nil {
		return "", nil, err
	}
	ref, err = g.save(ctx, s, c, scratch)
	return ref, c.nested, err
}

// untouched reports whether an unfinished worktree holds only some of HEAD's files. Any doubt is a no.
func (g Git) untouched(ctx context.Context, s site, scratch string) bool {
	if !exists(s.Path) {
		return true
	}
	onDisk, err := readFolder(s.Path, skipNothing)
	if err != nil || len(onDisk.gits) > 0 {
		return false
	}
	if len(onDisk.modes) == 0 {
		return true
	}
	if s.gitDir == "" {
		return false
	}
	if work, err := g.inspectHistory(ctx, s); err != nil || work != "" {
		return false
	}
	git := g.open(s.gitDir, s.Path).withIndex(filepath.Join(scratch, "head"))
	if _, err := git.run(ctx, "read-tree", "HEAD"); err != nil {
		return false
	}
	head, err := readIndex(ctx, git)
	if err != nil {
		return false
	}
	changed, err := onDisk.changed(ctx, git, head, scratch)
	return err == nil && changed == ""
}

// setAside moves a folder that git could not save out of the way, whole. If it is a worktree it stays one, on no branch.
func (g Git) setAside(ctx context.Context, s site, cause error) error {
	// If only its git folder is left, an empty checkout keeps git from pruning that.
	if !exists(s.Path) {
		if err := os.Mkdir(s.Path, 0o700); err != nil {
			return err
		}
	}
	owner := locate(g.follow(ctx, &s.Worktree))
	kept, err := s.keptPath()
	if err != nil {
		return err
	}
	c, readErr := readContents(owner)
	broken := c.linksAfterMove(s.Path, kept)
	if err := os.Rename(s.Path, kept); err != nil {
		return err
	}
	notes.Tellf(ctx, "moved %s to %s, since git cannot save it: %v", s.Path, kept, cause)
	if readErr != nil {
		notes.Tellf(ctx, "any worktree in the part of %s that cannot be read needs `git worktree repair`: %v", kept, readErr)
	}
	for _, l := range broken {
		if err := g.repair(ctx, l); err != nil {
			notes.Tellf(ctx, "git may not work in %s: %v", l.dir, err)
		}
	}
	if owner.gitDir != "" {
		if err := g.rehome(ctx, owner, kept); err != nil {
			return err
		}
	}
	return s.unmark()
}

func (g Git) rehome(ctx context.Context, s site, path string) error {
	if err := writeBackLink(s.gitDir, path); err != nil {
		return err
	}
	s.Path = path
	_, err := g.database(s.gitDir).run(ctx, "update-ref", "--no-deref", "HEAD", "HEAD")
	if err == nil {
		err = g.relink(ctx, s)
	}
	if err != nil { // its files are safe, and it may be damaged beyond this
		notes.Tellf(ctx, "git may not work in %s: %v", path, err)
	}
	return nil
}

// deleteBranch returns why not, if the branch stays.
func (g Git) deleteBranch(ctx context.Context, s site) error {
	repo := g.database(s.Repository)
	tip, err := repo.resolve(ctx, s.branchRef())
	if tip == "" {
		return err
	}
	ref, err := g.saveRewritten(ctx, s)
	if err != nil {
		return err
	}
	if ref != "" {
		notes.Tellf(ctx, "saved the commits that were amended, rebased or reset away from %s as %s", s.Branch, ref)
	}
	ahead, err := repo.run(ctx, "rev-list", "--max-count=1", "--ignore-missing", tip, "--not", "HEAD", "--remotes", "--")
	if err != nil {
		return err
	}
	if ahead != "" {
		notes.Tellf(ctx, "kept the branch %s, which is not merged", s.Branch)
		return nil
	}
	_, err = repo.run(ctx, "branch", "--delete", s.Branch)
	return err
}
