// Package fault holds the errors that a script can tell apart.
package fault

import (
	"context"
	"errors"
	"fmt"

	"github.com/spawn/spawn/internal/fate"
)

// Reason is the "reason" of a failure in JSON.
type Reason string

// The reasons. The command maps each to its exit code.
const (
	Failed        Reason = "failed"
	Died          Reason = "died"
	Usage         Reason = "usage"
	BadCell       Reason = "bad_cell"
	BadMembrane   Reason = "bad_membrane"
	Dialog        Reason = "dialog"
	NoSuchAgent   Reason = "no_such_agent"
	NotRunning    Reason = "not_running"
	NeedsApproval Reason = "needs_approval"
	Timeout       Reason = "timeout"
	NotInstalled  Reason = "not_installed"
	Unreachable   Reason = "unreachable"
)

// Error is a failure as it is printed.
type Error struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
	*Agent
	*Refusal

	Delivered *bool          `json:"delivered,omitempty"` // whether the agent has the prompt, for a verb that gives one
	Turn      *fate.Turn     `json:"turn,omitempty"`
	Question  *fate.Question `json:"question,omitempty"`
}

// Agent is the agent that a failure is about.
type Agent struct {
	Name     string `json:"name"`
	State    string `json:"state"`
	Detail   string `json:"detail"`
	ExitCode *int   `json:"exit_code"`
	Output   string `json:"output,omitempty"`
}

// Refusal is what would have to be approved, and where.
type Refusal struct {
	Host string `json:"host"`
	Mode string `json:"mode"`
	Cell string `json:"cell"`
}

func (e *Error) Error() string { return e.Message }

// New returns an error with a formatted message.
func New(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Invalid returns a Usage error with err's message.
func Invalid(err error) *Error { return New(Usage, "%v", err) }

// NoAgent returns the error for a name that has no record.
func NoAgent(name string) *Error {
	return New(NoSuchAgent, "no agent is named %s; `spawn ls` lists them", name)
}

// Of returns err as it is printed: with its whole message, and the first reason in it.
func Of(err error) *Error {
	printed := Error{Reason: Failed}
	if known, ok := errors.AsType[*Error](err); ok {
		printed = *known
	} else if errors.Is(err, context.DeadlineExceeded) {
		printed.Reason = Timeout
	}
	printed.Message = err.Error()
	return &printed
}

// Is reports whether err has this reason.
func Is(err error, reason Reason) bool { return err != nil && Of(err).Reason == reason }
