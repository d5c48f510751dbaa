// Package record keeps what spawn remembers of each name.
package record

import (
	"cmp"
	"time"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/tmuxlaunch"
)

// Version is that of the format. A change that older records do not fit needs a migration in decode.
const Version = 1

// Record is one name: how it was launched, its conversation, and its latest run.
// It never holds the value of an inherited variable.
type Record struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	Dir     string `json:"dir"` // where it runs: the settings' folder, or its place in the worktree

	Settings cell.Settings `json:"settings"`       // in effect, from every source
	Flags    cell.Settings `json:"flags,omitzero"` // those that were given over a cell
	Cell     Cell          `json:"cell,omitzero"`
	Shell    bool          `json:"shell,omitempty"`   // it is not an agent
	Billing  []string      `json:"billing,omitempty"` // the names of the billing variables that it inherited

	Loosenings []engine.Loosening `json:"no_ask,omitempty"`
	Grant      Grant              `json:"grant,omitzero"`

	Conversation Conversation `json:"conversation,omitzero"`
	Worktree     *Worktree    `json:"worktree,omitempty"`
	Unit         string       `json:"unit,omitempty"` // the systemd unit that runs it

	Run Run  `json:"run"`
	End *End `json:"end,omitempty"`

	Ledger ledger.Ledger `json:"ledger,omitzero"`
	Logged string        `json:"logged,omitempty"` // a digest of the events of the last transaction that had any

	// FailedAtStart makes the next launch build on Prior, the record as it was before this run.
	FailedAtStart bool    `json:"stillborn,omitempty"`
	Prior         *Record `json:"prior,omitempty"`
}

// Cell is the file that a name was launched from.
type Cell struct {
	Path   string `json:"path"`
	Found  bool   `json:"found,omitempty"` // by spawn itself, in a project's folder
	Digest string `json:"digest"`
}

// Grant is why a no-ask launch was allowed, if that was not an approved cell.
type Grant struct {
	By     string `json:"by"`
	Digest string `json:"digest"` // of the settings that were allowed
}

// Run is one process.
type Run struct {
	Mark      string           `json:"mark"`
	Way       membrane.Way     `json:"way"`
	Started   time.Time        `json:"started"`
	Process   proc.ID          `json:"process"`
	Namespace proc.Namespace   `json:"namespace,omitempty"` // in which its pids mean something
	Pane      *tmuxlaunch.Pane `json:"pane,omitempty"`
	Server    proc.ID          `json:"server,omitzero"`

	// Inner is the process that has been seen to have the CLI's status file. Behind a wrapper, that is a descendant.
	Inner proc.ID `json:"inner,omitzero"`
	Heard bool    `json:"heard,omitempty"` // its hook has run
	Said  Said    `json:"said,omitzero"`

	Starter string `json:"starter,omitempty"` // a digest of its starter prompt
	Prompt  string `json:"prompt,omitempty"`  // a digest of its first prompt, if it had one
	Offset  int64  `json:"offset,omitempty"`  // the transcript's size before it
	Ready   bool   `json:"ready,omitempty"`   // it has been seen past its start
	Crashes int    `json:"crashes,omitempty"` // short runs in a row before it

	// StopAsked is set before spawn signals the process, so that whoever sees it end knows why it did.
	StopAsked  time.Time `json:"stop_asked,omitzero"`
	StoppedBy  fate.By   `json:"stopped_by,omitempty"`
	Restarting bool      `json:"restarting,omitempty"` // that stop is the first half of a restart
}

// Said is the last word that a run has had on its own state.
type Said struct {
	State  membrane.State `json:"state,omitempty"`  // by `spawn report`
	Status string         `json:"status,omitempty"` // by its hook, for rules to match
	Detail string         `json:"detail,omitempty"`
}

// CLI returns the process that speaks for the run.
func (r Run) CLI() proc.ID { return cmp.Or(r.Inner, r.Process) }

// OwnsPane reports that the run is its pane's first process, and that the pane reports its end.
func (r Run) OwnsPane() bool {
	return r.Way == membrane.InTmux || r.Pane != nil && r.Pane.Mark == r.Mark
}

// End is how a run ended.
type End struct {
	State    membrane.State `json:"state"`
	ExitCode *int           `json:"exit_code,omitempty"`
	Detail   string         `json:"detail,omitempty"`
	At       time.Time      `json:"at"`
	Cause    Cause          `json:"cause,omitempty"`
}

// Cause is what restore needs to know of an end beyond its state. It is empty if the state says all.
type Cause string

// The causes.
const (
	// Unsettled is an exit that may be the start of a shutdown, until its tmux server is seen to have outlived it.
	Unsettled Cause = "unsettled"
	// Unclear is an end of which it can never be told whether a person or a fault brought it about.
	Unclear Cause = "unclear"
	// Restart is a stop that the next run was meant to follow.
	Restart Cause = "restart"
)

// SetEnd gives the run its end, and closes the books on it. how has what was read of its conversation.
func (r *Record) SetEnd(end End, how ledger.Ending) {
	known := r.End != nil && r.End.State == end.State
	r.End = &end
	if known {
		return
	}
	event := journal.Event{Time: end.At, Kind: journal.Kind(end.State), Detail: end.Detail, ExitCode: end.ExitCode}
	how.Cause = "the agent was " + string(end.State)
	switch {
	case end.Cause == Restart:
		event.By, event.Detail, how.Cause = r.Run.StoppedBy, "for a restart", "the agent was restarted"
	case end.State == membrane.Stopped:
		event.By = r.Run.StoppedBy
	case end.State == membrane.Exited:
		how.Cause = "the agent exited"
	}
	const firstSignal = 129
	how.Own = end.State == membrane.Exited && end.ExitCode != nil && *end.ExitCode < firstSignal
	r.Ledger.EndRun(how, end.At)
	r.Ledger.Note(event)
}

// AskStop notes who is about to end the run.
func (r *Record) AskStop(by fate.By, restarting bool, now time.Time) {
	r.Run.StopAsked, r.Run.StoppedBy, r.Run.Restarting = now, by, restarting
	r.Ledger.Interrupt(by)
}

// Mode is no-ask if anything loosens the agent's questions, else what was set.
func (r *Record) Mode() membrane.Mode {
	if len(r.Loosenings) > 0 {
		return membrane.NoAsk
	}
	return r.Settings.Mode
}

// Crashes counts the runs in a row, up to this one, that failed within a minute.
func (r *Record) Crashes() int {
	end := r.End
	if end == nil || end.State == membrane.Stopped || end.ExitCode != nil && *end.ExitCode == 0 || end.At.Sub(r.Run.Started) > time.Minute {
		return 0
	}
	return r.Run.Crashes + 1
}
