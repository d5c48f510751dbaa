package codex

import (
	"encoding/json"
	"strings"

	"github.com/spawn/spawn/membrane"
)

type entry struct {
	Type    string
	Payload struct {
		Type, Reason string
		Error        *struct{ Message string }
		Item         struct {
			Type    string
			Content []struct{ Text string }
		}
		ApprovalPolicy json.RawMessage       `json:"approval_policy"`
		SandboxPolicy  struct{ Type string } `json:"sandbox_policy"`
	}
}

// Read parses a rollout file.
func (Codex) Read(path string, from int64) (membrane.Page, error) {
	return membrane.ReadLines(path, from, func(line []byte) (membrane.EventKind, string) {
		var e entry
		if json.Unmarshal(line, &e) != nil {
			return "", ""
		}
		return e.event()
	})
}

func (e entry) event() (membrane.EventKind, string) {
	p := e.Payload
	var said string
	for _, part := range p.Item.Content {
		said += part.Text
	}
	switch {
	case e.Type == "turn_context":
		policy := "on-request" // anything but a word is a table of what to ask
		_ = json.Unmarshal(p.ApprovalPolicy, &policy)
		return membrane.Switched, policy + " " + p.SandboxPolicy.Type
	case p.Type == "item_completed" && p.Item.Type == "UserMessage":
		return membrane.Prompted, said
	case p.Type == "item_completed" && p.Item.Type == "AgentMessage":
		return membrane.Replied, said + "\n\n"
	case strings.HasSuffix(p.Type, "_call"):
		return membrane.Acted, ""
	case p.Type == "task_complete" && p.Error != nil:
		return membrane.Failed, p.Error.Message
	case p.Type == "task_complete":
		return membrane.Finished, ""
	case p.Type == "turn_aborted":
		return membrane.Failed, p.Reason
	}
	return "", ""
}
