package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// A record that cannot be read says nothing of its agent, which may well be running. These go by what the run has left beside it.

// salvage returns a record for each run of the name that is alive. The caller holds the name's lock.
func (o *Ops) salvage(name string) ([]*record.Record, error) {
	if _, err := o.store.Load(name); !errors.Is(err, record.ErrDamaged) {
		return nil, fmt.Errorf("the record of %s changed meanwhile; see `spawn ls %[1]s`", name)
	}
	marks := []string{paths.NameVar + "=" + name, paths.StateVar + "=" + o.store.Dir}
	runs, err := o.store.Salvage(name, func(process proc.Info) bool { return process.HasEnv(marks) })
	var alive []*record.Record
	for _, run := range runs {
		switch presence := run.Process.Observe(run.Namespace); {
		case presence.Alive:
			alive = append(alive, &record.Record{Name: name, Run: run, Shell: true}) // a shell listens only to a hang-up
		case presence.Hidden != "", (presence.OtherBoot || presence.OtherNamespace) && o.store.LifelineHeld(name):
			return nil, fmt.Errorf("%s is untouched: its record cannot be read, and spawn cannot see its process from this sandbox or machine", name)
		}
	}
	return alive, err
}

// unrecorded calls act under the name's lock. If that succeeds, it returns all that can be said of an agent with no record.
func (o *Ops) unrecorded(ctx context.Context, c caller.Caller, name string, state membrane.State, act func() error) (agent.Status, error) {
	unlock, err := o.store.LockName(ctx, name)
	if err != nil {
		return agent.Status{}, err
	}
	defer unlock()
	if err := act(); err != nil {
		return agent.Status{}, err
	}
	return agent.Status{Name: name, State: state, Host: c.Origin.Host}, nil
}

// damaged is unrecorded for a record that cannot be read, and gives act the runs that are alive.
func (o *Ops) damaged(ctx context.Context, c caller.Caller, name string, state membrane.State, act func([]*record.Record) error) (agent.Status, error) {
	return o.unrecorded(ctx, c, name, state, func() error {
		alive, err := o.salvage(name)
		if err != nil {
			return err
		}
		return act(alive)
	})
}

func (o *Ops) stopDamaged(ctx context.Context, c caller.Caller, name string) (agent.Status, error) {
	return o.damaged(ctx, c, name, membrane.Stopped, func(alive []*record.Record) error {
		if len(alive) == 0 {
			return fault.New(fault.NotRunning, "%s is not running, and its record cannot be read; `spawn rm %[1]s` forgets it", name)
		}
		for _, r := range alive {
			// Its pane's hook finds no record, and so closes the pane.
			if err := o.looker(c).EndProcesses(ctx, r); err != nil {
				return err
			}
		}
		return nil
	})
}

func (o *Ops) removeDamaged(ctx context.Context, c caller.Caller, name string, discard bool) (agent.Status, error) {
	return o.damaged(ctx, c, name, membrane.Unknown, func(alive []*record.Record) error {
		if len(alive) > 0 {
			return fmt.Errorf("%s is running as process %d, though its record cannot be read; `spawn stop %[1]s` first", name, alive[0].Run.Process.PID)
		}
		if err := o.releaseUnrecorded(ctx, c, name, discard); err != nil {
			return err
		}
		return o.store.Remove(ctx, name, o.by(ctx, c))
	})
}
