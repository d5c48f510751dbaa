package record

import "github.com/spawn/spawn/internal/cell"

// Conversation is the one that a name comes back to.
type Conversation struct {
	ID         string `json:"id,omitempty"`
	Used       bool   `json:"used,omitempty"` // it has had a message
	Transcript string `json:"transcript,omitempty"`
	Starter    string `json:"starter,omitempty"` // a digest of the starter prompt that it began with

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
		c.ID, c.Transcript, r.Run.Offset = id, "", 0
	}
}
