package transcript

import (
	"time"

	"github.com/spawn/spawn/membrane"
)

// Place is how far a run's transcripts have been read. It is stored.
type Place struct {
	Conversation string `json:"conversation,omitempty"`
	Mark
	Began     time.Time       `json:"began,omitzero"`       // the stamp of the latest turn's start
	Through   time.Time       `json:"through,omitzero"`     // that of the latest prompt, or end of a turn
	SubAgents map[string]Mark `json:"sub_agents,omitempty"` // by their ids
}

// Mark is how far one transcript has been read, with what a later event may replace.
type Mark struct {
	Path   string `json:"path,omitempty"` // empty until the transcript has been found
	Offset int64  `json:"offset,omitempty"`

	Document Progress `json:"document,omitzero"` // for a transcript that is read whole

	// These are for finding a sub-agent's, and the part of it that is new.
	Parent string    `json:"parent,omitempty"`
	Since  time.Time `json:"since,omitzero"`

	SpentID string         `json:"spent_id,omitempty"`
	Spent   membrane.Usage `json:"spent,omitzero"`
	Billed  float64        `json:"billed,omitempty"`
}

// ForNextRun forgets all but the conversation's cost so far.
func (p Place) ForNextRun() Place {
	return Place{Conversation: p.Conversation, Mark: Mark{Billed: p.Billed}}
}

// Span is a stretch of a conversation, by the offsets of its first and last events.
type Span struct {
	Conversation string `json:"conversation"`
	Path         string `json:"path"`
	From         int64  `json:"from"`
	Through      int64  `json:"through"`
	Prompt       string `json:"prompt,omitempty"` // in a document, the digest of the one at From
}
