package codex

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"
	"sync"
	"time"

	"github.com/spawn/spawn/membrane"
)

type entry struct {
	Timestamp time.Time
	Ordinal   int
	Type      string
	Payload   struct {
		Type, Timezone string
		Error          *failure
		Item           item
		ApprovalPolicy json.RawMessage       `json:"approval_policy"`
		SandboxPolicy  struct{ Type string } `json:"sandbox_policy"`
		ResponseID     string                `json:"response_id"`
		Usage          struct {
			Input  int64 `json:"input_tokens"` // with those that were cached
			Cached int64 `json:"cached_input_tokens"`
			Output int64 `json:"output_tokens"`
		}
		RateLimits struct{ Primary, Secondary window } `json:"rate_limits"`

		Content []struct{ Text string }
		Parts   struct {
			Kinds []string `json:"content_item_kinds"` // one for each of Content
		} `json:"internal_chat_message_metadata_passthrough"`
	}
}

type item struct {
	Type, ID string
	Content  []struct{ Text string }

	// A CollabAgentToolCall has these, and a SubAgentActivity, from the second version of those tools, has the rest.
	Tool, Status string
	Receivers    []string `json:"receiver_thread_ids"`
	Kind         string
	Agent        string `json:"agent_thread_id"`
}

// rollout is a file that is being read.
type rollout struct {
	path string
	meta func() meta
}

// Read parses a rollout file.
func (Codex) Read(path string, from int64) (membrane.Page, error) {
	r := rollout{path: path, meta: sync.OnceValue(func() meta { return readMeta(path) })}
	return membrane.ReadInContext(path, from, func(line []byte, earlier membrane.Earlier) []membrane.Event {
		var e entry
		if !membrane.DecodeLine(line, &e) {
			return nil
		}
		events := r.events(e, earlier)
		if len(events) > 0 && e.Ordinal < r.meta().OwnFrom {
			return nil
		}
		return membrane.Stamped(e.Timestamp, events)
	})
}

func (r rollout) events(e entry, earlier membrane.Earlier) []membrane.Event {
	switch p := e.Payload; {
	case e.Type == "session_meta":
		return r.meta().beginning(r.path)
	case e.Type == "turn_context":
		policy := "on-request" // anything but a word is a table of what to ask
		_ = json.Unmarshal(p.ApprovalPolicy, &policy)
		return []membrane.Event{{Kind: membrane.Switched, Text: policy + " " + p.SandboxPolicy.Type}}
	case e.Type == "token_usage_record":
		usage := membrane.Usage{Input: p.Usage.Input - p.Usage.Cached, Cached: p.Usage.Cached, Output: p.Usage.Output}
		return []membrane.Event{{Kind: membrane.Spent, ID: p.ResponseID, Usage: usage}}
	case p.Type == "task_started":
		return []membrane.Event{{Kind: membrane.Began}}
	case e.typed() != "":
		return []membrane.Event{{Kind: membrane.Prompted, Text: e.typed()}}
	case p.Type == "item_completed":
		return r.itemEvents(p.Item, earlier)
	case e.isToolCall():
		return []membrane.Event{{Kind: membrane.Acted}}
	case p.Type == "task_complete" && p.Error != nil:
		return []membrane.Event{p.Error.event(e.Timestamp, earlier)}
	case p.Type == "task_complete":
		return []membrane.Event{{Kind: membrane.Finished}}
	case p.Type == "turn_aborted":
		return []membrane.Event{{Kind: membrane.Interrupted}}
	}
	return nil
}

func (e entry) isToolCall() bool { return strings.HasSuffix(e.Payload.Type, "_call") }

// typed returns the user's words in a message to the model. codex writes that before the UserMessage,
// and resumes with it even if it died between the two.
func (e entry) typed() (text string) {
	kinds := e.Payload.Parts.Kinds
	for i, part := range e.Payload.Content {
		if e.Type == "response_item" && i < len(kinds) && kinds[i] == "user.text" {
			text += part.Text
		}
	}
	return text
}

// followsTyped reports that a UserMessage has been read already, as a message to the model.
func followsTyped(earlier membrane.Earlier) bool {
	for e := range turnSoFar(earlier) {
		if e.typed() != "" || e.Payload.Item.Type == "UserMessage" {
			return e.typed() != ""
		}
	}
	return false
}

func (r rollout) itemEvents(i item, earlier membrane.Earlier) []membrane.Event {
	var said string
	for _, part := range i.Content {
		said += part.Text
	}
	switch {
	case i.Type == "UserMessage" && !followsTyped(earlier):
		return []membrane.Event{{Kind: membrane.Prompted, Text: said}}
	case i.Type == "AgentMessage" && followsBrokenResponse(earlier):
		return []membrane.Event{{Kind: membrane.Retried}, {Kind: membrane.Replied, Text: said + "\n\n"}}
	case i.Type == "AgentMessage":
		return []membrane.Event{{Kind: membrane.Replied, Text: said + "\n\n"}}
	case i.Status == "completed" && (i.Tool == "spawn_agent" || i.Tool == "send_input"):
		return r.subAgentEvents(membrane.Delegated, i.Receivers...)
	case i.Tool == "close_agent":
		return r.subAgentEvents(membrane.Returned, i.Receivers...)
	case i.Type != "SubAgentActivity":
	case i.Kind == "started", i.Kind == "interacted" && isFollowUp(i.ID, earlier):
		return r.subAgentEvents(membrane.Delegated, i.Agent)
	case i.Kind == "interrupted":
		return r.subAgentEvents(membrane.Returned, i.Agent)
	}
	return nil
}

// subAgentEvents leaves out the threads above this one, which a sub-agent can write to with the same tools.
func (r rollout) subAgentEvents(kind membrane.EventKind, threads ...string) (events []membrane.Event) {
	for _, id := range threads {
		if id != r.meta().Parent && id != r.meta().Root {
			events = append(events, membrane.Event{Kind: kind, ID: id})
		}
	}
	return events
}

// isFollowUp tells the call that gives a sub-agent a turn from one that only leaves it a message.
func isFollowUp(call string, earlier membrane.Earlier) bool {
	for line := range earlier {
		if bytes.Contains(line, []byte(`"call_id":"`+call+`"`)) {
			return bytes.Contains(line, []byte(`"name":"followup_task"`))
		}
	}
	return false
}

// followsBrokenResponse reports that the message before this one was in a response that never completed.
// codex writes no line for a retry. Every response ends in a token_count, and a whole one has a usage record before that.
func followsBrokenResponse(earlier membrane.Earlier) bool {
	responseEnded := false
	for e := range turnSoFar(earlier) {
		switch {
		case e.Type == "token_usage_record", e.isToolCall(), e.Payload.Item.Type == "UserMessage":
			return false
		case e.Payload.Type == "token_count":
			responseEnded = true
		case e.Payload.Item.Type == "AgentMessage":
			return responseEnded
		}
	}
	return false
}

// turnSoFar yields the earlier entries of the same turn, the nearest first.
func turnSoFar(earlier membrane.Earlier) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for line := range earlier {
			var e entry
			if membrane.DecodeLine(line, &e) && (e.Payload.Type == "task_started" || !yield(e)) {
				return
			}
		}
	}
}
