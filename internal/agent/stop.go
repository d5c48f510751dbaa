package agent

import (
	"fmt"
	"time"

	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// grace is how long an agent gets to save its work.
const grace = 5 * time.Second

// Stop ends an agent and all that it started, and returns its record. A lost
// agent becomes a stopped one, which restore leaves alone. The caller holds the name's lock.
func (s *Supervisor) Stop(l *Look) (*record.Record, error) {
	if l.pane != nil {
		s.keepOutput(l) // now, since a full-screen CLI clears it as it leaves
	}
	if err := s.Sweep(l.Record); err != nil {
		return nil, err
	}
	if l.State == membrane.Lost {
		return s.Store.Update(l.Name, l.Record.Run.Mark, func(r *record.Record) {
			r.End = &record.End{State: membrane.Stopped, At: time.Now()}
		})
	}
	if !l.State.Over() {
		s.settle(l, record.End{State: membrane.Stopped})
		l.fill()
	}
	return l.Record, nil
}

// Sweep ends whatever is left of a run's processes.
func (s *Supervisor) Sweep(r *record.Record) error {
	family := proc.Family{Head: r.Run.Process, Env: []string{paths.NameVar + "=" + r.Name, paths.StateVar + "=" + s.Store.Dir}}
	if err := family.End(grace, r.Shell); err != nil {
		return fmt.Errorf("cannot stop %s: %w", r.Name, err)
	}
	return nil
}
