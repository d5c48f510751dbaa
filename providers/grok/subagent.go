package grok

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spawn/spawn/membrane"
)

// subAgent is the content of subagents/ID/meta.json.
type subAgent struct {
	ID        string    `json:"child_session_id"`
	Started   time.Time `json:"started_at"`
	Completed time.Time `json:"completed_at"`
}

func (s session) listSubAgents() (all []subAgent) {
	folder := filepath.Join(s.folder, "subagents")
	entries, _ := membrane.ListFolder(folder) // with no folder, none was started
	for _, entry := range entries {
		var meta subAgent
		data, _ := os.ReadFile(filepath.Join(folder, entry.Name(), "meta.json"))
		if membrane.DecodeLine(data, &meta) {
			all = append(all, meta)
		}
	}
	return all
}

// hasSubAgentAtWork reports one whose end the transcript does not have by this update.
// The list of sub-agents says which are worth looking back for.
func (s session) hasSubAgentAtWork(u update, earlier membrane.Earlier) bool {
	const longestLag = 10 * time.Second // from a sub-agent's end to the update for it
	var unsettled []string
	for _, a := range s.subAgents() {
		longOver := !a.Completed.IsZero() && u.at.Sub(a.Completed) > longestLag
		if a.ID != u.SubAgent && !a.Started.After(u.at) && !longOver {
			unsettled = append(unsettled, a.ID)
		}
	}
	if len(unsettled) == 0 {
		return false
	}
	for before := range updates(earlier, subAgentSpawned, subAgentFinished) {
		if before.Kind == subAgentSpawned && slices.Contains(unsettled, before.SubAgent) {
			return true
		}
		unsettled = slices.DeleteFunc(unsettled, func(id string) bool { return id == before.SubAgent })
		if len(unsettled) == 0 {
			return false
		}
	}
	return true // even its start is not written yet
}

// wakeIsDue reports a sub-agent that ended too late in this turn for the model to hear of it. grok starts another turn for that.
func wakeIsDue(earlier membrane.Earlier) bool {
	for u := range updates(earlier, subAgentFinished, toolCallUpdate, userMessage, turnCompleted) {
		switch {
		case u.WillWake:
			return true
		case u.Kind == userMessage, u.Kind == turnCompleted, u.Kind == toolCallUpdate && (u.Status == "completed" || u.Status == "failed"):
			return false
		}
	}
	return false
}

// subAgentEnd also says what becomes of a turn that was waiting for the sub-agent.
func (s session) subAgentEnd(u update, earlier membrane.Earlier) (events []membrane.Event) {
	if !countedByParent(u, earlier) {
		events = s.spentBy(u)
	}
	switch {
	case inTurn(earlier):
	case u.WillWake || s.hasSubAgentAtWork(u, earlier):
		events = append(events, membrane.Event{Kind: membrane.Paused})
	case u.Error == "interrupted by process restart":
		events = append(events, membrane.Event{Kind: membrane.Interrupted, Text: u.Error})
	default:
		events = append(events, membrane.Event{Kind: membrane.Finished})
	}
	return append(events, membrane.Event{Kind: membrane.Returned, ID: u.SubAgent})
}

func inTurn(earlier membrane.Earlier) bool {
	for u := range updates(earlier, userMessage, turnCompleted) {
		return u.Kind == userMessage
	}
	return false
}

// countedByParent reports that a sub-agent's tokens are in the usage of the turn that started it, as they are if it ends within that turn.
func countedByParent(end update, earlier membrane.Earlier) bool {
	var turnEnd *update
	for u := range updates(earlier, turnCompleted, subAgentSpawned) {
		if u.Kind == turnCompleted {
			turnEnd = &u
		} else if u.SubAgent == end.SubAgent {
			break
		}
	}
	if turnEnd == nil {
		return inTurn(earlier)
	}
	return turnEnd.Usage != usage{} && !turnEnd.Usage.UsageIsIncomplete
}

// spentBy reads the sub-agent's own session, which begins with a copy of any that it has resumed.
func (s session) spentBy(end update) (events []membrane.Event) {
	project, file := filepath.Dir(s.folder), end.SubAgent+"/"+updatesFile
	path := membrane.FindFile(project, file)
	if path == "" { // it worked in another folder
		path = membrane.FindFile(filepath.Dir(project), "*/"+file)
	}
	started := end.at.Add(-time.Duration(end.DurationMS) * time.Millisecond)
	for line := range membrane.LinesBackward(path) {
		u := decode(line)
		if u.Kind != "" && u.at.Before(started) {
			break
		}
		if u.Kind == turnCompleted {
			events = append(events, u.Usage.events()...)
		}
	}
	return events
}
