package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/worktree"
)

// Place is where an agent works.
type Place struct {
	Project  string           // the folder that the user means
	Dir      string           // that, or its counterpart in the worktree
	Worktree *record.Worktree // nil if there is none

	notes []string
}

// choosePlace takes the folder that is given, else the one on record, else the caller's.
func (p Planner) choosePlace(ctx context.Context, src Sources, given string) (Place, error) {
	last := src.lastSettings().Dir
	project := cmp.Or(given, last)
	if project == "" {
		var err error
		if project, err = p.Caller.Here(); err != nil {
			return Place{}, err
		}
	}
	if err := checkDir(project); err != nil {
		if src.Cell != nil && src.Cell.Dir == project {
			err = fault.New(fault.BadCell, "%s: %v", src.Cell.At("cwd"), err)
		}
		return Place{}, err
	}
	place, err := p.placeIn(ctx, src, project)
	if err != nil || given != "" || last == "" || samePath(p.Caller.Dir, last) {
		return place, err
	}
	which := "the folder on its record"
	if place.Worktree != nil {
		which = "its worktree of " + which
	}
	place.notes = append(place.notes, fmt.Sprintf("%s runs in %s, %s", src.Name, place.Dir, which))
	return place, nil
}

func (p Planner) git() worktree.Git { return worktree.Git{Env: p.Caller.Env} }

// renewsWorktree is --worktree with --fresh. Alone, --fresh is about the conversation.
func (s Sources) renewsWorktree() bool { return s.Request.Worktree && s.Request.Fresh }

func (p Planner) placeIn(ctx context.Context, src Sources, project string) (Place, error) {
	var place Place
	var err error
	switch previous := src.previous(); {
	case previous != nil && previous.Worktree != nil:
		place, err = p.recallWorktree(ctx, src, project)
	case src.Request.Worktree:
		place, err = p.newWorktree(ctx, src, project)
	default:
		return Place{Project: project, Dir: project}, nil
	}
	if err != nil {
		return Place{}, err
	}
	return place, p.checkWorktree(src, place)
}

func (p Planner) planWorktree(ctx context.Context, name, project string) (Place, error) {
	w, inside, err := p.git().Plan(ctx, p.Store.Dir, name, project)
	return Place{Project: project, Dir: inside, Worktree: w}, err
}

func (p Planner) newWorktree(ctx context.Context, src Sources, project string) (Place, error) {
	place, err := p.planWorktree(ctx, src.Name, project)
	if err != nil || src.renewsWorktree() {
		return place, err
	}
	note, err := p.git().Leftover(ctx, place.Worktree)
	if note != "" {
		place.notes = []string{note}
	}
	return place, err
}

// recallWorktree keeps a name in its worktree, and follows a project that has moved.
func (p Planner) recallWorktree(ctx context.Context, src Sources, project string) (Place, error) {
	previous := src.previous()
	sameProject := samePath(project, previous.Settings.Dir)
	if sameProject && worktree.ConditionOf(previous.Worktree) == worktree.Whole {
		return Place{Project: project, Dir: previous.Dir, Worktree: previous.Worktree}, nil
	}
	elsewhere := fault.New(fault.Usage, "%s has a worktree of %s; `spawn rm %[1]s` it before you move the name to another folder", src.Name, previous.Settings.Dir)
	stillThere := checkDir(previous.Settings.Dir) == nil && worktree.ConditionOf(previous.Worktree) != worktree.Foreign
	if !sameProject && stillThere {
		return Place{}, elsewhere
	}
	place, err := p.planWorktree(ctx, src.Name, project)
	if err != nil {
		return Place{}, fmt.Errorf("%w\n%s has a worktree of %s; give that repository's folder with --cwd, or `spawn rm %[2]s`", err, src.Name, previous.Worktree.Repository)
	}
	if !sameProject && worktree.ConditionOf(place.Worktree) == worktree.Foreign && !src.renewsWorktree() {
		return Place{}, elsewhere
	}
	return place, nil
}

// checkWorktree refuses what preparePlace could not do, since a restart has stopped its agent by then.
func (p Planner) checkWorktree(src Sources, place Place) error {
	w := place.Worktree
	condition := worktree.ConditionOf(w)
	replaces := src.renewsWorktree() || condition == worktree.Unfinished
	switch {
	case !replaces && condition == worktree.Foreign:
		return worktree.InTheWay(w)
	case !replaces, src.Running:
		return nil
	case worktree.Holds(w, place.Project):
		return fault.New(fault.Usage, "this launch would replace %s, which it starts from; give the project's folder with --cwd", w.Path)
	}
	return worktree.CheckVacant(p.Store, w, p.Agents)
}

// preparePlace makes the worktree, if there is one.
func (p Planner) preparePlace(ctx context.Context, c Choice) error {
	if c.Place.Worktree == nil {
		return nil
	}
	prepare := p.git().Ensure
	if c.renewsWorktree() {
		prepare = p.git().Renew
	}
	if err := prepare(ctx, c.Place.Worktree, c.Place.Project); err != nil {
		return err
	}
	return os.MkdirAll(c.Place.Dir, 0o700)
}

func checkDir(dir string) error {
	var problem string
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		problem = "does not exist"
	case err != nil:
		problem = "cannot be opened: " + errors.Unwrap(err).Error()
	case !info.IsDir():
		problem = "is not a folder"
	default:
		return nil
	}
	return fault.New(fault.Usage, "the folder %s %s; make it, or give another with --cwd", dir, problem)
}
