// Package agent supervises named agents: it reads their true state, types to them, and ends them.
// There is no daemon: each command looks for itself, and puts what it learns on the record.
package agent

import (
	"fmt"
	"time"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/tmuxlaunch"
)

// Supervisor reaches the agents of one state folder.
type Supervisor struct {
	Store     *record.Store
	Providers *provider.Registry
}

// Status is an agent as commands print it.
type Status struct {
	Name         string         `json:"name"`
	Provider     string         `json:"provider"`
	State        membrane.State `json:"state"`
	Detail       string         `json:"detail"`
	Dir          string         `json:"cwd"`
	PID          int            `json:"pid"`
	Conversation string         `json:"conversation"`
	Mode         membrane.Mode  `json:"mode"`
	ExitCode     *int           `json:"exit_code"`
	Host         string         `json:"host"`
	Started      time.Time      `json:"-"`
}

// Look is all that one look at an agent found.
type Look struct {
	Status
	Record *record.Record
	Screen membrane.Screen

	provider  *provider.Provider // nil if it cannot be loaded
	reading   membrane.Reading
	signal    membrane.Signal
	view      tmuxlaunch.View
	unchanged bool             // it was idle, and has printed nothing since
	pane      *tmuxlaunch.Pane // nil unless keys sent there would reach the agent
}

// fill copies to the Status what the record says.
func (l *Look) fill() {
	r := l.Record
	l.Name, l.Provider, l.Dir, l.Started = r.Name, r.Settings.Provider, r.Dir, r.Run.Started
	l.Conversation, l.Mode, l.PID = r.Conversation.ID, r.Mode(), r.Run.Process.PID
	if l.State.Over() {
		l.PID = 0
	}
}

func (l *Look) showEnd() {
	end := l.Record.End
	l.State, l.ExitCode, l.Detail, l.pane = end.State, end.ExitCode, end.Detail, nil
}

func (l *Look) hasRules() bool { return l.provider == nil || len(l.provider.Spec.Rules) > 0 }

// Fault returns an error about this agent.
func (s Status) Fault(reason fault.Reason, format string, args ...any) *fault.Error {
	err := fault.New(reason, format, args...)
	err.Agent = &fault.Agent{Name: s.Name, State: string(s.State), Detail: s.Detail, ExitCode: s.ExitCode}
	return err
}

// Summary is the state with its exit code or detail.
func (s Status) Summary() string {
	switch {
	case s.ExitCode != nil:
		return fmt.Sprintf("%s with code %d", s.State, *s.ExitCode)
	case s.Detail != "":
		return fmt.Sprintf("%s: %s", s.State, plain.Line(s.Detail))
	}
	return string(s.State)
}

// AtDialog is the error for a blocked agent.
func (s Status) AtDialog() error {
	return s.Fault(fault.Dialog, "%s is at a dialog: %s\nAnswer with `spawn answer %[1]s yes|no`, or in `spawn attach %[1]s`", s.Name, s.Detail)
}

// NotRunning is the error for an agent that has ended.
func (s Status) NotRunning() error {
	return s.Fault(fault.NotRunning, "%s is not running (%s); `spawn restart %[1]s` resumes it", s.Name, s.Summary())
}

// Died is the error for an agent that has failed, with the end of its output.
func (s *Supervisor) Died(status Status) error {
	const lines = 20
	err := status.Fault(fault.Died, "%s %s", status.Name, status.Summary())
	if err.Output = plain.Tail(s.Store.Output(status.Name), lines); err.Output != "" {
		err.Message += ". Its last output:\n" + err.Output
	}
	return err
}

// Failed reports that the agent has ended, and neither cleanly nor by request.
func (s Status) Failed() bool {
	return s.State.Over() && s.State != membrane.Stopped && (s.ExitCode == nil || *s.ExitCode != 0)
}

// reachable returns an error unless the agent has a pane to type into.
func (l *Look) reachable() error {
	switch {
	case l.State.Over():
		return l.NotRunning()
	case l.Record.Run.Pane == nil:
		return l.Fault(fault.Failed, "%s runs in a terminal outside tmux, which spawn cannot reach; `spawn restart %[1]s` moves it to tmux", l.Name)
	case l.pane == nil:
		return l.Fault(fault.Failed, "cannot reach %s: %s", l.Name, l.Detail)
	}
	return nil
}
