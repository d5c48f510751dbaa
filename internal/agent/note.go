package agent

import (
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"time"

	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// These are how a run reports on itself while no spawn command is there to see.
// mark ties each report to its run, so that a late one cannot touch the next.

// ErrOtherRun means that a pane is not the one on record, so that nothing is to be saved from it.
var ErrOtherRun = errors.New("the name has moved on to another run")

// NotePane is for tmux's hooks: the pane has died, or its title has changed.
func (s *Supervisor) NotePane(name, mark string) error {
	r, err := s.Store.Load(name)
	if err != nil {
		return err
	}
	if r.Run.Mark != mark {
		return ErrOtherRun
	}
	alive := r.Run.Process.Alive()
	if alive {
		_ = r.Run.Pane.AcknowledgeTitle() // before the look, so that a newer title reports again
	}
	if l := s.look([]*record.Record{r}, gaze{})[0]; l.State.Over() && !alive {
		return r.Run.Pane.Close()
	}
	return nil
}

// NoteConversation is for the agent's own hook, whose JSON is in payload.
func (s *Supervisor) NoteConversation(name, mark string, payload io.Reader) error {
	var report struct {
		ID         string `json:"session_id"`
		Transcript string `json:"transcript_path"`
		Prompt     string `json:"prompt"`
		Subagent   string `json:"agent_id"`
	}
	if err := json.NewDecoder(payload).Decode(&report); err != nil || report.Subagent != "" {
		return err
	}
	_, err := s.Store.Update(name, mark, func(r *record.Record) {
		r.Follow(report.ID)
		if c := &r.Conversation; c.ID == report.ID && report.Prompt != "" {
			c.Used = true
			if filepath.IsAbs(report.Transcript) {
				c.Transcript = report.Transcript
			}
		}
	})
	return err
}

// NoteExit is for a parent that has waited for the agent, where there is no exec.
func (s *Supervisor) NoteExit(name, mark string, code int) error {
	l, err := s.Look(name)
	if err != nil || l.Record.Run.Mark != mark || l.State.Over() {
		return err
	}
	if l.pane != nil {
		s.keepOutput(l)
	}
	_, err = s.Store.Update(name, mark, func(r *record.Record) {
		r.End = &record.End{State: membrane.Exited, ExitCode: &code, At: time.Now()}
	})
	return err
}
