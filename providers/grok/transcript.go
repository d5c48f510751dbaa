package grok

import (
	"cmp"
	"encoding/json"

	"github.com/spawn/spawn/membrane"
)

// Read parses updates.jsonl.
func (Grok) Read(path string, from int64) (membrane.Page, error) {
	return membrane.ReadLines(path, from, func(line []byte) (membrane.EventKind, string) {
		var entry struct {
			Params struct {
				Update struct {
					SessionUpdate string
					Content       struct{ Text string }
					StopReason    string `json:"stop_reason"`
					AgentResult   string `json:"agent_result"`
				}
			}
		}
		if json.Unmarshal(line, &entry) != nil {
			return "", ""
		}
		switch u := entry.Params.Update; {
		case u.SessionUpdate == "user_message_chunk":
			return membrane.Prompted, u.Content.Text
		case u.SessionUpdate == "agent_message_chunk":
			return membrane.Replied, u.Content.Text
		case u.SessionUpdate == "tool_call":
			return membrane.Acted, ""
		case u.SessionUpdate == "turn_completed" && u.StopReason == "end_turn":
			return membrane.Finished, ""
		case u.SessionUpdate == "turn_completed":
			return membrane.Failed, cmp.Or(u.AgentResult, u.StopReason)
		}
		return "", ""
	})
}
