// Package agent is a named agent as callers are told of it: its status, and the errors about it.
package agent

import (
	"fmt"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/membrane"
)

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
	Since        *time.Time     `json:"since"` // when its state began, if that is known
	Turn         *fate.Turn     `json:"turn"`  // the latest begun
	Queued       int            `json:"queued"`
	Question     *fate.Question `json:"question"`
}

// Listed is an agent in a list. It has an age and not a time, since hosts' clocks may differ.
type Listed struct {
	Status
	Age     time.Duration `json:"age"`      // of its latest run; 0 if that is not known
	InState time.Duration `json:"in_state"` // how long its state has lasted; 0 if that is not known
	Held    bool          `json:"held"`     // its queue waits for somebody to resume it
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

// Sentence is the name with the state, as a command reports them.
func (s Status) Sentence() string {
	switch {
	case s.State == membrane.Unknown && s.Detail == "":
		return s.Name + " is running"
	case s.State == membrane.Exited:
		return s.Name + " has " + s.Summary()
	}
	return s.Name + " is " + s.Summary()
}

// Failed reports that the agent has ended, and neither cleanly nor by request.
func (s Status) Failed() bool {
	return s.State.Over() && s.State != membrane.Stopped && (s.ExitCode == nil || *s.ExitCode != 0)
}

// Fault returns an error about this agent.
func (s Status) Fault(reason fault.Reason, format string, args ...any) *fault.Error {
	err := fault.New(reason, format, args...)
	err.Agent = &fault.Agent{Name: s.Name, State: string(s.State), Detail: s.Detail, ExitCode: s.ExitCode}
	err.Turn, err.Question = s.Turn, s.Question
	return err
}

// AtDialog is the error for a blocked agent.
func (s Status) AtDialog() error {
	return s.Fault(fault.Dialog, "%s is at a dialog: %s\nAnswer with `spawn answer %[1]s yes|no`, or in `spawn attach %[1]s`", s.Name, s.Detail)
}

// NotRunning is the error for an agent that has ended.
func (s Status) NotRunning() error {
	return s.Fault(fault.NotRunning, "%s is not running (%s); `spawn restart %[1]s` resumes it", s.Name, s.Summary())
}

// TimedOut is the error that says where things stood when the time ran out. consequence ends the sentence.
func (s Status) TimedOut(consequence string) error {
	return s.Fault(fault.Timeout, "timed out, and %s is %s%s", s.Name, s.Summary(), consequence)
}

// Died is the error for an agent that has failed, with the end of its output.
func (s Status) Died(output string) error {
	const lines = 20
	err := s.Fault(fault.Died, "%s %s", s.Name, s.Summary())
	if err.Output = plain.Tail(output, lines); err.Output != "" {
		err.Message += ". Its last output:\n" + err.Output
	}
	return err
}
