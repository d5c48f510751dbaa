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
	place.notes = []string{fmt.Sprintf("%s runs in %s, %s", src.Name, place.Dir, which)}
	return place, nil
}

func (p Planner) placeIn(ctx context.Context, src Sources, project string) (Place, error) {
	previous := src.previous()
	hadWorktree := previous != nil && previous.Worktree != nil
	switch {
	case hadWorktree && samePath(project, previous.Settings.Dir):
		return Place{Project: project, Dir: previous.Dir, Worktree: previous.Worktree}, nil
	case hadWorktree:
		return Place{}, fault.New(fault.Usage, "%s has a worktree of %s; `spawn rm %[1]s` it before you move the name to another folder", src.Name, previous.Settings.Dir)
	case src.Request.Worktree:
		w, inside, err := worktree.Git{Env: p.Caller.Env}.Plan(ctx, p.Store.Dir, src.Name, project)
		return Place{Project: project, Dir: inside, Worktree: w}, err
	}
	return Place{Project: project, Dir: project}, nil
}

// preparePlace makes the worktree, if there is one.
func (p Planner) preparePlace(ctx context.Context, c Choice) error {
	if c.Place.Worktree == nil {
		return nil
	}
	if err := (worktree.Git{Env: p.Caller.Env}).Ensure(ctx, c.Place.Worktree, c.Place.Project); err != nil {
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
