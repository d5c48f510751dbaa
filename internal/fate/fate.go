// Package fate is what became of a prompt, as callers are told of it.
package fate

import (
	"fmt"
	"time"
)

// Outcome is where a turn stands.
type Outcome string

// The outcomes. All but the first two are final.
const (
	Queued      Outcome = "queued"
	Running     Outcome = "running"
	Done        Outcome = "done"
	Failed      Outcome = "failed"
	Limited     Outcome = "limited"     // by a usage limit
	Interrupted Outcome = "interrupted" // by somebody, or by the agent's end
	Dropped     Outcome = "dropped"     // the agent never got it
	Unknown     Outcome = "unknown"     // nothing shows how it ended
)

// Final reports that the outcome will not change.
func (o Outcome) Final() bool { return o != Queued && o != Running }

// Bad reports a final outcome other than Done.
func (o Outcome) Bad() bool { return o.Final() && o != Done }

// By is who did something.
type By string

// Those who can, beside an agent.
const (
	Person By = "person"
	Script By = "script"
	Unit   By = "unit"
	Spawn  By = "spawn"
)

// ByAgent is the agent of that name.
func ByAgent(name string) By { return By("agent:" + name) }

// Turn is one prompt and its fate.
type Turn struct {
	ID       int        `json:"id"`
	Outcome  Outcome    `json:"outcome"`
	Error    string     `json:"error"`
	By       By         `json:"by"`
	Started  *time.Time `json:"started"`
	Ended    *time.Time `json:"ended"`
	ResetsAt *time.Time `json:"resets_at"`
	Usage    *Usage     `json:"usage"` // nil if the provider gives none
}

var phrases = map[Outcome]string{
	Queued: "is queued", Running: "is running", Done: "is done", Failed: "failed", Limited: "hit a usage limit",
	Interrupted: "was interrupted", Dropped: "was dropped", Unknown: "has an unknown outcome",
}

// Summary says how the turn stands and why, as in "turn 3 failed: no such model".
func (t Turn) Summary() string {
	summary := fmt.Sprintf("turn %d %s", t.ID, phrases[t.Outcome])
	if t.ResetsAt != nil {
		summary += " that resets at " + t.ResetsAt.Local().Format("Jan 2 15:04 MST")
	}
	if t.Error != "" {
		summary += ": " + t.Error
	}
	return summary
}

// Usage is what turns took.
type Usage struct {
	Input   int64   `json:"input"` // tokens that were not read from a cache
	Cached  int64   `json:"cached"`
	Output  int64   `json:"output"`
	CostUSD float64 `json:"cost_usd,omitempty"`
}

// Plus returns a new sum. Either may be nil, and the sum is if both are.
func (u *Usage) Plus(other *Usage) *Usage {
	switch {
	case u == nil:
		return other
	case other == nil:
		return u
	}
	return &Usage{Input: u.Input + other.Input, Cached: u.Cached + other.Cached, Output: u.Output + other.Output, CostUSD: u.CostUSD + other.CostUSD}
}

// Question is what an agent asks at a dialog.
type Question struct {
	ID   int    `json:"id"` // rising for each name
	Text string `json:"text"`
}
