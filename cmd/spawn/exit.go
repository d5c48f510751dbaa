package main

import (
	"errors"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/handoff/receiver"
)

var exitCodes = map[fault.Reason]int{
	fault.Usage:         2,
	fault.BadCell:       2,
	fault.BadMembrane:   2,
	fault.Dialog:        3,
	fault.NoSuchAgent:   4,
	fault.NotRunning:    4,
	fault.NeedsApproval: 5,
	fault.Timeout:       124,
	fault.NotInstalled:  127,
}

// partial is the failure of a command that worked for some of its agents.
type partial struct {
	error
	done []agent.Status
}

func (p partial) Unwrap() error { return p.error }

// exit is the one place where an error is printed, and becomes an exit code.
// A [receiver.Exit] is a code whose reason has been shown already.
func (s *session) exit(err error) int {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[receiver.Exit](err); ok {
		return int(code)
	}
	failure := fault.Of(err)
	if s.json {
		some, _ := errors.AsType[partial](err)
		_ = printJSON(s, struct {
			Error *fault.Error   `json:"error"`
			Done  []agent.Status `json:"done,omitempty"`
		}{failure, some.done})
	} else {
		s.note(failure.Message)
	}
	return max(exitCodes[failure.Reason], 1)
}
