package launch

import (
	"errors"
	"io/fs"
	"os"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/worktree"
	"github.com/spawn/spawn/membrane"
)

// chooseSettings takes flags, then the cell or else the record, then config.yaml, then the defaults.
func (l *Launcher) chooseSettings(o Order, j *job) (err error) {
	s, last := j.flags, cell.Settings{}
	if j.basis != nil {
		last = j.basis.Settings
	}
	switch {
	case j.cell != nil:
		s = s.Or(j.cell.Settings)
	case s.Provider == "" || s.Provider == last.Provider:
		remembered := last
		remembered.Dir = ""
		s = s.Or(remembered)
	}
	// A cell that names no provider must not follow config.yaml away from its conversation.
	if s = s.Or(cell.Settings{Provider: last.Provider}).Or(cell.Settings{Provider: j.config.Provider}); s.Provider == "" {
		if s.Provider, err = l.Providers.Default(); err != nil {
			return err
		}
	}
	if j.provider, err = l.Providers.Get(s.Provider); err != nil {
		if j.cell != nil && j.cell.Provider == s.Provider && fault.Is(err, fault.Usage) {
			return fault.New(fault.BadCell, "%s: provider: %v", j.cell.At("provider"), err)
		}
		return err
	}
	if spec := j.provider.Spec; !spec.Shell { // the defaults are for agents
		s = s.Or(j.config.Settings)
		if _, canAsk := spec.Modes[membrane.Ask]; s.Mode == "" && canAsk && (o.Again && last.Mode == membrane.Ask && j.unsetByCell() || l.Caller.Asks()) {
			s.Mode, j.impliedAsk = membrane.Ask, true
		}
	}
	j.record.Settings = s
	return l.chooseDir(o, j, last)
}

// unsetByCell reports that the last run's mode did not come from an earlier version of its cell.
func (j *job) unsetByCell() bool { return j.cell == nil || j.basis.Cell.Digest == j.cell.Digest }

func (l *Launcher) chooseDir(o Order, j *job, last cell.Settings) (err error) {
	s := &j.record.Settings
	here, err := os.Getwd()
	recalled := false
	switch {
	case s.Dir != "":
	case last.Dir != "":
		s.Dir, recalled = last.Dir, !samePath(here, last.Dir)
	case err != nil:
		return fault.New(fault.Usage, "the current folder is gone (%v); give one with --cwd", err)
	default:
		s.Dir = here
	}
	if err := checkDir(s.Dir); err != nil && j.cell != nil && j.cell.Dir == s.Dir {
		return fault.New(fault.BadCell, "%s: %v", j.cell.At("cwd"), err)
	} else if err != nil {
		return err
	}

	j.record.Dir = s.Dir
	previous := j.previous()
	switch {
	case previous != nil && previous.Worktree != nil && samePath(s.Dir, last.Dir):
		j.record.Worktree, j.record.Dir = previous.Worktree, previous.Dir
	case previous != nil && previous.Worktree != nil:
		return fault.New(fault.Usage, "%s has a worktree of %s; `spawn rm %[1]s` it before you move the name to another folder", j.name, last.Dir)
	case o.Worktree || j.worktree:
		if j.record.Worktree, j.record.Dir, err = worktree.Plan(l.Store.Dir, j.name, s.Dir); err != nil {
			return err
		}
	}
	if recalled && j.record.Worktree != nil {
		j.note("%s runs in %s, its worktree of the folder on its record", j.name, j.record.Dir)
	} else if recalled {
		j.note("%s runs in %s, the folder on its record", j.name, s.Dir)
	}
	return nil
}

// checkSameAgent keeps a name from carrying its conversation to another provider or folder.
func checkSameAgent(o Order, j *job) error {
	var was string
	switch previous := j.previous(); {
	case previous == nil, o.Fresh:
		return nil
	case j.record.Settings.Provider != previous.Settings.Provider:
		was = "under " + previous.Settings.Provider
	case !samePath(j.record.Dir, previous.Dir):
		was = "in " + previous.Dir
	default:
		return nil
	}
	return fault.New(fault.Usage, "%s last ran %s; add --fresh to start a new conversation under that name, or pick another name", j.name, was)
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
