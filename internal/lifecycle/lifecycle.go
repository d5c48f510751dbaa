// Package lifecycle stops, restarts, restores and forgets agents, and runs them as services.
// Where a systemd unit runs an agent, it works through the unit and not against it.
package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/systemd"
	"github.com/spawn/spawn/internal/worktree"
	"github.com/spawn/spawn/membrane"
)

// Manager does the work.
type Manager struct{ *launch.Launcher }

// Stop ends an agent and its children.
func (m Manager) Stop(name string) (agent.Status, error) {
	r, err := m.Store.Load(name)
	if err != nil {
		return agent.Status{}, err
	}
	// A unit that is between two tries would start the agent again.
	viaUnit := systemd.Busy(r.Unit)
	if viaUnit {
		if _, err := systemd.Ctl("stop", r.Unit); err != nil {
			return agent.Status{}, err
		}
	}
	status, wasRunning, err := m.stop(name)
	if err == nil && !wasRunning && !viaUnit {
		err = status.Fault(fault.NotRunning, "%s is not running (%s), so there was nothing to stop", name, status.Summary())
	}
	return status, err
}

func (m Manager) stop(name string) (status agent.Status, wasRunning bool, err error) {
	unlock, err := m.Store.Lock(name)
	if err != nil {
		return status, false, err
	}
	defer unlock()
	l, err := m.Look(name)
	if err != nil {
		return status, false, err
	}
	wasRunning = !l.State.Over() || l.State == membrane.Lost || l.Record.Run.Process.Alive()
	if _, err := m.Launcher.Stop(l); err != nil {
		return l.Status, wasRunning, err
	}
	if l, err = m.Look(name); err != nil {
		return status, wasRunning, err
	}
	return l.Status, wasRunning, nil
}

// Restart resumes an agent in a new process, with any new flags.
func (m Manager) Restart(ctx context.Context, o launch.Order) (agent.Status, error) {
	r, err := m.Store.Load(o.Name)
	if err != nil {
		return agent.Status{}, err
	}
	if o.Again, o.Detach = true, true; m.runByUnit(r) {
		return m.restartUnit(ctx, o, r.Unit)
	}
	outcome, err := m.Launcher.Restart(ctx, o)
	return outcome.Status, err
}

// Restore relaunches a lost agent. If it is running by now, it is left alone.
func (m Manager) Restore(ctx context.Context, name string) (agent.Status, error) {
	r, err := m.Store.Load(name)
	if err != nil {
		return agent.Status{}, err
	}
	if m.runByUnit(r) {
		return m.startUnit(name, r.Unit)
	}
	outcome, err := m.Launch(ctx, launch.Order{Name: name, Again: true, Detach: true, Command: []string{"restart", name}})
	return outcome.Status, err
}

func (m Manager) runByUnit(r *record.Record) bool {
	return r.Unit != "" && (m.files(r.Name).Installed() || systemd.Busy(r.Unit))
}

// restartUnit leaves the launch to the unit, which has the agent's keys. New flags reach it through the record.
func (m Manager) restartUnit(ctx context.Context, o launch.Order, unit string) (agent.Status, error) {
	amendment, err := m.Amend(o)
	if err == nil {
		_, err = systemd.Ctl("stop", unit)
	}
	if err == nil {
		_, _, err = m.stop(o.Name) // it may be running without its unit
	}
	var r *record.Record
	if err == nil {
		r, err = m.Store.Load(o.Name)
	}
	if err == nil {
		_, err = m.Store.Update(o.Name, r.Run.Mark, amendment.Apply)
	}
	if err != nil {
		return agent.Status{}, err
	}
	status, err := m.startUnit(o.Name, unit)
	if err == nil && o.Prompt != "" {
		_, err = m.Send(ctx, o.Name, agent.Message{Text: o.Prompt})
	}
	return status, err
}

// startUnit returns once the unit has said that its agent is up.
func (m Manager) startUnit(name, unit string) (agent.Status, error) {
	if _, err := systemd.Ctl("start", unit); err != nil {
		if reason, _ := systemd.Ctl("show", "--value", "--property=StatusText", unit); reason != "" {
			err = errors.New(reason)
		}
		return agent.Status{}, fmt.Errorf("%s did not start: %w\nSee `journalctl --user -u %[1]s`", unit, err)
	}
	l, err := m.Look(name)
	if err != nil {
		return agent.Status{}, err
	}
	if l.State == membrane.Blocked {
		err = l.AtDialog()
	}
	return l.Status, err
}

// Stoppable lists the agents that are running, or that restore or a unit would bring back.
func (m Manager) Stoppable() ([]string, error) {
	return m.names(func(s agent.Status) bool {
		if !s.State.Over() || s.State == membrane.Lost {
			return true
		}
		r, err := m.Store.Load(s.Name)
		return err == nil && s.Failed() && systemd.Busy(r.Unit)
	})
}

// Lost lists the agents that went down with their tmux server or machine.
func (m Manager) Lost() ([]string, error) {
	return m.names(func(s agent.Status) bool { return s.State == membrane.Lost })
}

// names includes an agent whose record is damaged, so that the caller reports it.
func (m Manager) names(wanted func(agent.Status) bool) (names []string, err error) {
	statuses, err := m.List()
	for _, s := range statuses {
		if s.Provider == "" || wanted(s) {
			names = append(names, s.Name)
		}
	}
	return names, err
}

// Remove forgets an agent that is not running, and returns it as it was. It leaves the provider's transcripts alone.
func (m Manager) Remove(name string) (agent.Status, error) {
	status := agent.Status{Name: name, State: membrane.Unknown}
	if _, err := m.Store.Load(name); err != nil && !errors.Is(err, record.ErrDamaged) {
		return status, err
	}
	unlock, err := m.Store.Lock(name)
	if err != nil {
		return status, err
	}
	defer unlock()
	l, err := m.Look(name)
	if err == nil {
		status, err = l.Status, m.release(l)
	}
	if err != nil && !errors.Is(err, record.ErrDamaged) {
		return status, err
	}
	return status, m.Store.Remove(name)
}

// release returns an error unless nothing would be lost with an agent's record, and removes its worktree.
func (m Manager) release(l *agent.Look) error {
	switch r := l.Record; {
	case m.files(l.Name).Installed() || systemd.Busy(r.Unit):
		return fmt.Errorf("%s would bring %s back; run `spawn service uninstall %[2]s` first", systemd.Unit(l.Name), l.Name)
	case !l.State.Over():
		return l.Fault(fault.Failed, "%s is running; `spawn stop %[1]s` first", l.Name)
	case r.Run.Process.Alive():
		return l.Fault(fault.Failed, "%s has lost its terminal, and process %d lives on; `spawn stop %[1]s` first", l.Name, r.Run.Process.PID)
	case r.Worktree == nil:
		return nil
	}
	notes, err := worktree.Remove(l.Record.Worktree)
	if err != nil {
		return fmt.Errorf("%s is kept: %w", l.Name, err)
	}
	for _, note := range notes {
		m.Note(note)
	}
	return nil
}
