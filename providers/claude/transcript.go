package claude

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/spawn/spawn/membrane"
)

type entry struct {
	Type, Subtype, Operation string
	Timestamp                time.Time
	ParentUUID, PromptSource string
	Content                  content
	IsSidechain, IsMeta      bool
	IsCompactSummary         bool
	Origin                   origin
	TurnPosition             struct{ PromptIndex, TurnIndex int } // on the line that starts a turn
	Message                  struct {
		ID, Model  string
		StopReason string `json:"stop_reason"`
		Content    content
		Usage      struct {
			Input   int64 `json:"input_tokens"`
			Created int64 `json:"cache_creation_input_tokens"`
			Cached  int64 `json:"cache_read_input_tokens"`
			Output  int64 `json:"output_tokens"`
		}
	}
	Attachment struct {
		Type   string
		IsMeta bool
		Origin origin
		Prompt content
	}
	ToolUseResult toolResult

	IsAPIErrorMessage bool
	Error             string
	QuotaLimits       struct{ ResetsAt int64 }

	PendingBackgroundAgentCount, PendingWorkflowCount int
	TotalCostUSD                                      float64
}

// origin says who wrote a message in the user's role. Most of claude's own have none.
type origin struct{ Kind string }

// content is a string, or a list of blocks.
type content struct {
	text       string
	tool       bool
	failedCall string // the id of a call whose result is an error
}

func (c *content) UnmarshalJSON(data []byte) error {
	var blocks []struct {
		Type, Text string
		IsError    bool   `json:"is_error"`
		Call       string `json:"tool_use_id"`
	}
	if json.Unmarshal(data, &blocks) != nil {
		return json.Unmarshal(data, &c.text)
	}
	for _, block := range blocks {
		c.text += block.Text
		c.tool = c.tool || block.Type == "tool_use"
		if block.IsError {
			c.failedCall = block.Call
		}
	}
	return nil
}

// Read parses projects/*/ID.jsonl, and a sub-agent's file under it.
func (Claude) Read(path string, from int64) (membrane.Page, error) {
	ofSubAgent := isSubAgent(path)
	return membrane.ReadInContext(path, from, func(line []byte, earlier membrane.Earlier) []membrane.Event {
		var e entry
		if !membrane.DecodeLine(line, &e) || e.IsSidechain && !ofSubAgent {
			return nil
		}
		return membrane.Stamped(e.Timestamp, e.events(path, earlier))
	})
}

func (e entry) events(path string, earlier membrane.Earlier) []membrane.Event {
	switch {
	case e.Type == "assistant":
		return e.assistantEvents()
	case e.Type == "user" && e.Message.Content.text == "":
		return e.delegations(path, earlier)
	case e.Type == "user":
		return e.userEvents(earlier)
	case e.Type == "queue-operation" && e.Operation == "enqueue":
		return queueEvents(e.Content.text)
	case e.joinsTurn():
		return []membrane.Event{{Kind: membrane.Prompted, Text: asTyped(e.Attachment.Prompt.text)}}
	case e.Subtype == "turn_duration" && e.PendingBackgroundAgentCount+e.PendingWorkflowCount > 0:
		return []membrane.Event{{Kind: membrane.Paused}}
	case e.Subtype == "turn_duration":
		return []membrane.Event{{Kind: membrane.Finished}}
	case e.Type == "cost-state":
		return []membrane.Event{{Kind: membrane.Billed, Usage: membrane.Usage{CostUSD: e.TotalCostUSD}}}
	}
	return nil
}

func (e entry) assistantEvents() (events []membrane.Event) {
	m := e.Message
	switch {
	case e.IsAPIErrorMessage && e.Error == "rate_limit":
		limited := membrane.Event{Kind: membrane.Limited, Text: m.Content.text}
		if e.QuotaLimits.ResetsAt != 0 {
			limited.ResetsAt = time.Unix(e.QuotaLimits.ResetsAt, 0).UTC()
		}
		return []membrane.Event{limited}
	case e.IsAPIErrorMessage:
		return []membrane.Event{{Kind: membrane.Failed, Text: m.Content.text}}
	case m.Model == "<synthetic>": // what a resume puts after a prompt that had no answer
		return nil
	case m.Content.tool:
		events = append(events, membrane.Event{Kind: membrane.Acted})
	case m.Content.text != "":
		events = append(events, membrane.Event{Kind: membrane.Replied, Text: m.Content.text + "\n\n"})
	}
	usage := membrane.Usage{Input: m.Usage.Input + m.Usage.Created, Cached: m.Usage.Cached, Output: m.Usage.Output}
	if usage != (membrane.Usage{}) {
		events = append(events, membrane.Event{Kind: membrane.Spent, ID: m.ID, Usage: usage})
	}
	// A sub-agent's file has no line for the end of a turn.
	if e.IsSidechain && m.StopReason == "end_turn" && m.Content.text != "" {
		events = append(events, membrane.Event{Kind: membrane.Finished})
	}
	return events
}

func (e entry) userEvents(earlier membrane.Earlier) (events []membrane.Event) {
	said := e.Message.Content.text
	if e.Origin.Kind == "" && strings.HasPrefix(said, "[Request interrupted by user") {
		return []membrane.Event{{Kind: membrane.Interrupted}}
	}
	if !e.isPrompt() {
		if e.TurnPosition.TurnIndex > 0 && !e.IsCompactSummary || e.Origin.Kind == "coordinator" {
			return []membrane.Event{{Kind: membrane.Began}}
		}
		return nil
	}
	if e.sharesTurn(earlier) {
		return []membrane.Event{{Kind: membrane.Prompted, Text: asTyped(said)}}
	}
	if count := e.promptsTakenBack(earlier); count > 0 {
		events = append(events, membrane.Event{Kind: membrane.Rewound, Count: count})
	}
	return append(events, membrane.Event{Kind: membrane.Began}, membrane.Event{Kind: membrane.Prompted, Text: asTyped(said)})
}

func queueEvents(text string) []membrane.Event {
	if !strings.HasPrefix(text, taskNotification) {
		return []membrane.Event{{Kind: membrane.Queued, Text: text}}
	}
	if tagged(text, "status") == "" { // news from a task that goes on
		return nil
	}
	return []membrane.Event{{Kind: membrane.Returned, ID: tagged(text, "task-id")}}
}
