package record

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/membrane"
)

// Conversation is the one that a name comes back to.
type Conversation struct {
	ID         string `json:"id,omitempty"`
	Used       bool   `json:"used,omitempty"` // it has had a message
	Transcript string `json:"transcript,omitempty"`
	Starter    string `json:"starter,omitempty"` // a digest of the starter prompt that it began with

	Earlier []string `json:"earlier,omitempty"` // those that this run has been seen to leave, oldest first

	// Printer is the CLI as the launch found it, for a provider whose transcripts are printed by a command.
	Printer []string `json:"printer,omitempty"`

	Home    string `json:"home,omitempty"`     // the provider's own folder
	HomeVar string `json:"home_var,omitempty"` // the value of the variable that moved it there
	Pinned  string `json:"pinned,omitempty"`   // the cell's session_id, which has been acted on
}

// Follow moves the record to the conversation that the agent is in now.
func (r *Record) Follow(id string) {
	if c := &r.Conversation; id != "" && id != c.ID && cell.CheckID(id) == nil {
		if c.ID != "" {
			c.Used, c.Starter = false, r.Run.Starter
		}
		if c.ID != "" && c.Home != "" { // the list is for a search of that folder
			c.Earlier = withEarlier(c.Earlier, c.ID)
		}
		c.ID, c.Transcript, r.Run.Offset = id, "", 0
	}
}

// Hear takes in what the run's hook has reported.
func (r *Record) Hear(report membrane.Report, now time.Time) {
	r.Run.Heard = true
	r.Follow(report.Conversation)
	if report.Status != "" {
		r.Run.Said.Status, r.Run.Said.Detail = report.Status, report.Detail
	}
	c := &r.Conversation
	if report.Left && c.ID != "" {
		c.ID, c.Transcript, c.Used, c.Starter, r.Run.Offset = "", "", false, r.Run.Starter, 0
	}
	if !report.Prompted || c.ID != report.Conversation {
		return
	}
	c.Used = true
	if filepath.IsAbs(report.Transcript) {
		c.Transcript = report.Transcript
	}
	r.Ledger.Herald(now)
}

// withEarlier returns a new list. Of a long one it keeps the latest ids, and the first, by which a store may know the run.
func withEarlier(ids []string, id string) []string {
	const most = 32
	if slices.Contains(ids, id) {
		return ids
	}
	if len(ids) >= most {
		return slices.Concat(ids[:1], ids[2:], []string{id})
	}
	return slices.Concat(ids, []string{id})
}

// MissedFile is made by a run's hook when it cannot report. It is empty, so that a full disk has room for it.
func (s Store) MissedFile(name, mark string) string { return s.path(name, "missed-"+mark) }

// LeaveMissed makes that file, for a hook that ran and could not write the record.
func (s Store) LeaveMissed(name, mark string) error {
	return os.WriteFile(s.MissedFile(name, mark), nil, 0o600)
}
