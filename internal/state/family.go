package state

import (
	"context"

	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
)

// endingOf says which processes are a run's own, and how to ask them to end.
func (l Looker) endingOf(r *record.Record) proc.Ending {
	family := proc.Family{
		Head:      r.Run.Process,
		Namespace: r.Run.Namespace,
		Env:       []string{paths.NameVar + "=" + r.Name, paths.StateVar + "=" + l.Store.Dir},
		Daemons:   func(ctx context.Context) []proc.Daemon { return l.daemons(ctx, r.Settings.Provider) },
	}
	if pane := r.Run.Pane; pane != nil {
		family.Pane = proc.Pane{ID: pane.ID, PID: pane.PID, ServerPID: r.Run.Server.PID}
	}
	return proc.Ending{Family: family, HangUp: r.Shell}
}

// daemons returns every built-in's, since any agent may run any CLI, and that of the agent's own provider.
func (l Looker) daemons(ctx context.Context, provider string) []proc.Daemon {
	specs := l.Providers.BuiltInSpecs()
	if own, err := l.Providers.Get(ctx, provider); err == nil { // an agent must be stoppable without its provider
		specs = append(specs, own.Spec)
	}
	var daemons []proc.Daemon
	for _, spec := range specs {
		if len(spec.Daemon.Args)+len(spec.Daemon.Markers) > 0 {
			daemons = append(daemons, proc.Daemon{Program: proc.Program(spec.Binary), Args: spec.Daemon.Args, Markers: spec.Daemon.Markers})
		}
	}
	return daemons
}
