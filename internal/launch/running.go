package launch

import (
	"fmt"
	"strings"
)

// AgreesWithRun compares a launch with the run that its name has already, which a launch never changes.
// It returns what the user should know if they agree, and else how they differ.
func (s Sources) AgreesWithRun() (notes []string, err error) {
	r, req := s.Last, s.Request
	switch {
	case s.CellOrigin != CellByName && !samePath(s.Cell.Path, r.Cell.Path):
		return nil, fmt.Errorf("%s is running in %s, and not from %s; give this one another --name, or stop that one first", r.Name, r.Dir, s.Cell.Path)
	case req.Worktree && r.Worktree == nil:
		return nil, fmt.Errorf("%s is running without a worktree; stop it first, or add --new-instance", r.Name)
	}
	differences := req.Flags.Changes(r.Settings)
	if req.Flags.Dir != "" && !samePath(req.Flags.Dir, r.Settings.Dir) {
		differences = append(differences, "--cwd")
	}
	if req.Fresh {
		differences = append(differences, "--fresh")
	}
	if req.Prompt != "" && digest(req.Prompt) != r.Run.Prompt {
		differences = append(differences, "--prompt (which `spawn send` can deliver)")
	}
	if len(differences) > 0 {
		return nil, fmt.Errorf("%s is running, and not with this %s; `spawn restart %[1]s` takes new flags", r.Name, strings.Join(differences, ", "))
	}
	if s.Cell != nil && s.Cell.Digest != r.Cell.Digest {
		notes = append(notes, fmt.Sprintf("%s has changed since %s started; `spawn restart %[2]s` applies it", s.Cell.Path, r.Name))
	}
	if req.Prompt != "" {
		notes = append(notes, r.Name+" was started with that prompt, and has not been sent it again")
	}
	return notes, nil
}
