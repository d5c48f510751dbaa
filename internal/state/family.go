package state

import (
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
)

// endingOf says which processes are a run's own, and how to ask them to end.
func (l Looker) endingOf(r *record.Record) proc.Ending {
	family := proc.Family{Head: r.Run.Process, Env: []string{paths.NameVar + "=" + r.Name, paths.StateVar + "=" + l.Store.Dir}}
	return proc.Ending{Family: family, HangUp: r.Shell}
}
